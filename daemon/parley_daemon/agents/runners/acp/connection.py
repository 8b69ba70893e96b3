"""JSON-RPC with one agent process, over pipes."""

import asyncio
import contextlib
import itertools
import os
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

from parley_daemon.agents.base import Acp
from parley_daemon.agents.output.faults import code_of_status
from parley_daemon.agents.output.readers import FaultFactory, StderrExcerpt, read_event
from parley_daemon.agents.runners.acp.messages import Incoming, PermissionRequest, RpcError, UpdateNotification, read
from parley_daemon.agents.runners.acp.updates import UpdateReader
from parley_protocol import codec
from parley_protocol.errors import Code, ParleyError
from parley_protocol.framing import LineFramer

_AUTH_REQUIRED = -32000
_NO_STATUS = 500  # gemini's code for any error that has none


class _Pipe(asyncio.Protocol):
    def __init__(self, deliver: Callable[[bytes], None]) -> None:
        self._deliver = deliver

    def data_received(self, data: bytes) -> None:
        self._deliver(data)


class AcpConnection:
    """The pipes to one process. `readers` has each session with a prompt under way; other updates are dropped."""

    def __init__(self, fault: FaultFactory, acp: Acp) -> None:
        self._acp = acp
        self.readers: dict[str, UpdateReader] = {}
        self.stderr = StderrExcerpt(self._on_log_line)
        self.error: ParleyError | None = None
        self._fault = fault
        self._framer = LineFramer()
        self._ids = itertools.count(1)
        self._waiting: dict[int | str | None, asyncio.Future[Any]] = {}

    @contextlib.asynccontextmanager
    async def pipes(self) -> AsyncIterator[list[int]]:
        """Provide the child's stdin, stdout and stderr for the length of the block.

        With asyncio's own pipes, waiting for the child's exit would wait for any helper's too.
        """
        loop = asyncio.get_running_loop()
        with contextlib.ExitStack() as ends:
            childs, ours = os.pipe()
            ends.callback(os.close, childs)
            self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(ours, "wb", 0))
            ends.callback(self._input.abort)
            if self._acp.login_prompt:  # or it would take the first request for that code, and send it off
                self._input.write(b"\n")
            stdio = [childs]
            for deliver in (self._on_output, self.stderr.feed):
                ours, childs = os.pipe()
                ends.callback(os.close, childs)
                output, _ = await loop.connect_read_pipe(partial(_Pipe, deliver), os.fdopen(ours, "rb", 0))
                ends.callback(output.close)
                stdio.append(childs)
            yield stdio

    def request(self, method: str, params: object) -> asyncio.Future[Any]:
        """Send a request, and return the future of its result."""
        request_id = next(self._ids)
        reply = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        reply.add_done_callback(lambda _: reply.cancelled() or reply.exception())  # its job may have left by then
        if self.error:
            self.fail(self.error)
        else:
            self._send({"id": request_id, "method": method, "params": params})
        return reply

    def notify(self, method: str, params: object) -> None:
        self._send({"method": method, "params": params})

    def fail(self, error: ParleyError) -> None:
        """Fail every request that is waiting, and every later one, with the first error that was given."""
        self.error = self.error or error
        while self._waiting:
            if not (reply := self._waiting.popitem()[1]).done():
                reply.set_exception(ParleyError(self.error.code, self.error.message, dict(self.error.data)))

    def _send(self, message: dict[str, object]) -> None:
        if not self._input.is_closing():
            self._input.write(LineFramer.frame(codec.encode({"jsonrpc": "2.0", **message})))

    def _on_output(self, data: bytes) -> None:
        for frame in self._framer.feed(data):
            if isinstance(frame, ParleyError):
                self.fail(self._fault("sent a single message that is too large to read.", Code.TOO_LARGE))
            elif message := read_event(frame, Incoming, self.stderr):
                self._on_message(message)

    def _on_message(self, message: Incoming) -> None:
        if message.method is None:
            self._on_reply(message)
        elif message.id is None:
            if message.method == "session/update":
                self._on_update(message.params)
        elif message.method == "session/request_permission":
            request = read(message.params, PermissionRequest)
            reader = self.readers.get(request.session_id) if request else None
            choice = reader.choose(request) if reader and request else None
            outcome = {"outcome": "cancelled"} if choice is None else {"outcome": "selected", "optionId": choice}
            self._send({"id": message.id, "result": {"outcome": outcome}})
        else:  # Parley offers no files and no terminal
            self._send({"id": message.id, "error": {"code": int(Code.METHOD_NOT_FOUND), "message": "Method not found"}})

    def _on_update(self, params: Any) -> None:
        notice = read(params, UpdateNotification)
        if notice and (reader := self.readers.get(notice.session_id)):
            reader.on_update(notice.update)

    def _on_reply(self, message: Incoming) -> None:
        reply = self._waiting.pop(message.id, None)
        if reply is None or reply.done():
            return
        if message.error:
            reply.set_exception(self._explain(message.error))
        else:
            reply.set_result(message.result)

    def _on_log_line(self, line: str) -> None:
        """Pass a line of stderr to the sessions that it may be about, which it does not say.

        Unless there is a better source, a fault is put down to all that the model has not answered yet, since they
        share an account and an endpoint.
        """
        if self._acp.login_prompt and self._acp.login_prompt in line:
            self.fail(self._fault("its log-in has expired or has been revoked.", Code.AUTHENTICATION))
        for reader in self.readers.values():
            if len(self.readers) == 1 or not (self._acp.failed_calls or reader.has_heard_back):
                reader.on_log_line(line)

    def _explain(self, problem: RpcError) -> ParleyError:
        details = problem.data.get("details") if isinstance(problem.data, dict) else problem.data
        text = str(details or problem.message)
        if problem.code == _AUTH_REQUIRED:
            return self._fault(text, Code.AUTHENTICATION)
        has_status = problem.code > 0 and problem.code != _NO_STATUS
        return self._fault(f"{text} (status {problem.code})" if has_status else text, code_of_status(problem.code))
