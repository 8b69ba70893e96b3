"""Runs a shell command in a copy, inside the sandbox for commands, with a time-out and bounded output."""

import asyncio
import contextlib
import re
from collections.abc import Mapping
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from parley_common.config import CommandsConfig
from parley_daemon.system.disk_space import raise_if_disk_is_full
from parley_daemon.system.files import private_folder, unused_folder, write_private_files
from parley_daemon.system.processes.children import spawn
from parley_daemon.system.processes.pipes import ExcerptPipe
from parley_daemon.system.programs import find_program
from parley_daemon.system.sandbox.policy import Wrapping
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_daemon.system.sandbox.walls import Walls, command_environment
from parley_protocol.limits import LIMITS

_END_BYTES = LIMITS.check_output_bytes // 2


class Outcome(NamedTuple):
    """How a command ended. It has no exit code if it ran out of time."""

    exit_code: int | None
    output: str


class CommandRunner(Struct, frozen=True):
    """Runs commands in copies of a checkout. `cwd` is a folder of the original. Without `walls` none is confined."""

    cwd: Path
    env: Mapping[str, str]
    walls: Walls | None
    config: CommandsConfig
    runs: Path
    timeout: float

    async def run(self, command: str, view: WorkspaceView) -> Outcome:
        """Run a command in the copy's counterpart of `cwd`. Raises `storage` if it fails while the disk is full."""
        if not (self.walls and self.walls.backend.can_mount):
            command = view.repointed(command)
        shell = find_program("bash", self.env) or "/bin/sh"
        cwd = view.in_copy(self.cwd)
        if not cwd.is_dir():
            return Outcome(1, f"The folder {self.cwd} is gone from the copy.")
        async with private_folder(unused_folder(self.runs, "check")) as folder:
            wrapping = await asyncio.to_thread(self._wrap, command, view, folder)
            write_private_files(wrapping.files)
            argv = [*wrapping.argv, shell, "-c", command]
            exit_code = None
            with contextlib.closing(ExcerptPipe(_END_BYTES)) as output:
                stdio = (DEVNULL, output.writer, output.writer)
                async with spawn(argv, folder=folder, cwd=cwd, env=wrapping.env, stdio=stdio) as child:
                    with contextlib.suppress(TimeoutError):
                        exit_code = await asyncio.wait_for(child.wait(), self.timeout)
                if exit_code != 0:  # a failure for want of room says nothing about the code
                    raise_if_disk_is_full(view.copy)
                return Outcome(exit_code, output.text())

    def _wrap(self, command: str, view: WorkspaceView, folder: Path) -> Wrapping:
        if self.walls is None:
            return Wrapping([], env=command_environment(self.env, self.config, view))
        mentioned = re.findall(r"(?<![\w.])/[\w./-]+", command)
        return replace(self.walls, workspace=view).wrap_command(self.cwd, folder, self.env, mentioned)
