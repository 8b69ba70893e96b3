"""Lets a command that has no network reach chosen ports of the host's loopback, such as a test database's.

`hand_over_ports.py` listens inside the sandbox and sends its sockets out. The daemon accepts on them, and relays.
"""

import asyncio
import contextlib
import os
import socket
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from parley_daemon.system.tasks import BackgroundTasks

_HAND_OVER = Path(__file__).with_name("hand_over_ports.py")
_CHUNK_BYTES = 256 * 1024

TakeTurn = Callable[[], contextlib.AbstractAsyncContextManager[None]]


class PortLocks:
    """Lets one command at a time use each port, since two test runs in one database spoil each other."""

    def __init__(self) -> None:
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    @contextlib.asynccontextmanager
    async def holding(self, ports: Sequence[int]) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as held:
            for port in sorted(set(ports)):
                await held.enter_async_context(self._locks[port])
            yield


def relay_folder(folder: Path) -> Path:
    return folder / "ports"


def hand_over_command(ports: Sequence[int], folder: Path) -> list[str]:
    """Return the words to put before a command, inside its sandbox, for it to reach those ports."""
    if not ports:
        return []
    return [sys.executable, "-IS", str(_HAND_OVER), str(relay_folder(folder)), *map(str, sorted(set(ports))), "--"]


def needed_paths(hand_over: Sequence[str]) -> list[str]:
    """Return what must be readable in the sandbox for those words to work."""
    return [sys.executable, sys.base_prefix, str(_HAND_OVER)] if hand_over else []


@contextlib.asynccontextmanager
async def relaying(
    ports: Sequence[int], folder: Path, take_turn: TakeTurn = contextlib.nullcontext
) -> AsyncIterator[None]:
    """Relay those ports, for the length of the block, for each command of the run that has `folder`.

    A command holds `take_turn` from its first connection to its end.
    """
    if not ports:
        yield
        return
    tasks = BackgroundTasks()

    async def accept_commands(server: socket.socket) -> None:
        while True:
            command, _ = await asyncio.get_running_loop().sock_accept(server)
            tasks.start(_relay_for(command, ports, take_turn))

    with _listen_in(relay_folder(folder)) as server:
        tasks.start(accept_commands(server))
        try:
            yield
        finally:
            await tasks.close()


def _listen_in(folder: Path) -> socket.socket:
    folder.mkdir()
    descriptor = os.open(folder, os.O_RDONLY)
    try:  # by its descriptor, since a socket's whole path may have only 107 bytes
        server = socket.create_server(f"/proc/self/fd/{descriptor}/relay", family=socket.AF_UNIX)
    finally:
        os.close(descriptor)
    server.setblocking(False)
    return server


async def _relay_for(command: socket.socket, ports: Sequence[int], take_turn: TakeTurn) -> None:
    """Take one command's listening sockets, and relay their connections until the command has ended."""
    loop = asyncio.get_running_loop()
    connections = BackgroundTasks()
    is_wanted = asyncio.Event()
    has_turn = asyncio.Event()

    async def hold_turn() -> None:
        await is_wanted.wait()
        async with take_turn():
            has_turn.set()
            await asyncio.Event().wait()  # until it is cancelled

    async def accept(listener: socket.socket) -> None:
        while True:
            inside, _ = await loop.sock_accept(listener)
            is_wanted.set()
            connections.start(_relay(inside, listener.getsockname()[1], has_turn))

    with contextlib.ExitStack() as sockets, contextlib.suppress(OSError):
        sockets.enter_context(command)
        await _readable(command)
        _, descriptors, _, _ = socket.recv_fds(command, 1, 2 * len(ports))
        listeners = [sockets.enter_context(socket.socket(fileno=each)) for each in descriptors]
        try:
            connections.start(hold_turn())
            for listener in listeners:  # a command can send any socket, so only its port is believed
                if listener.family in (socket.AF_INET, socket.AF_INET6) and listener.getsockname()[1] in ports:
                    listener.setblocking(False)
                    connections.start(accept(listener))
            await _readable(command)
        finally:
            await connections.close()


async def _readable(connection: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    is_readable = asyncio.Event()
    loop.add_reader(connection, is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(connection)


async def _relay(inside: socket.socket, port: int, has_turn: asyncio.Event) -> None:
    """Join a connection from the sandbox to the host's port. If nothing listens there, it is closed."""
    with inside, contextlib.suppress(OSError):
        await has_turn.wait()
        with await _connect_to_host(port) as outside:
            for each in (inside, outside):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            await asyncio.gather(_pass_on(inside, outside), _pass_on(outside, inside))


async def _connect_to_host(port: int) -> socket.socket:
    async def connect(family: socket.AddressFamily, address: str) -> socket.socket:
        with contextlib.ExitStack() as unless_connected:
            outside = unless_connected.enter_context(socket.socket(family))
            outside.setblocking(False)
            await asyncio.get_running_loop().sock_connect(outside, (address, port))
            unless_connected.pop_all()
            return outside

    try:
        return await connect(socket.AF_INET, "127.0.0.1")
    except ConnectionRefusedError:
        return await connect(socket.AF_INET6, "::1")


async def _pass_on(source: socket.socket, target: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with contextlib.suppress(OSError):
        while data := await loop.sock_recv(source, _CHUNK_BYTES):
            await loop.sock_sendall(target, data)
            await asyncio.sleep(0)  # neither call waits while the other side keeps up
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)
