"""Leaves this process, and all that it starts, with loopback as its only network."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def keep_to_loopback():
    """Move this process into a network that has only loopback, and return whether the system allowed it.

    A child tries first, since a half-made attempt cannot be undone.
    """
    if sys.platform != "linux" or subprocess.run([sys.executable, __file__], capture_output=True).returncode:
        return False
    _unshare()
    return True


def _unshare():
    uid = os.getuid()
    gid = os.getgid()
    if ctypes.CDLL(None).unshare(CLONE_NEWNET | (CLONE_NEWUSER if uid else 0)):
        raise OSError("unshare is not allowed")
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


if __name__ == "__main__":
    _unshare()
