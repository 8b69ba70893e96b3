"""Recognises a full disk or a spent disk quota, so that the user is told of that and not of what followed from it."""

import errno
import os
import re
import signal
from pathlib import Path

from parley_protocol.errors import Code, ParleyError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A program that runs in the C locale ends its complaint with the system's own words for the error.
_NO_ROOM_WORDS = re.compile(rf": ({'|'.join(map(os.strerror, _NO_ROOM))})$", re.M)
# git leaves those words out when it has opened a file and cannot fill it, and it then removes the file.
_GIT_NO_ROOM_WORDS = re.compile(r"(Out of diskspace|unable to write (?:new.index file|file [^:\n]*))$", re.M)


def disk_full(cause: str) -> ParleyError:
    """Return the error for a write in PARLEY_HOME that found no room. `cause` is how the failure was reported."""
    message = f"The disk that holds PARLEY_HOME is full ({cause})."
    return ParleyError.failure(Code.STORAGE, message, "Free some space, then ask again.")


def is_out_of_space(error: OSError) -> bool:
    """Return whether a write failed because of a full disk, a spent quota or a limit on the size of files."""
    return error.errno in _NO_ROOM


def raise_if_disk_is_full(file: Path | int) -> None:
    """Raise `disk_full` if the disk of that path or descriptor has no free block, or no free inode."""
    disk = os.statvfs(file)
    if (disk.f_blocks and not disk.f_bavail) or (disk.f_files and not disk.f_favail):
        raise disk_full(os.strerror(errno.ENOSPC))


def raise_if_command_had_no_room(exit_code: int, stderr: str, folder: Path) -> None:
    """Raise `disk_full` if a command that writes on the disk of `folder` has failed for want of room.

    The command must have run in the C locale. Its own words count first, since it may have removed what it wrote.
    """
    if exit_code == -signal.SIGXFSZ:
        raise disk_full(os.strerror(errno.EFBIG))
    if exit_code:
        if found := _NO_ROOM_WORDS.search(stderr) or _GIT_NO_ROOM_WORDS.search(stderr):
            raise disk_full(found[1])
        raise_if_disk_is_full(folder)
