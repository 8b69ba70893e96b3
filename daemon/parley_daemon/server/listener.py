"""The listening socket and the connections that it has accepted."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from parley_daemon.server.call import Call
from parley_daemon.server.connection import Connection
from parley_daemon.server.dispatch import Dispatcher
from parley_daemon.system.disk.files import identity_of
from parley_daemon.system.sockets import bind_private_socket
from parley_protocol import methods
from parley_protocol.daemon import NoParams, Pong
from parley_protocol.handshake import ClientHello, Ready, ServerHello
from parley_protocol.limits import LIMITS, Limits
from parley_protocol.notifications import STOPPING, CancelRequest, Stopping

_LAST_REPLIES_SECONDS = 2.0


class Listener:
    """Accepts connections, and serves the methods of the handshake and of cancellation itself."""

    def __init__(self, limits: Limits = LIMITS) -> None:
        self._limits = limits
        self.connections: set[Connection] = set()
        self._server: asyncio.Server | None = None
        self._bound: tuple[Path, object] | None = None
        self.dispatcher = Dispatcher()
        self.dispatcher.handles(methods.INITIALIZE)(_initialize)
        self.dispatcher.handles(methods.READY)(_ready)
        self.dispatcher.handles(methods.PING)(_ping)
        self.dispatcher.handles(methods.CANCEL_REQUEST)(_cancel_request)

    async def listen(self, path: Path) -> None:
        """Listen at `path`, in place of whatever is there. Only the holder of the home's lock may call this."""
        self.stop_listening()
        bound = bind_private_socket(path)
        self._bound = path, identity_of(path)
        self._server = await asyncio.get_running_loop().create_unix_server(
            lambda: Connection(self.dispatcher, self._limits, self.connections), sock=bound, backlog=512
        )

    @property
    def is_reachable(self) -> bool:
        """Whether the socket's file is still there, and is ours."""
        return self._bound is not None and identity_of(self._bound[0]) == self._bound[1]

    def stop_listening(self) -> None:
        if self._bound and self.is_reachable:
            self._bound[0].unlink(missing_ok=True)
        if self._server:
            self._server.close()

    @contextlib.asynccontextmanager
    async def accepting(self, path: Path) -> AsyncIterator[None]:
        try:
            await self.listen(path)
            yield
        finally:
            self.stop_listening()

    def announce_stop(self) -> None:
        for connection in self.connections:
            connection.session.notify(STOPPING, [Stopping(os.getpid())])

    async def hang_up(self) -> None:
        """Give each client a moment to take its last replies."""
        connections = list(self.connections)
        for connection in connections:
            connection.finish()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_REPLIES_SECONDS):
                for connection in connections:
                    await connection.closed.wait()


async def _initialize(call: Call, hello: ClientHello) -> ServerHello:
    return call.session.greet(hello)


async def _ready(call: Call, ready: Ready) -> Ready:
    return call.session.confirm(ready)


async def _ping(_call: Call, _params: NoParams) -> Pong:
    return Pong()


async def _cancel_request(call: Call, target: CancelRequest) -> NoParams:
    if cancel := call.session.in_flight.get(target.id):
        cancel()
    return NoParams()
