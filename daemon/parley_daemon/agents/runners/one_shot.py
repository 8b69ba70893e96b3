"""Runs a CLI once, with files for its stdin, stdout and stderr.

Files, unlike pipes, cannot fill up and block the CLI, and a helper that inherits one holds nothing up.
"""

import asyncio
import contextlib
import os
import zlib
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import IO

from parley_daemon.agents.base import Agent, OneShot
from parley_daemon.agents.launch.preparation import with_whole_prompt
from parley_daemon.agents.launch.validation import check_prompt
from parley_daemon.agents.output.endings import apply_ending
from parley_daemon.agents.output.events import SessionInfo
from parley_daemon.agents.output.faults import FlagRejected, is_conflict_of_flags
from parley_daemon.agents.output.readers import Reader
from parley_daemon.agents.output.reply import Reply, check_output_size
from parley_daemon.agents.runners.process import ProcessSpec, agent_process, process_spec
from parley_daemon.agents.turn import Turn
from parley_daemon.system.disk.files import private_file, private_folder, write_private_files
from parley_daemon.system.disk.space import raise_if_disk_is_full
from parley_daemon.system.tasks import in_thread
from parley_protocol.errors import Code, ParleyError

_CHUNK = 128 * 1024
_QUICKEST_POLL = 0.01
_SLOWEST_POLL = 0.1


async def run(agent: Agent, runner: OneShot, turn: Turn, folder: Path, reply: Reply) -> None:
    """Run the CLI until `reply` holds a whole answer, or raise. `folder` exists only meanwhile.

    An older CLI refuses an unknown flag before it does anything. If that flag is optional, it is started again without.
    """
    left_out: set[str] = set()
    while True:
        try:
            return await _run_once(agent, runner, turn, folder, reply, left_out)
        except FlagRejected as error:
            refused = {flag for flag in agent.optional_flags if _name_of(flag) in error.message}
            if reply.length or refused <= left_out:
                _point_to_wrapper(error, agent, agent.executable(turn.env))
                raise
            left_out |= refused


def _name_of(flag: str) -> str:
    """Return the word by which a refusal names a flag: `color` for `--color`, and `hooks` for `--disable=hooks`."""
    return flag.rpartition("=")[2].lstrip("-")


def _point_to_wrapper(error: FlagRejected, agent: Agent, executable: str) -> None:
    """Add the program's path to the error. Parley's own flags never conflict, so a conflict is with a wrapper's."""
    cure = f"set `command` under [agents.{agent.name}] in config.toml to the program that it starts."
    if is_conflict_of_flags(error.message) and not agent.config.extra_args:
        error.message += f"\n{executable} seems to be a wrapper that adds a flag of its own."
        error.data["suggestion"] = f"Take that flag out of {executable}, or {cure}"
    else:
        error.data["suggestion"] += f" If {executable} is a wrapper that adds flags, {cure}"


def _without(flags: Collection[str], arguments: list[str], agent: Agent) -> list[str]:
    """Return the arguments without those optional flags and their values."""
    kept = []
    words = iter(arguments)
    for word in words:
        if word in flags:
            for _ in range(agent.optional_flags[word]):
                next(words)
        elif word.partition("=")[0] not in flags:
            kept.append(word)
    return kept


async def _run_once(
    agent: Agent, runner: OneShot, turn: Turn, folder: Path, reply: Reply, left_out: Collection[str]
) -> None:
    def prepare() -> tuple[ProcessSpec, str | None]:
        launch = runner.launch(with_whole_prompt(agent, turn, folder), folder)
        launch.args = _without(left_out, launch.args, agent)
        return process_spec(agent, turn, launch, folder, turn.cwd), runner.expected_model(turn)

    spec, model = await asyncio.to_thread(prepare)
    if not turn.images:  # claude gets those on its stdin
        check_prompt(agent, spec.launch.stdin)
    reply.add(SessionInfo(model))
    reader = runner.reader(reply, agent.fault)
    reader.stderr.on_line = lambda line: agent.read_log_line(line, reply)
    reply.last_printed = reader.stderr.last_lines
    async with private_folder(folder):
        write_private_files({folder / "stdin": spec.launch.stdin})
        if turn.attached:
            await in_thread(
                write_private_files, {path: each.data for path, each in turn.attached_files(folder).items()}
            )
        with (
            (folder / "stdin").open("rb") as stdin,
            private_file(folder / "stdout") as stdout,
            private_file(folder / "stderr") as stderr,
        ):
            output = _Tail(stdout, reader.feed, reply.drain)
            errors = _Tail(stderr, reader.stderr.feed, reply.drain)
            try:
                async with agent_process(agent, spec, folder, (stdin, stdout, stderr)) as child:
                    exit_code = await _follow(child, (output, errors))
            except asyncio.CancelledError:
                await _read_the_rest(output, reader)
                raise
            await output.catch_up()  # a filter behind the CLI may have printed after it
            raise_if_disk_is_full(stdout.fileno())  # a CLI may have ignored a failed write, and cut its answer short
            if runner.quota and reply.session_id:
                quota = await asyncio.to_thread(runner.quota, turn, reply.session_id)
                reply.add(quota or reply.quota)
            reader.finish(exit_code)
            if runner.ending:
                apply_ending(await asyncio.to_thread(runner.ending, turn, folder, reply), reply, agent.fault)
            if await output.was_overwritten():
                cure = "Have it write to its stdout as it is, or run it as `sh -c 'COMMAND | cat'`."
                message = f"{agent.name} opened /dev/stdout anew, which overwrote a part of its answer."
                raise ParleyError.failure(Code.TRUNCATED, message, cure)


async def read_again(reader: Reader, folder: Path) -> None:
    """Feed `reader` what a run had printed when its daemon died."""
    with (folder / "stdout").open("rb") as stdout:
        await _read_the_rest(_Tail(stdout, reader.feed, reader.reply.drain), reader)


class _Tail:
    """Follows a file that a child is writing, and delivers what is new."""

    def __init__(self, file: IO[bytes], deliver: Callable[[bytes], None], drain: Callable[[], Awaitable[None]]) -> None:
        self._drain = drain
        self._descriptor = file.fileno()
        self._deliver = deliver
        self._position = 0
        self._checksum = 0

    async def catch_up(self) -> bool:
        """Deliver what the file holds now, and say whether there was anything."""
        start = self._position
        size = os.fstat(self._descriptor).st_size
        while self._position < size and (data := os.pread(self._descriptor, _CHUNK, self._position)):
            self._position += len(data)
            self._checksum = zlib.crc32(data, self._checksum)
            self._deliver(data)
            check_output_size(os.fstat(self._descriptor).st_size)  # a CLI can print faster than we read
            if self._position < size:
                await asyncio.sleep(0)
                await self._drain()
        return self._position > start

    async def was_overwritten(self) -> bool:
        """Return whether the child has overwritten output that it had written before.

        On Linux, `> /dev/stdout` empties the file, and leaves the position that the child shares with us behind.
        """
        size = os.fstat(self._descriptor).st_size
        if shared_position := os.lseek(self._descriptor, 0, os.SEEK_CUR):
            return shared_position != size
        checksum = 0
        for start in range(0, size, _CHUNK):
            checksum = zlib.crc32(os.pread(self._descriptor, _CHUNK, start), checksum)
            await asyncio.sleep(0)
        return checksum != self._checksum


async def _follow(child: asyncio.subprocess.Process, tails: tuple[_Tail, _Tail]) -> int:
    """Deliver the child's output until it exits, and return its exit code."""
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


async def _read_the_rest(stdout: _Tail, reader: Reader) -> None:
    """Read the rest of the output of a run that was stopped, and pass over any error in it."""
    with contextlib.suppress(ParleyError):
        await stdout.catch_up()
        reader.feed(b"", final=True)
