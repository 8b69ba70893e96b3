"""One client's socket. Whatever a client does here, the others do not notice."""

import asyncio
import sys
from collections.abc import Iterable
from typing import cast

from parley_daemon.server.dispatch import Dispatcher
from parley_daemon.server.session import Session
from parley_daemon.system.log import log, log_exception
from parley_daemon.system.sockets import peer_of
from parley_protocol import codec
from parley_protocol.envelope import Response
from parley_protocol.errors import Code, ParleyError
from parley_protocol.framing import AnyFramer, Frame
from parley_protocol.handshake import State
from parley_protocol.limits import Limits

_PEER_CHECK_SECONDS = 0.5


class Connection(asyncio.Protocol):
    """Frames one client's bytes, serves each request in a task of its own, and drops a client that stalls."""

    def __init__(self, dispatcher: Dispatcher, limits: Limits, connections: set["Connection"]) -> None:
        self._dispatcher = dispatcher
        self._limits = limits
        self._connections = connections
        self._loop = asyncio.get_running_loop()
        self.session = Session(limits, self)
        self._framer = AnyFramer(limits.message_bytes)
        self._requests: set[asyncio.Task[None]] = set()
        self._finishing = False
        self._stall: asyncio.TimerHandle | None = None
        self._writable = asyncio.Event()
        self._writable.set()
        self.closed = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self)
        self._deadline = self._loop.call_later(self._limits.handshake_seconds, self._check_handshake)
        peer = peer_of(transport.get_extra_info("socket"))
        self.session.peer_pid = peer.pid
        if not peer.is_same_user:
            log.warning("refused a connection from uid %d", peer.uid)
            self._transport.abort()

    def data_received(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._start(self._framer.feed(data))
            if self._framer.is_lost:
                self.finish()

    def eof_received(self) -> bool:
        self._start(self._framer.close())
        self.finish()
        self._loop.call_later(_PEER_CHECK_SECONDS, self._check_peer)
        return True  # keep the writing half open: `nc -U` and its kind still wait for their replies

    def finish(self) -> None:
        """Close once every request so far has been answered."""
        self._finishing = True
        if not self._requests:
            self._transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.discard(self)
        self._deadline.cancel()
        if self._stall:
            self._stall.cancel()
        for request in self._requests:
            request.cancel()
        for callback in self.session.on_end.values():
            callback()
        self.closed.set()

    def pause_writing(self) -> None:
        self._writable.clear()
        self._transport.pause_reading()
        self._check_stall(sys.maxsize)

    def resume_writing(self) -> None:
        self._writable.set()
        self._transport.resume_reading()
        if self._stall:
            self._stall.cancel()
            self._stall = None

    async def wait_for_room(self) -> None:
        await self._writable.wait()

    def send_all(self, messages: Iterable[object]) -> None:
        if not self._transport.is_closing():
            self._transport.write(b"".join(self._framer.frame(codec.encode(each)) for each in messages))

    def drop(self, reason: str) -> None:
        log.warning("%s %s, and was disconnected", self.session.id, reason)
        self._transport.abort()

    def _start(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            self._requests.add(self._loop.create_task(self._serve(frame)))

    async def _serve(self, frame: Frame) -> None:
        try:
            if (reply := await self._dispatcher.dispatch(self.session, frame)) is not None:
                self._send(reply)
        except Exception as error:
            log_exception(f"{self.session.id} could not be answered", error)
            self._transport.abort()  # or the client would wait for the reply for ever
        finally:  # not a done-callback, which would cost every request another turn of the loop
            self._requests.discard(asyncio.current_task())
            if self._finishing:
                self.finish()

    def _send(self, message: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(self._framer.frame(message))

    def _check_peer(self) -> None:
        """Drop the connection if a client that has ended its input has gone, and otherwise look again later.

        The end of input looks the same whether the client is waiting or gone. An empty write tells them apart.
        """
        if self._transport.is_closing():
            return
        try:
            with self._transport.get_extra_info("socket").dup() as peer:
                peer.send(b"")
        except ConnectionError:
            self._transport.abort()
        except OSError:
            pass
        self._loop.call_later(_PEER_CHECK_SECONDS, self._check_peer)

    def _check_handshake(self) -> None:
        if self.session.state is not State.READY:
            message = f"Handshake: not finished within {self._limits.handshake_seconds:g} s."
            error = ParleyError(Code.HANDSHAKE, message, {"limit": "handshake_seconds"})
            self._send(codec.encode(Response.failed(None, error)))
            self.drop("did not finish its handshake")

    def _check_stall(self, unsent_before: int) -> None:
        """Drop the connection unless the client has read something since the last check."""
        unsent = self._transport.get_write_buffer_size()
        if unsent < unsent_before:
            self._stall = self._loop.call_later(self._limits.stall_seconds / 2, self._check_stall, unsent)
        else:
            self.drop("stopped reading")
