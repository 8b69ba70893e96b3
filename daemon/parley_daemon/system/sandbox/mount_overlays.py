"""mount_overlays.py [LOWER UPPER WORK MERGED]... -- PROGRAM...: mounts overlays in new namespaces, and runs a program.

bubblewrap then binds each MERGED. Before 0.11 it has no overlays of its own, and since then none that are volatile: the
end of any other overlay waits until the whole disk has been flushed. This needs Linux 5.11, and no root.
"""

import ctypes
import fcntl
import os
import signal
import sys

_NEW_USER_AND_MOUNT_NAMESPACES = 0x10000000 | 0x00020000
_NO_SETUID_NO_DEVICES = 2 | 4

libc = ctypes.CDLL(None, use_errno=True)


def check(result: int, purpose: str) -> None:
    if result:
        sys.exit(f"Could not {purpose}: {os.strerror(ctypes.get_errno())}")


def enter_namespaces() -> None:
    user, group = os.getuid(), os.getgid()
    check(libc.unshare(_NEW_USER_AND_MOUNT_NAMESPACES), "make a user namespace")
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        with open(f"/proc/self/{name}", "w") as file:  # noqa: PTH123 - importing pathlib would double the start-up time
            file.write(text)


def remove_volatile_mark(work: str) -> None:
    """Remove what an earlier volatile mount has left to refuse the next one, in case the machine crashed in between."""
    mark = os.path.join(work, "work", "incompat", "volatile")  # noqa: PTH118
    try:
        os.unlink(f"{mark}/dirty")  # noqa: PTH108
    except FileNotFoundError:
        return
    os.rmdir(mark)  # noqa: PTH106


def mount_overlay(lower: str, upper: str, work: str, merged: str) -> None:
    # Until the program starts: an agent may run two commands at once, and each mount leaves a mark.
    fcntl.flock(os.open(work, os.O_RDONLY), fcntl.LOCK_EX)
    remove_volatile_mark(work)
    # By descriptor, a path needs no escaping, whatever commas and colons it has.
    folders = (f"/proc/self/fd/{os.open(path, os.O_PATH)}" for path in (lower, upper, work))
    options = "lowerdir={},upperdir={},workdir={},userxattr".format(*folders).encode()
    arguments = b"overlay", os.fsencode(merged), b"overlay", ctypes.c_ulong(_NO_SETUID_NO_DEVICES)
    if libc.mount(*arguments, options + b",volatile"):  # that is refused on a disk where a write has failed
        check(libc.mount(*arguments, options), f"overlay {lower}")


if __name__ == "__main__":
    end = sys.argv.index("--")
    try:
        enter_namespaces()
        for start in range(1, end, 4):
            mount_overlay(*sys.argv[start : start + 4])
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a program would inherit that
            signal.signal(number, signal.SIG_DFL)
        os.execv(sys.argv[end + 1], sys.argv[end + 1 :])
    except OSError as error:
        sys.exit(str(error))
