"""Unix sockets: binding one that only its owner can use, and finding out who is at the other end."""

import os
import socket
import struct
from pathlib import Path
from typing import NamedTuple

_LOCAL_PEERCRED = 1
_LOCAL_PEERPID = 2


class Peer(NamedTuple):
    """The process at the other end of a socket."""

    pid: int
    uid: int

    @property
    def is_same_user(self) -> bool:
        return self.uid == os.getuid()


def peer_of(connection: socket.socket) -> Peer:
    """Return the process that made this connection, as the kernel reports it."""
    if not hasattr(socket, "SO_PEERCRED"):
        return peer_on_macos(connection)
    pid, uid, _gid = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return Peer(pid, uid)


def peer_on_macos(connection: socket.socket) -> Peer:
    """Do the same on macOS. The pid is 0 if the peer has closed its end already."""
    _version, uid = struct.unpack_from("II", connection.getsockopt(0, _LOCAL_PEERCRED, 76))
    try:
        return Peer(connection.getsockopt(0, _LOCAL_PEERPID), uid)
    except OSError:
        return Peer(0, uid)


def bind_private_socket(path: Path) -> socket.socket:
    """Return a socket that is bound to `path` with mode 0600, in place of whatever file was there."""
    path.unlink(missing_ok=True)
    bound = socket.socket(socket.AF_UNIX)
    bound.bind(str(path))
    path.chmod(0o600)
    return bound


def accepts_connections(path: Path) -> bool:
    """Return whether a process is listening on the socket at `path`."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        return probe.connect_ex(str(path)) == 0
