"""Runs a shell command in a copy, inside the sandbox for commands, with a time-out and bounded output."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from parley_common.config import CommandsConfig
from parley_daemon.system.disk.files import private_folder, unused_folder, write_private_files
from parley_daemon.system.disk.short_tmp import short_tmp
from parley_daemon.system.disk.space import raise_if_disk_is_full
from parley_daemon.system.processes.children import spawn
from parley_daemon.system.processes.pipes import ExcerptPipe
from parley_daemon.system.programs import find_program
from parley_daemon.system.sandbox.policy import Wrapping
from parley_daemon.system.sandbox.ports import relaying
from parley_daemon.system.sandbox.variables import command_environment
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_daemon.system.sandbox.walls import Walls
from parley_daemon.system.tasks import in_thread
from parley_protocol.limits import LIMITS

_SANDBOX_TRIES = 3
_END_BYTES = LIMITS.check_output_bytes // 2
# A sandbox that cannot start exits with 1, as a failing test does. So the command's output opens with a mark.
_MARK = "[started]"
_WITH_MARK = ("/bin/sh", "-c", 'printf %s "$0" && exec "$@"', _MARK)


class Outcome(NamedTuple):
    """How a command ended. It has no exit code if it ran out of time."""

    exit_code: int | None
    output: str
    has_started: bool = True
    """If not, the exit code and the output are the sandbox's own."""


class Extras(Struct, frozen=True, kw_only=True):
    """What a caller adds to one run of a command."""

    variables: Mapping[str, str] = {}
    on_output: Callable[[bytes], None] | None = None
    until: Callable[[], Awaitable[None]] | None = None
    """If this returns first, the command is stopped as if it had run out of time."""


_NO_EXTRAS = Extras()


class CommandRunner(Struct, frozen=True):
    """Runs commands in copies of a checkout. `cwd` is a folder of the original. Without `walls` none is confined."""

    cwd: Path
    env: Mapping[str, str]
    walls: Walls | None
    config: CommandsConfig
    runs: Path
    timeout: float

    @property
    def is_moved(self) -> bool:
        """Whether commands see a copy where it lies, and not at the checkout's path."""
        return not (self.walls and self.walls.backend.can_mount)

    def with_network(self) -> Self:
        return self._with_config(replace(self.config, network=True))

    def with_writable(self, folder: Path) -> Self:
        return self._with_config(replace(self.config, writable=[*self.config.writable, str(folder)]))

    async def run(self, command: str, view: WorkspaceView, extras: Extras = _NO_EXTRAS) -> Outcome:
        """Run a command in the copy's counterpart of `cwd`. Raises `storage` if it fails while the disk is full."""
        for _ in range(_SANDBOX_TRIES):  # a sandbox fails to start if a file that it was to hide has just gone
            outcome = await self._run_once(command, view, extras)
            if outcome.has_started or outcome.exit_code is None:
                break
        return outcome

    async def _run_once(self, command: str, view: WorkspaceView, extras: Extras) -> Outcome:
        is_moved = self.is_moved
        command = view.repointed(command) if is_moved else command
        cwd = view.in_copy(self.cwd)
        if not (cwd.is_dir() and view.leads_into_copy(cwd)):
            return Outcome(1, f"The folder {self.cwd} is gone from the copy.")
        async with contextlib.AsyncExitStack() as held:
            folder = await held.enter_async_context(private_folder(unused_folder(self.runs, "check")))
            tmp = await held.enter_async_context(short_tmp(folder)) if is_moved else folder / "tmp"
            await held.enter_async_context(relaying(self.walls.relayed_ports if self.walls else (), folder))
            wrapping = await in_thread(self._wrap, command, view, folder, tmp)
            write_private_files(wrapping.files)
            assignments = [f"{name}={value}" for name, value in extras.variables.items()]
            shell = find_program("bash", self.env) or "/bin/sh"
            argv = [*wrapping.argv, "/usr/bin/env", *assignments, *_WITH_MARK, shell, "-c", command]
            output = held.enter_context(contextlib.closing(ExcerptPipe(_END_BYTES, _without_mark(extras.on_output))))
            stdio = (DEVNULL, output.writer, output.writer)
            async with spawn(argv, folder=folder, cwd=cwd, env=wrapping.env, stdio=stdio) as child:
                exit_code = await self._wait(child.wait(), extras)
            if exit_code != 0:  # a failure for want of room says nothing about the code
                raise_if_disk_is_full(view.copy)
            sandboxs_own, mark, commands_own = output.text().partition(_MARK)
            return Outcome(exit_code, commands_own if mark else sandboxs_own, has_started=bool(mark))

    async def _wait(self, exit_code: Awaitable[int], extras: Extras) -> int | None:
        """Return the command's exit code, or None if it has to be stopped."""
        exiting = asyncio.ensure_future(exit_code)
        waits = [exiting, *([asyncio.ensure_future(extras.until())] if extras.until else [])]
        try:
            await asyncio.wait(waits, timeout=self.timeout, return_when=asyncio.FIRST_COMPLETED)
            return exiting.result() if exiting.done() else None
        finally:
            for wait in waits:
                wait.cancel()

    def _with_config(self, config: CommandsConfig) -> Self:
        return replace(self, config=config, walls=self.walls and replace(self.walls, commands=config))

    def _wrap(self, command: str, view: WorkspaceView, folder: Path, tmp: Path) -> Wrapping:
        if self.walls is None:
            return Wrapping(["/usr/bin/env", f"TMPDIR={tmp}"], env=command_environment(self.env, self.config, view))
        mentioned = re.findall(r"(?<![\w.])/[\w./-]+", command)
        return replace(self.walls, workspace=view).wrap_command(self.cwd, folder, self.env, mentioned, tmp)


def _without_mark(on_output: Callable[[bytes], None] | None) -> Callable[[bytes], None] | None:
    return on_output and (lambda data: on_output(data.removeprefix(_MARK.encode())))
