"""Starts child processes, and ends them together with everything that they started."""

import asyncio
import contextlib
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from parley_common.home import OWNER_VARIABLE
from parley_daemon.system.disk.files import private_file, private_folder, unused_folder
from parley_daemon.system.processes import tags
from parley_daemon.system.processes.inheritance import UMASK_VARIABLE
from parley_daemon.system.processes.pipes import ExcerptPipe
from parley_daemon.system.processes.tree import ProcessTree
from parley_daemon.system.tasks import uninterrupted
from parley_protocol.limits import LIMITS

_HELPER_GRACE = 0.2  # once the CLI has exited, what it left behind may finish printing, but not hold up the answer
_STDERR_END_BYTES = 500

Stream = IO[bytes] | int


def watch_children_without_threads() -> None:
    """Make asyncio wait for children by pidfd, as Python 3.12 does. Python 3.11 starts a thread for each."""
    if sys.version_info < (3, 12) and sys.platform == "linux":
        try:
            os.close(os.pidfd_open(os.getpid()))
        except (AttributeError, OSError):  # the interpreter or the kernel has none
            return
        watcher = asyncio.PidfdChildWatcher()
        watcher.attach_loop(asyncio.get_running_loop())
        asyncio.set_child_watcher(watcher)


def script_argv(python: str, script: Path | str) -> list[str]:
    """Return the command that runs one of our files in any interpreter from 3.8.

    Neither the file's folder nor the current one is on its module path.
    """
    start = "import sys; sys.path[:] = filter(None, sys.path); exec(open(sys.argv.pop(1), 'rb').read())"
    return [python, "-u", "-c", start, str(script)]


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


def interrupt(child: asyncio.subprocess.Process) -> None:
    """Send SIGINT to a child from `spawn` and to its process group, as Ctrl-C in a terminal would."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGINT)


@contextlib.asynccontextmanager
async def spawn(
    argv: Sequence[str], *, folder: Path, cwd: Path, env: Mapping[str, str], stdio: Sequence[Stream]
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Run `argv` for the length of the block. Afterwards nothing that it started is alive."""
    tree = ProcessTree(folder, bystanders=psutil.pids())
    stdin, stdout, stderr = stdio
    child = None
    env = {**env, "PWD": str(cwd), "TMPDIR": str(folder / "tmp"), OWNER_VARIABLE: str(folder)}
    umask = env.pop(UMASK_VARIABLE, "")
    try:
        tags.tag_next_child(folder)
        child = await asyncio.create_subprocess_exec(
            *argv,
            cwd=cwd,
            env=env,
            umask=int(umask, 8) if re.fullmatch("0?[0-7]{3}", umask) else -1,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        tree.add_session(child.pid)
        yield child
    finally:
        if child is not None and child.returncode is not None:
            await uninterrupted(tree.end(_HELPER_GRACE, patience=_HELPER_GRACE))
        else:
            await uninterrupted(tree.end(LIMITS.kill_seconds))


class Output(NamedTuple):
    """How a command ended. `size` is that of all of stdout, of which only the start may have been kept."""

    exit_code: int
    stdout: bytes
    size: int
    stderr: str


async def capture(
    argv: Sequence[str], *, runs: Path, cwd: Path | None = None, env: Mapping[str, str], most: int, stdin: bytes = b""
) -> Output:
    """Run a command to its end, by default in an empty folder, and return at most `most` bytes of its stdout.

    Its stderr goes through a pipe, so that it can still say why it failed when the disk is full.
    """
    async with private_folder(unused_folder(runs, "command")) as folder:
        cwd = cwd or folder / "tmp"
        with (
            private_file(folder / "stdin") as given,
            private_file(folder / "stdout") as out,
            contextlib.closing(ExcerptPipe(_STDERR_END_BYTES)) as err,
        ):
            given.write(stdin)
            given.seek(0)
            async with spawn(argv, folder=folder, cwd=cwd, env=env, stdio=(given, out, err.writer)) as child:
                exit_code = await child.wait()
            size = out.seek(0, os.SEEK_END)
            return Output(exit_code, os.pread(out.fileno(), min(size, most), 0), size, err.text().strip())
