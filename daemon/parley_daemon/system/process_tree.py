"""Finds all the processes that a child has started, and ends them.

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
from collections.abc import Iterable
from pathlib import Path

import psutil

from parley_common.home import OWNER_VARIABLE
from parley_protocol.limits import LIMITS

_PID_REUSE_SECONDS = 10.0  # no system runs through all its pids this fast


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
                process = psutil.Process(pid)
                session = os.getsid(pid)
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
