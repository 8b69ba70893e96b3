"""The `code` capability."""

from functools import partial

from parley_daemon.repl.notebooks import Notebooks
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.code import CodeParams, Execution


def register(rpc: Dispatcher, notebooks: Notebooks) -> None:
    @rpc.handles(methods.EXECUTE_CODE)
    async def execute(call: Call, params: CodeParams) -> Execution:
        call.session.on_end["code"] = partial(notebooks.forget, call.session.id)
        return await notebooks.execute(call.caller, params, partial(setattr, call, "on_cancel"))
