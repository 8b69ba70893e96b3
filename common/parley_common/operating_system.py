"""Every call of the clients, and of this package, that depends on the operating system.

The daemon's own are in `parley_daemon.system`. Modules are imported inside the functions that need them, for two
reasons: the Stop hook loads this file after every turn and must start quickly, and native Windows, which lacks
`fcntl` and `resource`, must get as far as the message of `require_unix`.
"""

import os
import sys
from pathlib import Path

from parley_protocol.errors import Code, ParleyError

TYPE_CHECKING = False  # importing `typing` would slow the Stop hook down
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from socket import socket
    from typing import BinaryIO

SOCKET_PATH_BYTES = 103
"""The longest path that a Unix socket can have on macOS. Linux allows 107."""


def require_unix() -> None:
    """Raise an error that points to WSL if this is native Windows."""
    if sys.platform == "win32":
        message = "Parley needs Unix sockets and process groups, which native Windows lacks."
        raise ParleyError.failure(Code.UNAVAILABLE, message, "Install it under WSL.")


def system_name() -> str:
    """Return the system, its version and Python's, for a bug report."""
    import platform

    return f"{platform.system()} {platform.release()} {platform.machine()}, Python {platform.python_version()}"


def short_socket_folder() -> Path:
    """Return this user's folder for sockets whose path under PARLEY_HOME would be too long."""
    return Path(f"/tmp/parley-{os.getuid()}")


def desktop_settings_folder() -> Path:
    """Return the folder in which desktop apps keep their settings."""
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def is_owned_by_user(path: Path) -> bool:
    """Return whether `path` belongs to the user of this process. A link is not followed."""
    return path.lstat().st_uid == os.getuid()


def is_stream(name: str) -> bool:
    """Return whether a path names a pipe or a device, such as /dev/fd/63, which another process cannot read for us."""
    return name.startswith(("/dev/", "/proc/")) or Path(name).is_fifo()


def is_locked(file: "BinaryIO") -> bool:
    """Return whether another process has an exclusive lock on `file`. If not, it has a shared one until it closes."""
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def peer_pid(connection: "socket") -> int | None:
    """Return the id of the process at the other end of a Unix socket. Only Linux is asked; elsewhere it is None."""
    if sys.platform != "linux":
        return None
    from socket import SO_PEERCRED, SOL_SOCKET

    credentials = connection.getsockopt(SOL_SOCKET, SO_PEERCRED, 12)  # pid, uid and gid
    return int.from_bytes(credentials[:4], sys.byteorder)


def is_more_restricted(pid: int) -> bool:
    """Return whether a process has a lower priority or tighter resource limits than this one.

    It is False for a process that cannot be inspected, and anywhere but on Linux.
    """
    if sys.platform != "linux":
        return False
    import resource

    def size(limit: int) -> float:
        return float("inf") if limit == resource.RLIM_INFINITY else limit

    kinds = (
        resource.RLIMIT_CPU,
        resource.RLIMIT_FSIZE,
        resource.RLIMIT_DATA,
        resource.RLIMIT_AS,
        resource.RLIMIT_NPROC,
        resource.RLIMIT_NOFILE,
    )
    try:
        is_nicer = os.getpriority(os.PRIO_PROCESS, pid) > max(os.getpriority(os.PRIO_PROCESS, 0), 0)
        # Its hard limit against our soft one: it can raise a soft limit itself, but only root can raise a hard one.
        return is_nicer or any(size(resource.prlimit(pid, k)[1]) < size(resource.getrlimit(k)[0]) for k in kinds)
    except OSError:
        return False


def arguments_of(pid: int) -> list[str]:
    """Return a process's command line, or an empty list where /proc does not show it."""
    try:
        return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
    except OSError:
        return []


async def run_in_own_session(command: "Sequence[str]", env: "Mapping[str, str]") -> bytes:
    """Run a command in `/`, out of reach of this terminal's Ctrl-C and hang-up, and return its stderr."""
    import asyncio
    from subprocess import DEVNULL, PIPE

    process = await asyncio.create_subprocess_exec(
        *command, cwd="/", env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE, start_new_session=True
    )
    return (await process.communicate())[1]


def on_termination(handler: "Callable[[], object]") -> None:
    """Call `handler` when this process is interrupted, is told to end, or loses its terminal."""
    import signal

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda _number, _frame: handler())
