"""Processes for the daemon's own heavy computing.

In a thread, parsing or matching would hold the interpreter's lock against every other request, and the memory
that it took would stay with the daemon.
"""

import asyncio
import contextlib
import os
import pickle
import socket
import sys
from collections.abc import AsyncIterator, Callable, Hashable
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, TypeVar

import psutil

from parley_daemon.system.disk.files import unused_folder
from parley_daemon.system.log import log
from parley_daemon.system.processes import worker_main
from parley_daemon.system.processes.children import spawn
from parley_daemon.system.processes.unreadable import UNREADABLE
from parley_daemon.system.tasks import BackgroundTasks, uninterrupted
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

T = TypeVar("T")

_MOST_BUSY = 16
_NICENESS = 10
_MOST_IDLE = 4
_LARGEST_IDLE_BYTES = 64 * MIB


class Worker:
    """One process, which runs one function at a time. What a function keeps in its module stays for the next."""

    def __init__(self) -> None:
        self._parts = contextlib.AsyncExitStack()

    async def start(self, runs: Path) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._outcomes, self._calls = await asyncio.open_unix_connection(sock=ours, limit=MIB)
            self._parts.callback(self._calls.close)
            self._child = await self._parts.enter_async_context(
                spawn(
                    [sys.executable, "-P", "-m", worker_main.__name__],
                    folder=unused_folder(runs, "worker"),
                    cwd=Path("/"),
                    env=os.environ,
                    stdio=(theirs.fileno(), DEVNULL, DEVNULL),
                )
            )
        with contextlib.suppress(OSError):  # on a busy machine, the daemon's own answers come first
            os.setpriority(os.PRIO_PROCESS, self._child.pid, _NICENESS)

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Run a function in the worker's process, and return its result.

        `function` must be defined at the top of its module, and its arguments and result must pickle.
        """
        self._calls.write(worker_main.pack((function, arguments)))
        try:
            (size,) = worker_main.LENGTH.unpack(await self._outcomes.readexactly(worker_main.LENGTH.size))
            outcome: tuple[str, Any] = pickle.loads(await self._outcomes.readexactly(size))
        except (asyncio.IncompleteReadError, ConnectionError):
            cure = "It may have run out of memory. Ask again; if Parley was upgraded, run `parley daemon stop` first."
            raise ParleyError.failure(Code.EXECUTION, "The daemon's worker process died.", cure) from None
        kind, value = outcome
        if kind == "error":
            raise value
        if kind == "bug":
            log.error("unexpected in a worker: %s", value)
            raise RuntimeError("a worker failed")
        result: T = value
        return result

    @property
    def is_worth_keeping(self) -> bool:
        try:
            is_small = psutil.Process(self._child.pid).memory_info().rss <= _LARGEST_IDLE_BYTES
        except UNREADABLE:
            return False
        return is_small and not self._outcomes.at_eof()

    async def end(self) -> None:
        await uninterrupted(self._parts.aclose())


class Workers:
    """Starts workers as they are needed. A small one is kept for a while, for the next work with the same key."""

    def __init__(self, runs: Path) -> None:
        self._runs = runs
        self._places = asyncio.Semaphore(_MOST_BUSY)
        self._starting = asyncio.Lock()  # starting a process holds the loop for a moment, so not all in one go
        self._idle: dict[Hashable, tuple[Worker, asyncio.TimerHandle]] = {}
        self._endings = BackgroundTasks()

    @contextlib.asynccontextmanager
    async def lease(self, key: Hashable, *, keep_seconds: float) -> AsyncIterator[Worker]:
        """Provide a worker for the length of the block. Cancelling the block ends the worker, and so its work."""
        async with self._places:
            kept = self._take(key)
            worker = kept or Worker()
            try:
                if kept is None:
                    async with self._starting:
                        await worker.start(self._runs)
                yield worker
            except BaseException:
                await worker.end()
                raise
            if worker.is_worth_keeping:
                self._keep(key, worker, keep_seconds)
            else:
                await worker.end()

    def discard(self, key: Hashable) -> None:
        """End the idle worker that is kept under `key`, if there is one."""
        if worker := self._take(key):
            self._endings.start(worker.end())

    async def close(self) -> None:
        for key in list(self._idle):
            self.discard(key)
        await self._endings.join()

    def _take(self, key: Hashable) -> Worker | None:
        if key not in self._idle:
            return None
        worker, expiry = self._idle.pop(key)
        expiry.cancel()
        if worker.is_worth_keeping:
            return worker
        self._endings.start(worker.end())
        return None

    def _keep(self, key: Hashable, worker: Worker, seconds: float) -> None:
        self.discard(key)
        if len(self._idle) >= _MOST_IDLE:
            self.discard(next(iter(self._idle)))
        self._idle[key] = worker, asyncio.get_running_loop().call_later(seconds, self.discard, key)
