"""Starts child processes, and ends them together with everything that they started.

A process group is not enough: claude and gemini run commands in groups of their own, and a helper may
detach altogether. So each child is given a folder, and a process belongs to that folder when it carries
the folder's name in its environment, writes its output there, or shares a session or a line of descent
with one that does.
"""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import AsyncIterator, Coroutine, Iterable, Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL
from typing import IO, Any, NamedTuple

import psutil

from parley_daemon.files import private_file, private_folder, unused_folder
from parley_protocol.home import OWNER_VARIABLE
from parley_protocol.limits import LIMITS

_HELPER_GRACE = 0.2  # once the CLI has exited, what it left behind must not hold up the answer
_PID_REUSE_SECONDS = 10.0  # no system runs through all its pids this fast

Stream = IO[bytes] | int


def script_argv(python: str, script: Path | str) -> list[str]:
    """Runs one of our files in any interpreter from 3.8, with neither its folder nor the current one on the path."""
    start = "import sys; sys.path[:] = filter(None, sys.path); exec(open(sys.argv.pop(1), 'rb').read())"
    return [python, "-u", "-c", start, str(script)]


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


@contextlib.asynccontextmanager
async def spawn(
    argv: Sequence[str], *, folder: Path, cwd: Path, env: Mapping[str, str], stdio: Sequence[Stream]
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Run `argv` for the length of the block. Afterwards nothing that it started is alive."""
    tree = ProcessTree(folder, bystanders=psutil.pids())
    child, (stdin, stdout, stderr) = None, stdio
    try:
        child = await asyncio.create_subprocess_exec(
            *argv,
            cwd=cwd,
            env={**env, "PWD": str(cwd), "TMPDIR": str(folder / "tmp"), OWNER_VARIABLE: str(folder)},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        tree.add_session(child.pid)
        yield child
    finally:
        exited = child is not None and child.returncode is not None
        await uninterrupted(tree.end(_HELPER_GRACE if exited else LIMITS.kill_seconds))


class Output(NamedTuple):
    """`size` is that of all of stdout, of which only the start may have been kept."""

    exit_code: int
    stdout: bytes
    size: int
    stderr: str


async def capture(
    argv: Sequence[str], *, runs: Path, cwd: Path | None = None, env: Mapping[str, str], most: int
) -> Output:
    """Runs a command to its end, by default in an empty folder."""
    async with private_folder(unused_folder(runs, "command")) as folder:
        cwd = cwd or folder / "tmp"
        with private_file(folder / "stdout") as out, private_file(folder / "stderr") as err:
            async with spawn(argv, folder=folder, cwd=cwd, env=env, stdio=(DEVNULL, out, err)) as child:
                exit_code = await child.wait()
            size = out.seek(0, os.SEEK_END)
            complaint = os.pread(err.fileno(), 1000, 0).decode(errors="replace").strip()
            return Output(exit_code, os.pread(out.fileno(), min(size, most), 0), size, complaint)


async def uninterrupted(work: Coroutine[Any, Any, None]) -> None:
    """Finish `work` even if the caller is cancelled meanwhile; the cancellation is raised afterwards."""
    task = asyncio.create_task(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled


class ProcessTree:
    """The processes that belong to `folder`, or to any folder below it."""

    def __init__(self, folder: Path, bystanders: Iterable[int] = (), leader: int | None = None) -> None:
        self._prefix = f"{folder}/"
        self._real_prefix = f"{os.path.realpath(folder)}/"
        self._bystanders = frozenset(bystanders)
        self._born = time.monotonic()
        self._sessions = set() if leader is None else {leader}

    def add_session(self, leader: int) -> None:
        self._sessions.add(leader)

    async def end(self, grace: float) -> None:
        """SIGTERM, then SIGKILL after `grace` seconds. It looks again until nothing is left."""
        deadline = time.monotonic() + grace
        while (members := await self.members()) and time.monotonic() < deadline + LIMITS.kill_seconds:
            overdue = time.monotonic() >= deadline
            for member in members:
                with contextlib.suppress(psutil.Error):
                    member.send_signal(signal.SIGKILL if overdue else signal.SIGTERM)
            pause = 0.002
            while any(map(_alive, members)):
                await asyncio.sleep(pause)
                pause = min(pause * 2, 0.05)
                if time.monotonic() >= deadline:
                    break

    async def members(self) -> list[psutil.Process]:
        # A short job usually finds no new pid at all, and so pays for two directory listings only.
        recent = time.monotonic() - self._born < _PID_REUSE_SECONDS
        suspects = set(psutil.pids()).difference(self._bystanders if recent else (), [os.getpid()])
        return await asyncio.to_thread(self._identify, suspects) if suspects else []

    def _identify(self, suspects: set[int]) -> list[psutil.Process]:
        found: dict[int, psutil.Process] = {}
        others = []
        for pid in suspects:
            with contextlib.suppress(psutil.Error, OSError):
                process, session = psutil.Process(pid), os.getsid(pid)
                if not _alive(process):
                    continue
                if session in self._sessions or self._is_marked(process):
                    found[pid] = process
                    self._sessions.add(session)
                else:
                    others.append((process, session, process.ppid()))
        while kin := [entry for entry in others if entry[1] in self._sessions or entry[2] in found]:
            others = [entry for entry in others if entry not in kin]
            for process, session, _ in kin:
                found[process.pid] = process
                self._sessions.add(session)
        return list(found.values())

    def _is_marked(self, process: psutil.Process) -> bool:
        try:
            if (owner := process.environ().get(OWNER_VARIABLE)) is not None:
                return f"{owner}/".startswith(self._prefix)
            # Listing files is slow, and a helper that has shed its environment holds only a few.
            return process.num_fds() < 32 and any(
                file.fd in (1, 2) and file.path.startswith(self._real_prefix) for file in process.open_files()
            )
        except psutil.AccessDenied:
            return False


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
