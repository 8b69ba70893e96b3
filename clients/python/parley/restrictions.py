"""Whether a running daemon is held back by the client that started it. Only root can undo that from inside."""

import os
import resource
import sys
from pathlib import Path

_LIMITS = (
    resource.RLIMIT_CPU,
    resource.RLIMIT_FSIZE,
    resource.RLIMIT_DATA,
    resource.RLIMIT_AS,
    resource.RLIMIT_NPROC,
    resource.RLIMIT_NOFILE,
)


def is_more_restricted(pid: int) -> bool:
    """Than this process, in its niceness or a hard limit. A daemon that was started by hand may be so on purpose."""
    if sys.platform != "linux":
        return False
    try:
        is_nicer = os.getpriority(os.PRIO_PROCESS, pid) > max(os.getpriority(os.PRIO_PROCESS, 0), 0)
        has_less = any(_size(resource.prlimit(pid, kind)[1]) < _size(resource.getrlimit(kind)[0]) for kind in _LIMITS)
        return (is_nicer or has_less) and b"--on-demand" in Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return False


def _size(limit: int) -> float:
    return float("inf") if limit == resource.RLIM_INFINITY else limit
