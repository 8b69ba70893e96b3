"""The small ways in which Linux and macOS differ, for code that must otherwise not know where it runs."""

import contextlib
import math
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

IS_MACOS = sys.platform == "darwin"


@cache
def copy_command(program: str = "/bin/cp") -> tuple[str, ...]:
    """Return the command that copies a folder with its modes and links, and shares the original's blocks where it can.

    GNU's program and Apple's have different flags for that, so each is tried once. Call this in a thread.
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "original").touch()
        for flag in ("--reflink=auto", "-c"):
            command = program, "-a", flag
            if not subprocess.run([*command, "original", "copy"], cwd=folder, capture_output=True).returncode:
                return command
    return program, "-a"


def system_settings_folder(*, linux: str, macos: str) -> Path:
    """Return the folder in which an administrator keeps a program's settings, given its name on each system."""
    return Path("/Library/Application Support", macos) if IS_MACOS else Path("/etc", linux)


def usable_cores() -> int:
    """Return how many cores this process can keep busy, which is at least 1.

    In a container or under `taskset`, that is fewer than the machine has. A quota of 1.5 cores counts as 2.
    """
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([allowed, *(math.ceil(quota) for quota in cpu_quotas())]))


def cpu_quotas(membership: Path = Path("/proc/self/cgroup"), cgroups: Path = Path("/sys/fs/cgroup")) -> list[float]:
    """Return the CPU quota, in cores, of each cgroup that limits this process: its own, and those above it."""
    try:
        lines = membership.read_text(errors="surrogateescape").splitlines()
    except OSError:  # not Linux
        return []
    quotas = []
    for _, controllers, name in (line.split(":", 2) for line in lines if line.count(":") >= 2):
        if not controllers:  # version 2
            top, files = cgroups, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            top, files = cgroups / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(name.lstrip("/"))
        for cgroup in (own, *own.parents):
            # Without a quota the file is missing, or has "max" or -1.
            with contextlib.suppress(OSError, ValueError):
                quota, period = map(int, " ".join((top / cgroup / file).read_text() for file in files).split())
                if quota > 0 and period > 0:
                    quotas.append(quota / period)
    return quotas
