"""Walks, makes and removes trees of folders, however deep they are.

An agent or a test can leave anything in its folder. `os.walk`, `shutil.rmtree` and `Path.mkdir` call themselves once
for each level, and so raise RecursionError at about 1,000. Nothing here recurses, and no walk follows a link.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def entries_below(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Yield every file, link and folder below `folder`, each folder before its contents.

    The contents of a folder are left out if it cannot be read, or if its path is too long for the system.
    """
    pending = [str(folder)]
    while pending:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                yield entry


def make_folders(path: Path) -> None:
    """Make the folder `path`, and each missing folder above it."""
    missing = []
    while not path.is_dir():
        missing.append(path)
        path = path.parent
    for folder in reversed(missing):
        folder.mkdir(exist_ok=True)


def remove_tree(folder: Path) -> None:
    """Remove `folder` and all that is in it, whatever their modes.

    What cannot be removed does not keep the rest from going. The first OSError is raised at the end.
    """

    def remove(parent: int, name: str, is_folder: bool) -> None:
        with contextlib.suppress(FileNotFoundError):
            (os.rmdir if is_folder else os.unlink)(name, dir_fd=parent)

    _unlock_and_visit(folder, remove)
    folder.rmdir()


def make_tree_readable(folder: Path) -> None:
    """Let the owner read each file below `folder`, and read, write and enter each folder."""

    def allow_reading(parent: int, name: str, _is_folder: bool) -> None:
        mode = os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode
        if stat.S_ISREG(mode) and not mode & stat.S_IRUSR:
            os.chmod(name, mode | stat.S_IRUSR, dir_fd=parent)

    _unlock_and_visit(folder, allow_reading)


class _Level(NamedTuple):
    """A folder on the way from the top of a tree to the one that is open."""

    name: str
    status: os.stat_result
    unvisited: list[tuple[str, bool]]
    """The name of each entry, and whether it is a folder."""


def _unlock_and_visit(folder: Path, visit: Callable[[int, str, bool], None]) -> None:
    """Call `visit(parent's descriptor, name, is_folder)` for all that is below `folder`, a folder after its contents.

    Each folder is first opened up to its owner. The walk goes on after an OSError, and raises the first at its end.

    It goes down by name and up by "..", with one folder open. So neither the limit on a path's length nor the limit
    on open files bounds the depth.
    """
    errors: list[OSError] = []
    current, top = _enter(None, str(folder))
    levels = [top]
    try:
        while top.unvisited or len(levels) > 1:
            if levels[-1].unvisited:
                name, is_folder = levels[-1].unvisited.pop()
                if is_folder:
                    try:
                        child, level = _enter(current, name)
                    except OSError as error:
                        errors = errors or [error]
                    else:
                        os.close(current)
                        current = child
                        levels.append(level)
                        continue
            else:
                name, is_folder = levels.pop().name, True
                child, current = current, os.open("..", _OPEN_FOLDER, dir_fd=current)
                os.close(child)
                if not os.path.samestat(os.fstat(current), levels[-1].status):  # going on could leave the tree
                    raise OSError(errno.ESTALE, "A folder was moved meanwhile")
            try:
                visit(current, name, is_folder)
            except OSError as error:
                errors = errors or [error]
    finally:
        os.close(current)
    if errors:
        raise errors[0]


def _enter(parent: int | None, name: str) -> tuple[int, _Level]:
    """Open and list a folder, and give its owner every permission on it. The caller closes the descriptor."""
    try:
        descriptor = os.open(name, _OPEN_FOLDER, dir_fd=parent)
    except PermissionError:  # a link gives another error, so this changes no link's target
        os.chmod(name, stat.S_IRWXU, dir_fd=parent)
        descriptor = os.open(name, _OPEN_FOLDER, dir_fd=parent)
    try:
        status = os.fstat(descriptor)
        if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
            os.fchmod(descriptor, status.st_mode | stat.S_IRWXU)
        with os.scandir(descriptor) as entries:
            listed = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
    except OSError:
        os.close(descriptor)
        raise
    return descriptor, _Level(name, status, listed)
