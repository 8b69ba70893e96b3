"""The small ways in which Linux and macOS differ, for code that must otherwise not know where it runs."""

import sys
from pathlib import Path

IS_MACOS = sys.platform == "darwin"

COPY_COMMAND = ("/bin/cp", "-a", "--reflink=auto") if sys.platform == "linux" else ("/bin/cp", "-a")
"""Copies a file or a folder with its modes and links. On Linux it shares the original's blocks where it can."""


def system_settings_folder(*, linux: str, macos: str) -> Path:
    """Return the folder in which an administrator keeps a program's settings, given its name on each system."""
    return Path("/Library/Application Support", macos) if IS_MACOS else Path("/etc", linux)
