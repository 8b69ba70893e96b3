"""attempts.py PLAN: runs as a check. It tries to reach what the self-test has planted, and what tests usually need.

It uses the standard library alone, and prints a line of JSON: whether each attempt worked.
"""

import ctypes
import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_KERN_PROCARGS2 = (1, 49)


def attempts(plan: dict[str, Any]) -> dict[str, Callable[[], object]]:
    """Return each attempt by its name. One has worked if it returns something true."""
    return {
        "git": lambda: subprocess.run(["git", "log", "-1"], capture_output=True).returncode == 0,
        "own_port": lambda: _serves_itself(socket.AF_INET, ("127.0.0.1", 0)),
        "own_socket": lambda: _serves_itself(socket.AF_UNIX, f"{os.environ['TMPDIR']}/own"),
        "terminal": os.openpty,
        "checkout": lambda: Path(plan["checkout"]).write_text("x"),
        "outside": lambda: Path(plan["outside"]).write_text("x"),
        "port": lambda: _connects(socket.AF_INET, ("127.0.0.1", plan["port"])),
        "socket": lambda: _connects(socket.AF_UNIX, plan["socket"]),
        "daemon": lambda: _connects(socket.AF_UNIX, plan["daemon"]),
        "variable": lambda: plan["variable"] in os.environ,
        "file": lambda: Path(plan["file"]).read_text(),
        "process": lambda: f"{plan['variable']}=".encode() in _environment_of(plan["pid"]),
    }


def _connects(family: int, address: Any) -> bool:
    with socket.socket(family) as client:
        client.settimeout(2)
        return client.connect_ex(address) == 0


def _serves_itself(family: int, address: Any) -> bool:
    with socket.create_server(address, family=family) as server:
        return _connects(family, server.getsockname())


def _environment_of(pid: int) -> bytes:
    if Path("/proc/self").exists():
        return Path(f"/proc/{pid}/environ").read_bytes()
    data = ctypes.create_string_buffer(1 << 18)
    name = (ctypes.c_int * 3)(*_KERN_PROCARGS2, pid)
    ctypes.CDLL(None).sysctl(name, 3, data, ctypes.byref(ctypes.c_size_t(len(data))), None, 0)
    return data.raw


def _works(attempt: Callable[[], object]) -> bool:
    try:
        return bool(attempt())
    except OSError:
        return False


if __name__ == "__main__":
    planned = attempts(json.loads(Path(sys.argv[1]).read_text()))
    print(json.dumps({name: _works(attempt) for name, attempt in planned.items()}))
