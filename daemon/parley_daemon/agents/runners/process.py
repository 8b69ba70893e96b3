"""The one place where the description of a CLI becomes a process."""

import contextlib
import errno
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from parley_daemon.agents.base import Agent
from parley_daemon.agents.turn import Launch
from parley_daemon.system.files import write_private_files
from parley_daemon.system.processes import Stream, spawn
from parley_protocol.errors import Code, ParleyError

_CANNOT_START = (errno.ENOENT, errno.EACCES, errno.ENOEXEC, errno.E2BIG, errno.ENOTDIR)


class ProcessSpec(Struct, frozen=True):
    """Everything that is fixed when an agent's process starts. Without a `cwd` it starts in its empty TMPDIR."""

    executable: str
    launch: Launch
    env: Mapping[str, str]
    cwd: Path | None


@contextlib.asynccontextmanager
async def agent_process(
    agent: Agent, spec: ProcessSpec, folder: Path, stdio: Sequence[Stream]
) -> AsyncIterator[Process]:
    """Runs the agent for the length of the block. `folder` is the process's private one, and must exist."""
    write_private_files(spec.launch.files)
    for link, target in spec.launch.links.items():
        link.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        link.symlink_to(target)
    argv = [spec.executable, *spec.launch.args]
    env = {**spec.env, **spec.launch.env}
    cwd = spec.cwd or folder / "tmp"
    async with contextlib.AsyncExitStack() as running:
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
