"""The one place where the description of a CLI becomes a process."""

import asyncio
import contextlib
import errno
import re
import sys
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.agents.base import Agent
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.disk.files import write_private_files
from parley_daemon.system.processes.children import Stream, spawn
from parley_daemon.system.sandbox.policy import Backend, Policy
from parley_daemon.system.sandbox.ports import relaying
from parley_daemon.system.sandbox.walls import Walls, expanded
from parley_protocol.errors import Code, ParleyError

_IN_TMP = re.compile(r"(?<![\w.])/tmp/[\w.-]*\w")  # a file that the prompt names
_SEARCHED_CHARACTERS = 20_000
_CANNOT_START = (errno.ENOENT, errno.EACCES, errno.ENOEXEC, errno.E2BIG, errno.ENOTDIR)


class ProcessSpec(Struct, frozen=True):
    """Everything that is fixed when an agent's process starts. Without a `cwd` it starts in its empty TMPDIR."""

    executable: str
    launch: Launch
    env: Mapping[str, str]
    cwd: Path | None
    sandbox: Backend | None = None
    policy: Policy | None = None
    shell_walls: Walls | None = None
    """Those of the commands that it runs, if it has a shell."""


def process_spec(agent: Agent, turn: Turn, launch: Launch, folder: Path, cwd: Path | None) -> ProcessSpec:
    """Return how to start the agent's process, with its sandbox. It reads the disk, so call it in a thread.

    `cwd` is None for a process that serves any folder.
    """
    spec = ProcessSpec(
        agent.executable(turn.env), launch, turn.env, cwd, shell_walls=turn.walls if turn.shell else None
    )
    if not (turn.walls and turn.walls.around_agent):
        return spec
    own = agent.sandbox_needs.state(turn)
    mentioned = [spec.executable, sys.prefix, __file__, *agent.config.extra_args, *(str(state.path) for state in own)]
    mentioned += _IN_TMP.findall(launch.stdin[:_SEARCHED_CHARACTERS])
    policy = turn.walls.agent_policy(
        cwd=turn.cwd,
        may_write=turn.access == "write",
        has_shell=turn.shell,
        folder=folder,
        env=turn.env,
        mentioned=mentioned,
    )
    writable = [*agent.sandbox_needs.writable(turn), *expanded(agent.config.writable, turn.home)]
    visible = {*(state.path for state in own), *writable}
    policy = replace(
        policy,
        cwd=policy.cwd if cwd else folder / "tmp",
        writable=(*policy.writable, *writable, *filter(None, [launch.stand_in])),
        hidden=tuple(path for path in policy.hidden if path not in visible or path == turn.walls.home.path),
        state=(*policy.state, *(state for state in own if state.path not in writable)),
        domains=tuple(agent.config.domains),
        keyring=agent.sandbox_needs.uses_keyring(turn),
    )
    for path in writable:
        with contextlib.suppress(OSError):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return replace(spec, sandbox=turn.walls.backend, policy=policy)


@contextlib.asynccontextmanager
async def agent_process(
    agent: Agent, spec: ProcessSpec, folder: Path, stdio: Sequence[Stream]
) -> AsyncIterator[Process]:
    """Run the agent for the length of the block. `folder` is the process's private one, and must exist."""
    _write_files(spec.launch)
    argv = [spec.executable, *spec.launch.args]
    env = {**spec.env, **spec.launch.env}
    cwd = spec.cwd or folder / "tmp"
    if spec.sandbox and spec.policy:
        wrapping = await asyncio.to_thread(spec.sandbox.wrap, spec.policy, folder)
        write_private_files(wrapping.files)
        argv = [*wrapping.argv, *argv]
        env |= wrapping.env
    async with contextlib.AsyncExitStack() as running:
        if walls := spec.shell_walls:
            take_turn = partial(walls.port_locks.holding, walls.relayed_ports)
            await running.enter_async_context(relaying(walls.relayed_ports, folder, take_turn))
        try:
            child = await running.enter_async_context(spawn(argv, folder=folder, cwd=cwd, env=env, stdio=stdio))
        except OSError as error:
            if error.errno not in _CANNOT_START:
                raise
            message = f"{agent.name}: could not start {error.filename or agent.command}: {error.strerror}."
            cure = (
                "Check that the folder still exists, and that the program's `#!` line names an installed interpreter."
            )
            raise ParleyError.failure(Code.EXECUTION, message, cure) from None
        yield child


def _write_files(launch: Launch) -> None:
    write_private_files(launch.files | launch.programs)
    for program in launch.programs:
        program.chmod(0o700)
    for link, target in launch.links.items():
        link.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        link.symlink_to(target)
