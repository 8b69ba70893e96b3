"""Watches a long-lived child: how much memory it takes, whether it is stopped, and what it has started since."""

import contextlib
from collections.abc import Iterable

import psutil

from parley_daemon.system.processes.unreadable import UNREADABLE


def running_pids() -> set[int]:
    """Return the pid of every process on this machine."""
    return set(psutil.pids())


class ProcessFamily:
    """A process and its descendants, as they were when this object was made. It is empty without a `pid`."""

    def __init__(self, pid: int | None = None) -> None:
        self._members: list[psutil.Process] = []
        if pid is not None:
            with contextlib.suppress(*UNREADABLE):
                root = psutil.Process(pid)
                self._members = [root, *root.children(recursive=True)]

    @property
    def is_stopped(self) -> bool:
        """Whether SIGSTOP or a debugger has stopped any of the processes."""
        with contextlib.suppress(*UNREADABLE):
            return any(process.status() == psutil.STATUS_STOPPED for process in self._members)
        return False

    def resident_bytes(self) -> int:
        """Return the memory that the processes hold now."""
        total = 0
        for process in self._members:
            with contextlib.suppress(*UNREADABLE):
                total += process.memory_info().rss
        return total

    def includes(self, processes: Iterable[psutil.Process]) -> bool:
        """Return whether every one of `processes` is of this family."""
        return set(processes).issubset(self._members)
