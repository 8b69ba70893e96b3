"""Whether a folder belongs to this user alone, and a lock that belongs to this process alone."""

import fcntl
import os
import stat
from pathlib import Path


def is_own_folder(path: Path) -> bool:
    """Return whether `path` is a folder of this user's, and neither a link nor a shared folder such as /tmp."""
    status = path.lstat()
    return status.st_uid == os.getuid() and stat.S_ISDIR(status.st_mode) and not status.st_mode & stat.S_ISVTX


def try_lock(descriptor: int) -> bool:
    """Lock an open file for as long as it stays open. Return False, at once, if another process has locked it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
