"""Files and folders: a child's own, which nobody else may read, and the user's, which are never left half written."""

import asyncio
import contextlib
import os
import secrets
import stat
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import IO

from parley_daemon.system.disk.folder_trees import remove_tree
from parley_daemon.system.log import log
from parley_daemon.system.processes.descriptors import using_the_reserve
from parley_daemon.system.tasks import uninterrupted
from parley_protocol.codec import repair


def unused_folder(runs: Path, purpose: str) -> Path:
    """Return a new path in `runs`, named after `purpose`. The folder is not made."""
    return runs / f"{purpose}_{secrets.token_hex(8)}"


@contextlib.asynccontextmanager
async def private_folder(path: Path) -> AsyncIterator[Path]:
    """Make a folder with a `tmp` inside that only the user can enter, and remove it however the block ends."""
    try:
        path.mkdir(mode=0o700)
        (path / "tmp").mkdir(mode=0o700)
        yield path
    finally:
        await uninterrupted(asyncio.to_thread(remove_folder, path))  # a child may have left any number of files
        if path.exists():
            with using_the_reserve():
                remove_folder(path)


def private_file(path: Path) -> IO[bytes]:
    """Create a file that only the user can read, and open it. Raises if it exists."""
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "r+b")


def remove_folder(path: Path) -> None:
    """Remove whatever is at `path`, with all that is in it. A link is removed, and never followed.

    It does not raise: what cannot be removed stays, and is named in the log.
    """
    try:
        if stat.S_ISDIR(path.lstat().st_mode):
            remove_tree(path)
        else:
            path.unlink()
    except OSError as error:
        if os.path.lexists(path):
            log.warning("could not remove %s: %s", path, error.strerror)


def write_private_files(files: Mapping[Path, str | bytes]) -> None:
    """Create files that only the user can read, and any folders that they need."""
    for path, content in files.items():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with private_file(path) as file:
            file.write(repair(content).encode() if isinstance(content, str) else content)


def replace_file(path: Path, data: bytes, *, mode: int, is_durable: bool = False) -> None:
    """Write a file all at once or not at all. A file that exists keeps its mode, and a new one gets `mode`.

    If it `is_durable`, its contents are on the disk before it has its name.
    """
    draft = path.with_name(f".parley-{secrets.token_hex(4)}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if is_durable:
                file.flush()
                os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def identity_of(path: Path) -> tuple[int, int] | None:
    """Return a file's device and inode, or None if nothing has that name.

    They tell a file that is held open from any other that has since taken its name.
    """
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
