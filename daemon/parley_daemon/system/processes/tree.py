"""Finds all the processes that a child has started, and ends them.

A process group is not enough: claude and gemini run commands in groups of their own, and a helper may detach
altogether. So each child is given a folder, and a process belongs to that folder when it has one of its marks:

- the folder's name in its environment, or its output going there;
- on Linux, the folder's tag (see `tags`);
- a parent that belongs to it, or a session that such a process began.

A session that something else began is never adopted, though a marked process may be in it.
"""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import psutil

from parley_common.home import OWNER_VARIABLE
from parley_daemon.system.processes import tags
from parley_daemon.system.processes.descriptors import is_exhaustion, using_the_reserve
from parley_daemon.system.processes.unreadable import UNREADABLE
from parley_protocol.limits import LIMITS

_PID_REUSE_SECONDS = 10.0  # no system runs through all its pids this fast


class _ProcessInfo(NamedTuple):
    process: psutil.Process
    session: int
    parent: int


class ProcessTree:
    """The processes that belong to `folder`, or to a folder in it. `bystanders` were there before any of them."""

    def __init__(self, folder: Path, bystanders: Iterable[int] = (), leader: int | None = None) -> None:
        self._folder = folder
        self._prefix = f"{folder}/"
        self._real_prefix = f"{os.path.realpath(folder)}/"
        self._bystanders = frozenset(bystanders)
        self._born = time.monotonic()
        self._sessions = set() if leader is None else {leader}

    def add_session(self, leader: int) -> None:
        self._sessions.add(leader)

    async def end(self, grace: float, *, patience: float = 0) -> None:
        """End the processes, and any that they start meanwhile.

        They get `patience` seconds to exit by themselves, then SIGTERM, and SIGKILL `grace` seconds later.
        """
        term_at = time.monotonic() + patience
        kill_at = term_at + grace
        asked: set[int] = set()
        pause = 0.002
        while (members := await self.members()) and time.monotonic() < kill_at + LIMITS.kill_seconds:
            if time.monotonic() >= kill_at:
                _signal(members, signal.SIGKILL)
            elif time.monotonic() >= term_at:
                new = [member for member in members if member.pid not in asked and not _is_sandbox(member)]
                _signal(new, signal.SIGTERM, signal.SIGCONT)  # a stopped process cannot act on SIGTERM
                asked.update(member.pid for member in new)
            await asyncio.sleep(pause)
            pause = min(pause * 2, 0.05)

    async def members(self) -> list[psutil.Process]:
        """Return the processes that belong to the folder now."""
        try:
            # A short job usually finds no new pid at all, and so pays for two directory listings only.
            pids = self._possible_pids()
            return await asyncio.to_thread(self._identify, pids) if pids else []
        except OSError as error:
            if not is_exhaustion(error):
                raise
        with using_the_reserve():
            return self._identify(self._possible_pids())

    def _possible_pids(self) -> set[int]:
        """Return the pids that may belong to the folder."""
        is_recent = time.monotonic() - self._born < _PID_REUSE_SECONDS
        return set(psutil.pids()).difference(self._bystanders if is_recent else (), [os.getpid()])

    def _identify(self, pids: set[int]) -> list[psutil.Process]:
        """Return those of `pids` that have one of the folder's marks, or are related to one that has."""
        found: dict[int, psutil.Process] = {}
        others = []
        for pid in pids:
            try:
                process = psutil.Process(pid)
                info = _ProcessInfo(process, os.getsid(pid), process.ppid())
                if process.status() == psutil.STATUS_ZOMBIE:
                    continue
                if self._is_related(info, found) or self._is_marked(process):
                    self._adopt(info, found)
                else:
                    others.append(info)
            except (*UNREADABLE, OSError) as error:
                if is_exhaustion(error):
                    raise
        while related := [info for info in others if self._is_related(info, found)]:
            for info in related:
                others.remove(info)
                self._adopt(info, found)
        return list(found.values())

    def _is_related(self, info: _ProcessInfo, found: dict[int, psutil.Process]) -> bool:
        is_related = info.session in self._sessions or info.parent in found
        return is_related and info.process.pid not in self._bystanders

    def _adopt(self, info: _ProcessInfo, found: dict[int, psutil.Process]) -> None:
        pid = info.process.pid
        found[pid] = info.process
        if info.session == pid:
            self._sessions.add(pid)

    def _is_marked(self, process: psutil.Process) -> bool:
        if tags.has_tag(process.pid, self._folder):
            return True
        with contextlib.suppress(*UNREADABLE):
            if (owner := process.environ().get(OWNER_VARIABLE)) is not None:
                return f"{owner}/".startswith(self._prefix)
        with contextlib.suppress(*UNREADABLE):
            # Listing files is slow, and a helper that has shed its environment holds only a few.
            return process.num_fds() < 32 and any(
                file.fd in (1, 2) and file.path.startswith(self._real_prefix) for file in process.open_files()
            )
        return False


def _is_sandbox(process: psutil.Process) -> bool:
    """Return whether a process is bubblewrap, which is spared SIGTERM.

    That signal would kill all that is inside it at once. It exits by itself when its command has.
    """
    try:
        return process.name() == "bwrap"
    except (*UNREADABLE, OSError):
        return False


def _signal(processes: list[psutil.Process], *numbers: int) -> None:
    """Send signals to processes by pid, which needs no descriptor.

    They were seen a moment ago, too short a time for a pid to be reused.
    """
    for process in processes:
        for number in numbers:
            with contextlib.suppress(OSError):
                os.kill(process.pid, number)
