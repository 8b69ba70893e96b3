"""One connection to the daemon: requests out, and each reply back to whoever waits for it."""

import asyncio
import itertools
import os
from typing import Any, cast

import msgspec

from parley_protocol import codec
from parley_protocol.errors import Code, ParleyError
from parley_protocol.framing import LineFramer
from parley_protocol.handshake import ClientHello, Ready, ServerHello, State, Step, advance
from parley_protocol.home import Home
from parley_protocol.limits import LIMITS
from parley_protocol.methods import INITIALIZE, READY, Method, P, R


class Disconnected(ParleyError):
    """The daemon went away. A request that was under way is not sent again: it may have been acted on."""


class Link(asyncio.Protocol):
    def __init__(self) -> None:
        self._framer = LineFramer(LIMITS.answer_bytes)
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._state = State.NEW
        self.closed = asyncio.Event()

    @classmethod
    async def open(cls, home: Home) -> "Link | None":
        """None when no daemon is listening."""
        path = home.socket
        try:
            if {path.parent.lstat().st_uid, path.lstat().st_uid} != {os.getuid()}:
                message = f"{path} belongs to another user, and a Hello would hand them your environment."
                raise ParleyError.failure(Code.FORBIDDEN, message, "Set PARLEY_HOME to a short path of your own.")
            _, link = await asyncio.get_running_loop().create_unix_connection(cls, str(path))
        except OSError:
            return None
        return link

    async def shake_hands(self, hello: ClientHello) -> ServerHello:
        greeted = advance(self._state, Step.HELLO)
        reply = await self.request(INITIALIZE, hello)
        await self.request(READY, Ready(reply.session_id))
        self._state = advance(greeted, Step.READY)
        return reply

    async def request(self, method: Method[P, R], params: P) -> R:
        return msgspec.convert(await self.call(method.name, params), method.result)

    async def call(self, method: str, params: object) -> Any:
        request_id = next(self._ids)
        self._send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        reply = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            return await reply
        finally:
            del self._waiting[request_id]

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    async def close(self) -> None:
        self._transport.close()
        await self.closed.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        for frame in self._framer.feed(data):
            if isinstance(frame, ParleyError):
                self._fail_all(frame)
            else:
                self._receive(codec.decode(frame))

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail_all(_disconnected())
        self.closed.set()

    def _send(self, message: object) -> None:
        data = codec.encode(message, exact=True)
        if len(data) > LIMITS.message_bytes:  # the daemon would refuse it unread, without knowing whose it was
            text = f"The request is larger than {LIMITS.message_bytes:,} bytes."
            raise ParleyError.failure(Code.TOO_LARGE, text, "Send less.", limit="message_bytes")
        if not self.is_open:
            raise _disconnected()
        self._transport.write(self._framer.frame(data))

    def _receive(self, message: dict[str, Any]) -> None:
        problem = message.get("error")
        error = ParleyError(problem["code"], problem["message"], problem.get("data")) if problem else None
        reply = self._waiting.get(message.get("id") or 0)
        if error and message.get("id") is None:
            self._fail_all(error)
        elif reply and not reply.done():
            reply.set_exception(error) if error else reply.set_result(message["result"])

    def _fail_all(self, error: ParleyError) -> None:
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(error)


def _disconnected() -> Disconnected:
    cure = "Try again; `parley daemon logs` may show why it stopped."
    return Disconnected.failure(Code.INTERRUPTED, "The connection to the daemon was lost.", cure)
