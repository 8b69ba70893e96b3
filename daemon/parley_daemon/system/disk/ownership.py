"""Whose a file is: its owner and its other attributes, whether a folder is this user's alone, and locks."""

import fcntl
import os
import stat
from pathlib import Path

from msgspec import Struct

from parley_daemon.system.disk.space import is_out_of_space

_HAS_EXTENDED = hasattr(os, "listxattr")  # Python has these calls only on Linux


class Attributes(Struct, frozen=True):
    """What a file has besides its contents and its mode. The `extended` attributes include its ACL."""

    owner: int
    group: int
    extended: dict[bytes, bytes]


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


def read_attributes(path: Path) -> Attributes:
    """Return the attributes of a file or a link, as far as they can be read."""
    status = path.lstat()
    return Attributes(status.st_uid, status.st_gid, _extended_attributes(path))


def give_attributes(path: Path, wanted: Attributes) -> bool:
    """Give a new file or link those attributes, and return whether it is sure to have them all.

    Only a full disk is an error. Set the mode afterwards, since a change of owner clears some of its bits.
    """
    found = read_attributes(path)
    try:
        for name in found.extended.keys() - wanted.extended.keys():  # such as an ACL from its folder
            os.removexattr(path, name, follow_symlinks=False)
        for name, value in wanted.extended.items():
            if found.extended.get(name) != value:
                os.setxattr(path, name, value, follow_symlinks=False)
        if (found.owner, found.group) != (wanted.owner, wanted.group):
            os.chown(path, wanted.owner, wanted.group, follow_symlinks=False)
    except OSError as error:
        if is_out_of_space(error):
            raise
        return False
    return _HAS_EXTENDED and read_attributes(path) == wanted


def _extended_attributes(path: Path) -> dict[bytes, bytes]:
    try:
        names = os.listxattr(path, follow_symlinks=False) if _HAS_EXTENDED else []
        return {os.fsencode(name): os.getxattr(path, name, follow_symlinks=False) for name in names}
    except OSError:  # the file system has none
        return {}
