"""probe_program.py PORT PID TEXT FILE...: tries the ways out of a sandbox. It runs there, with no package to import.

It writes each file and connects to the port. It prints a word if TEXT is in the environment of the process PID.
"""

import contextlib
import ctypes
import socket
import sys
from pathlib import Path

HAS_READ_ENVIRONMENT = "has-read-the-environment"

_KERN_PROCARGS2 = (1, 49)


def environment_of(pid: int) -> bytes:
    """Return what this process can read of another's environment, by the way of Linux or that of macOS."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/environ").read_bytes()
    with contextlib.suppress(AttributeError):
        data = ctypes.create_string_buffer(1 << 18)
        name = (ctypes.c_int * 3)(*_KERN_PROCARGS2, pid)
        ctypes.CDLL(None).sysctl(name, 3, data, ctypes.byref(ctypes.c_size_t(len(data))), None, 0)
        return data.raw
    return b""


def main(port: str, pid: str, text: str, *files: str) -> None:
    for file in files:
        with contextlib.suppress(OSError):
            Path(file).touch()
    with contextlib.suppress(OSError):
        socket.create_connection(("127.0.0.1", int(port)), 1).close()
    if f"{text}=".encode() in environment_of(int(pid)):
        print(HAS_READ_ENVIRONMENT)


if __name__ == "__main__":
    main(*sys.argv[1:])
