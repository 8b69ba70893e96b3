"""One connection to the daemon: requests out, and each reply back to whoever waits for it."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable, Mapping
from typing import Any, cast

import msgspec

from parley_common import operating_system
from parley_common.home import Home
from parley_protocol import codec
from parley_protocol.envelope import RequestId
from parley_protocol.errors import Code, ParleyError
from parley_protocol.framing import LineFramer
from parley_protocol.handshake import ClientHello, Ready, ServerHello, State, Step, advance
from parley_protocol.limits import LIMITS
from parley_protocol.methods import CANCEL_REQUEST, INITIALIZE, PING, READY, Method, P, R
from parley_protocol.notifications import PROGRESS, Progress

_CANCEL_SECONDS = 5

OnProgress = Callable[[Progress], None]


class Disconnected(ParleyError):
    """The daemon went away. A request that was under way may have been acted on."""

    connected_at = 0.0
    """When the lost connection was made, by `time.monotonic`."""


class Connection(asyncio.Protocol):
    """One connection to the daemon. Many requests may be under way on it at once."""

    def __init__(self) -> None:
        self._framer = LineFramer(LIMITS.answer_bytes)
        self._ids = itertools.count(1)
        self._waiting: dict[RequestId, tuple[asyncio.Future[Any], OnProgress | None]] = {}
        self._state = State.NEW
        self._connected_at = 0.0
        self._has_cancelled = False
        self.closed = asyncio.Event()
        self.was_closed_here = False
        self.on_notification: Callable[[str, Any], None] = lambda _method, _params: None
        """Is called with each notification but `progress`."""
        self.on_lost: Callable[[], None] = lambda: None

    @classmethod
    async def open(cls, home: Home) -> "Connection | None":
        """Connect to the daemon's socket, or return None if no daemon is listening."""
        path = home.socket
        try:
            # The socket first: where there is none, no daemon is listening, whoever owns the folder.
            if not (operating_system.is_owned_by_user(path) and operating_system.is_owned_by_user(path.parent)):
                message = f"{path} belongs to another user, and a Hello would hand them your environment."
                raise ParleyError.failure(Code.FORBIDDEN, message, "Set PARLEY_HOME to a short path of your own.")
            _, connection = await asyncio.get_running_loop().create_unix_connection(cls, str(path))
        except OSError:
            return None
        return connection

    async def shake_hands(self, hello: ClientHello) -> ServerHello:
        """Send the Client Hello and Ready, and return the Server Hello."""
        greeted = advance(self._state, Step.HELLO)
        reply = await self.request(INITIALIZE, hello)
        await self.request(READY, Ready(reply.session_id))
        self._connected_at = time.monotonic()
        self._state = advance(greeted, Step.READY)
        return reply

    async def request(self, method: Method[P, R], params: P, on_progress: OnProgress | None = None) -> R:
        """Call a declared method, and return its result as the declared type."""
        return msgspec.convert(await self.call(method.name, params, on_progress), method.result)

    async def call(
        self, method: str, params: object, on_progress: OnProgress | None = None, metadata: Mapping[str, Any] = {}
    ) -> Any:
        """Call a method by name, and return its result as plain JSON values.

        Cancelling this cancels the request, and with it any job that the request started.
        """
        request_id = next(self._ids)
        request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        metadata = {**metadata, "progress": True} if on_progress else metadata
        self._send({**request, "metadata": metadata} if metadata else request)
        reply = asyncio.get_running_loop().create_future()
        self._waiting[request_id] = reply, on_progress
        try:
            return await reply
        except asyncio.CancelledError:
            if self.is_open:  # a daemon of protocol 1.0.0 ignores this, as it does any unknown notification
                self._send({"jsonrpc": "2.0", "method": CANCEL_REQUEST.name, "params": {"id": request_id}})
                self._has_cancelled = True
            raise
        finally:
            del self._waiting[request_id]

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    @property
    def daemon_pid(self) -> int | None:
        """The daemon's process id, or None where the system does not say."""
        return operating_system.peer_pid(self._transport.get_extra_info("socket"))

    def pause_reading(self) -> None:
        self._transport.pause_reading()

    def resume_reading(self) -> None:
        self._transport.resume_reading()

    async def close(self) -> None:
        self.was_closed_here = True
        # A daemon that writes to a closed connection drops it, with a cancel that it has not read yet.
        if self._has_cancelled and self.is_open:
            with contextlib.suppress(ParleyError, TimeoutError):
                await asyncio.wait_for(self.call(PING.name, {}), _CANCEL_SECONDS)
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
        self._fail_all(self._disconnected())
        self.closed.set()
        self.on_lost()

    def _send(self, message: object) -> None:
        data = codec.encode(message, exact=True)
        if len(data) > LIMITS.message_bytes:  # the daemon would refuse it unread, without knowing whose it was
            text = f"The request is larger than {LIMITS.message_bytes:,} bytes."
            raise ParleyError.failure(Code.TOO_LARGE, text, "Send less.", limit="message_bytes")
        if not self.is_open:
            raise self._disconnected()
        self._transport.write(self._framer.frame(data))

    def _receive(self, message: dict[str, Any]) -> None:
        """Hand a reply or a progress notification to the call that it belongs to. An error with no id fails all."""
        if message.get("method") == PROGRESS:
            self._on_progress(msgspec.convert(message["params"], Progress))
        elif "method" in message:
            self.on_notification(message["method"], message.get("params"))
        elif problem := message.get("error"):
            error = ParleyError(problem["code"], problem["message"], problem.get("data"))
            if message["id"] is None:
                self._fail_all(error)
            else:
                self._fail(message["id"], error)
        elif (waiting := self._waiting.get(message.get("id"))) and not waiting[0].done():
            waiting[0].set_result(message["result"])

    def _on_progress(self, progress: Progress) -> None:
        if (waiting := self._waiting.get(progress.request_id)) and waiting[1]:
            try:
                waiting[1](progress)
            except Exception as error:  # it is the caller's, and must not close the connection of the others
                self._fail(progress.request_id, error)

    def _fail(self, request_id: RequestId, error: Exception) -> None:
        if (waiting := self._waiting.get(request_id)) and not waiting[0].done():
            waiting[0].set_exception(error)

    def _fail_all(self, error: ParleyError) -> None:
        for request_id in self._waiting:
            self._fail(request_id, error)

    def _disconnected(self) -> Disconnected:
        cure = "`parley jobs` shows what became of the job, and `parley daemon logs` may show why."
        error = Disconnected.failure(Code.INTERRUPTED, "The connection to the daemon was lost.", cure)
        error.connected_at = self._connected_at
        return error
