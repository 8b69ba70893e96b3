"""Runs a CLI once, with files for its stdin, stdout and stderr.

Files, unlike pipes, cannot fill up and block the CLI, and a helper that inherits one holds nothing up.
"""

import asyncio
import contextlib
import errno
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO

from parley_daemon.agents.base import OneShotAgent, Turn
from parley_daemon.agents.readers import Reader
from parley_daemon.agents.reply import Reply, check_output_size
from parley_daemon.files import private_file, private_folder, write_private_files
from parley_daemon.processes import spawn
from parley_protocol.errors import Code, ParleyError

_CHUNK = 128 * 1024
_QUICKEST_POLL, _SLOWEST_POLL = 0.01, 0.1


async def run(agent: OneShotAgent, turn: Turn, folder: Path, reply: Reply) -> None:
    """Returns when `reply` holds a whole answer. `folder` exists only meanwhile."""
    executable = agent.executable(turn.env)
    launch = await asyncio.to_thread(agent.launch, turn, folder)
    agent.check_prompt(launch.stdin)
    reader, reply.model = agent.reader(reply), agent.expected_model(turn)
    reader.complaints.on_line = lambda line: agent.read_log_line(line, reply)
    async with private_folder(folder):
        write_private_files({**launch.files, folder / "stdin": launch.stdin})
        with (
            (folder / "stdin").open("rb") as stdin,
            private_file(folder / "stdout") as stdout,
            private_file(folder / "stderr") as stderr,
            agent.starting(),
        ):
            argv, env = [executable, *launch.args], {**turn.env, **launch.env}
            tails = (_Tail(stdout, reader.feed), _Tail(stderr, reader.complaints.feed))
            try:
                async with spawn(argv, folder=folder, cwd=turn.cwd, env=env, stdio=(stdin, stdout, stderr)) as child:
                    exit_code = await _follow(child, tails)
            except asyncio.CancelledError:
                await _keep_last_words(tails[0], reader)
                raise
            if not os.fstatvfs(stdout.fileno()).f_bavail:  # a CLI that ignored a failed write would pass as whole
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            reader.finish(exit_code)
            if _was_overwritten(stdout):
                cure = "Have it write to its stdout as it is, or run it as `sh -c 'COMMAND | cat'`."
                message = f"{agent.name} opened /dev/stdout anew, which overwrote a part of its answer."
                raise ParleyError.failure(Code.TRUNCATED, message, cure)


def read_again(agent: OneShotAgent, folder: Path, reply: Reply) -> None:
    """Reads what a run had printed when its daemon died."""
    reader = agent.reader(reply)
    with (folder / "stdout").open("rb") as stdout:
        while data := stdout.read(_CHUNK):
            reader.feed(data)
    reader.feed(b"", final=True)


def _was_overwritten(stdout: IO[bytes]) -> bool:
    """On Linux, `> /dev/stdout` empties the file, and leaves the position that the child shares with us behind."""
    return os.lseek(stdout.fileno(), 0, os.SEEK_CUR) not in (0, os.fstat(stdout.fileno()).st_size)


class _Tail:
    def __init__(self, file: IO[bytes], deliver: Callable[[bytes], None]) -> None:
        self._descriptor = file.fileno()
        self._deliver = deliver
        self._position = 0

    async def catch_up(self) -> bool:
        """Deliver what the file holds now, and say whether there was anything."""
        start, size = self._position, os.fstat(self._descriptor).st_size
        while self._position < size and (data := os.pread(self._descriptor, _CHUNK, self._position)):
            self._position += len(data)
            self._deliver(data)
            check_output_size(os.fstat(self._descriptor).st_size)  # a CLI can print faster than we read
            if self._position < size:
                await asyncio.sleep(0)
        return self._position > start


async def _follow(child: asyncio.subprocess.Process, tails: tuple[_Tail, _Tail]) -> int:
    exited = asyncio.ensure_future(child.wait())
    pause = _QUICKEST_POLL
    try:
        while True:
            done, _ = await asyncio.wait([exited], timeout=pause)
            news = [await tail.catch_up() for tail in tails]
            if done:
                return exited.result()
            pause = _QUICKEST_POLL if any(news) else min(pause * 2, _SLOWEST_POLL)
    finally:
        exited.cancel()


async def _keep_last_words(stdout: _Tail, reader: Reader) -> None:
    with contextlib.suppress(ParleyError):
        await stdout.catch_up()
        reader.feed(b"", final=True)
