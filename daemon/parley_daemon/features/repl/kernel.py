"""The daemon's end of one worker process."""

import asyncio
import contextlib
import json
import os
import socket
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path
from typing import Any

from parley_daemon.features.repl import worker
from parley_daemon.system.disk.files import private_folder
from parley_daemon.system.processes.children import describe_exit, interrupt, script_argv, spawn
from parley_protocol.limits import LIMITS, MIB

MOST_BYTES = MIB


class OutputCapture:
    """Collects what a process writes to a pipe. Anything beyond `MOST_BYTES` is dropped, so the pipe never fills up."""

    def __init__(self) -> None:
        self._kept = bytearray()

    @contextlib.contextmanager
    def opened(self) -> Iterator[int]:
        """Open the pipe for the length of the block, and give the descriptor that the process is to write to."""
        self._ours, theirs = os.pipe()
        os.set_blocking(self._ours, False)
        asyncio.get_running_loop().add_reader(self._ours, self._read)
        try:
            yield theirs
        finally:
            asyncio.get_running_loop().remove_reader(self._ours)
            os.close(self._ours)
            os.close(theirs)

    def take(self) -> tuple[str, bool]:
        """Return what was written since the last call, and whether it was cut short."""
        self._read()
        kept = self._kept
        self._kept = bytearray()
        return kept[:MOST_BYTES].decode(errors="replace"), len(kept) > MOST_BYTES

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._kept += os.read(self._ours, MIB)[: MOST_BYTES + 1 - len(self._kept)]


class Kernel:
    """A Python process that runs pieces of code, one at a time. It lives for the length of `running`."""

    def __init__(self) -> None:
        self.stdout = OutputCapture()
        self.stderr = OutputCapture()
        self._last_cwd: Path | None = None

    @contextlib.asynccontextmanager
    async def running(self, python: str, env: Mapping[str, str], folder: Path) -> AsyncIterator[None]:
        """Start the process, and end it when the block ends."""
        argv = [*script_argv(python, worker.__file__), str(MOST_BYTES)]
        async with contextlib.AsyncExitStack() as parts:
            await parts.enter_async_context(private_folder(folder))
            ours, theirs = socket.socketpair()
            parts.enter_context(theirs)
            self._replies, self._requests = await asyncio.open_unix_connection(sock=ours, limit=16 * MOST_BYTES)
            parts.callback(self._requests.close)
            out, err = (parts.enter_context(capture.opened()) for capture in (self.stdout, self.stderr))
            env = {**env, "PYTHONIOENCODING": "utf-8:backslashreplace"}
            self._child = await parts.enter_async_context(
                spawn(argv, folder=folder, cwd=folder / "tmp", env=env, stdio=(theirs.fileno(), out, err))
            )
            yield

    @property
    def exit_message(self) -> str | None:
        """A sentence on how the process ended, or None while it runs."""
        return None if self._child.returncode is None else f"The Python worker {describe_exit(self._child.returncode)}"

    async def run(self, code: str, cwd: Path | None, stop: asyncio.Future[None]) -> dict[str, Any] | None:
        """Run a piece of code, and return its outcome.

        The code is interrupted once `stop` is done. Return None if the process died, or could not be interrupted.
        """
        move_to = str(cwd) if cwd and cwd != self._last_cwd else None  # else the code's own `os.chdir` stands
        self._last_cwd = cwd or self._last_cwd
        self._requests.write(json.dumps([code, move_to]).encode() + b"\n")
        reply = asyncio.create_task(self._replies.readline())
        exited = asyncio.create_task(self._child.wait())
        try:
            endings: list[asyncio.Future[Any]] = [reply, exited, stop]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            for _ in range(int(LIMITS.kill_seconds)):  # a signal that comes before the code has begun is ignored
                if reply.done() or exited.done():
                    break
                interrupt(self._child)
                await asyncio.wait([reply, exited], timeout=1, return_when=asyncio.FIRST_COMPLETED)
            with contextlib.suppress(ValueError, OSError):
                return dict(json.loads(reply.result())) if reply.done() else None
            return None
        finally:
            reply.cancel()
            exited.cancel()
