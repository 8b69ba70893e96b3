"""A TMPDIR with a short path, for commands that no sandbox can show one at /tmp. A socket's path may have 107 bytes."""

import asyncio
import contextlib
import re
import secrets
from collections.abc import AsyncIterator
from pathlib import Path

from parley_daemon.system.disk.files import remove_folder
from parley_daemon.system.tasks import uninterrupted

_LINK = "short-tmp"
_NAME = re.compile(r"parley-[0-9a-f]{8}")


@contextlib.asynccontextmanager
async def short_tmp(folder: Path) -> AsyncIterator[Path]:
    """Make a private folder in /tmp for the length of the block. A link in the run's `folder` leads to it."""
    path = Path("/tmp").resolve() / f"parley-{secrets.token_hex(4)}"
    path.mkdir(mode=0o700)
    try:
        (folder / _LINK).symlink_to(path)
        yield path
    finally:
        await uninterrupted(asyncio.to_thread(remove_folder, path))


def remove_short_tmps(runs: Path) -> None:
    """Remove the folders in /tmp that the runs of a killed daemon have left."""
    for folder in runs.glob("*"):
        link = folder / _LINK
        if link.is_symlink() and _NAME.fullmatch(link.readlink().name):
            remove_folder(link.readlink())
