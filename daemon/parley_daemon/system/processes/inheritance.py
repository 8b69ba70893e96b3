"""What a process inherits besides its environment. The daemon serves every client, so it drops its starter's."""

import contextlib
import os
import re
import resource
import sys
from pathlib import Path

from parley_daemon.system.processes import tags

UMASK_VARIABLE = "PARLEY_UMASK"
"""Carries a client's umask in its environment as far as `spawn`, which applies it and takes it out."""

_SIZES = (resource.RLIMIT_CPU, resource.RLIMIT_FSIZE, resource.RLIMIT_DATA, resource.RLIMIT_AS)
_OPEN_FILES = 10_240  # the most that macOS gives
_STACK_BYTES = 8 * 1024 * 1024


def reset_inherited_settings() -> None:
    """Reset the umask, priority and resource limits that the daemon has inherited, as far as the system allows.

    A client replaces an idle daemon that is still more restricted than itself.
    """
    tags.clear()
    if sys.platform == "linux":  # elsewhere a client's own umask cannot be read, and the starter's is the best guess
        os.umask(0o022)
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, 0)
    for kind in (*_SIZES, resource.RLIMIT_NPROC):
        _raise_limit(kind, resource.RLIM_INFINITY)
    _raise_limit(resource.RLIMIT_NOFILE, _OPEN_FILES)
    _raise_limit(resource.RLIMIT_STACK, _STACK_BYTES)


def close_starters_descriptors() -> None:
    """Close or redirect each inherited descriptor but stderr.

    Whoever reads the starter's output would otherwise wait until the daemon exits.
    """
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1):
        os.dup2(nowhere, standard)
    for name in os.listdir("/dev/fd"):  # noqa: PTH208
        if int(name) > 2:
            with contextlib.suppress(OSError):
                os.close(int(name))


def umask_of(pid: int) -> str | None:
    """Return a process's umask in octal digits, or None where that cannot be read, as on any system but Linux."""
    with contextlib.suppress(OSError):
        if found := re.search(rb"^Umask:\s*([0-7]+)", Path(f"/proc/{pid}/status").read_bytes(), re.M):
            return found[1].decode()
    return None


def _raise_limit(kind: int, wanted: int) -> None:
    """Raise a resource limit to `wanted`, or else as far as its hard limit."""

    def is_enough(value: int) -> bool:
        return value == resource.RLIM_INFINITY or value >= wanted >= 0

    soft, hard = resource.getrlimit(kind)
    if not is_enough(soft):
        for limits in ((wanted, hard if is_enough(hard) else wanted), (hard, hard)):
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, limits)
                return
