"""A mark that a process hands down to all that it starts, and that shows from outside. Linux only.

ssh-agent and its kind detach, close their output and hide their environment even from their own user. But anyone can
read a process's resource limits, and the limit on file locks has had no effect since Linux 2.4. So its soft value
carries a tag: one checksum of the daemon's folder of runs, and one of the child's own folder in it.
"""

import contextlib
import os
import re
import resource
import sys
from pathlib import Path
from zlib import crc32

BITS = 31

_LOCKS = 10  # RLIMIT_LOCKS, which the resource module does not name
_SOFT_LIMIT = re.compile(rb"^Max file locks +(\d+)", re.M)


def checksum(folder: Path) -> int:
    """Return a number for a folder's path, which fits in `BITS` bits and is never 0."""
    return crc32(os.fsencode(folder)) % ((1 << BITS) - 1) + 1


def tag_next_child(folder: Path) -> None:
    """Give the tag of `folder` to the child that is started next.

    The daemon takes the tag itself, so that the child has it from its first instruction.
    """
    _set(_tag_of(folder))


def clear() -> None:
    """Remove this process's tag. A daemon that a job has started is no part of that job."""
    _set(resource.RLIM_INFINITY)


def has_tag(pid: int, folder: Path) -> bool:
    """Return whether the process has the tag of `folder`, or of a folder in it."""
    if sys.platform != "linux":
        return False
    found = _SOFT_LIMIT.search(Path(f"/proc/{pid}/limits").read_bytes())
    return found is not None and (int(found[1]) == _tag_of(folder) or int(found[1]) >> BITS == checksum(folder))


def _tag_of(folder: Path) -> int:
    return checksum(folder.parent) << BITS | checksum(folder)


def _set(soft: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(ValueError, OSError):  # there is a hard limit, so the other marks must do
            resource.setrlimit(_LOCKS, (soft, resource.getrlimit(_LOCKS)[1]))
