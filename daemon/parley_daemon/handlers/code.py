"""The `code` capability."""

from functools import partial

from parley_daemon.features.repl.service import ReplService
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.code import CodeParams, Execution


def register(rpc: Dispatcher, repl: ReplService) -> None:
    @rpc.handles(methods.EXECUTE_CODE)
    async def execute(call: Call, params: CodeParams) -> Execution:
        call.session.on_end["code"] = partial(repl.forget, call.session.id)
        return await repl.execute(call.caller, params, partial(setattr, call, "on_cancel"))
