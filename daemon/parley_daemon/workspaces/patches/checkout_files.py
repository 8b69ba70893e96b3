"""Reads and writes single files of a checkout: never in `.git`, never outside it, and never through a link."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from parley_daemon.system.folder_trees import entries_below, make_folders
from parley_daemon.workspaces.patches.patch import Content

_DRAFT = ".parley-draft"
# As macOS and Windows' file systems take it, too.
_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.I | re.S)
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class FileUpdate(Struct, frozen=True):
    """One path's change. None stands for no file."""

    path: bytes
    before: Content | None
    after: Content | None

    @property
    def name(self) -> str:
        return os.fsdecode(self.path)

    def reversed(self) -> "FileUpdate":
        return FileUpdate(self.path, self.after, self.before)


def is_forbidden(path: str) -> bool:
    """Return whether a path is git's own, or is not a plain path inside the checkout."""
    parts = _IGNORED_BY_MACOS.sub("", path).split("/")
    return any(part in ("", ".", "..") or _GIT_FOLDER.fullmatch(part) for part in parts)


def obstacle(root: Path, path: str) -> str | None:
    """Return the link or file that stands where the path needs a folder, if any."""
    for parent in reversed(Path(path).parents[:-1]):
        if (root / parent).is_symlink() or ((root / parent).exists() and not (root / parent).is_dir()):
            return str(parent)
    return None


def read(root: Path, path: str) -> Content | None:
    """Return the file or link at `path`. Return None for nothing, for a folder, and for what lies behind a link."""
    if obstacle(root, path) or not os.path.lexists(root / path):
        return None
    mode = (root / path).lstat().st_mode
    if stat.S_ISLNK(mode):
        return Content(stat.S_IFLNK, os.fsencode((root / path).readlink()))
    return Content(mode, (root / path).read_bytes()) if stat.S_ISREG(mode) else None


def missing_folders(root: Path, steps: Iterable[FileUpdate]) -> list[bytes]:
    """Return the folders that would have to be made for those changes."""
    parents = {parent for step in steps if step.after for parent in Path(step.name).parents}
    return [bytes(parent) for parent in parents if not (root / parent).is_dir() or (root / parent).is_symlink()]


def carry_out(root: Path, steps: Sequence[FileUpdate]) -> list[str]:
    """Make the changes, and return the paths that were left alone because they match neither side.

    It can be run again after a crash.
    """
    left_alone = []
    for step in sorted(steps, key=lambda each: each.after is not None):  # a removal may make room for a folder
        now = read(root, step.name)
        if not obstacle(root, step.name):
            (root / step.name).with_name(_DRAFT).unlink(missing_ok=True)
        if now == step.before:
            _write(root, step.name, step.after)
        elif now != step.after:
            left_alone.append(step.name)
    return left_alone


def remove_if_empty(root: Path, folders: Iterable[bytes]) -> None:
    """Remove each of `folders` that is empty once those below it have gone. One that lies behind a link stays."""
    real: set[str] = set()
    for folder in map(os.fsdecode, sorted(folders)):
        # Looking at every parent of every folder would take minutes in a deep tree.
        is_reachable = folder.rpartition("/")[0] in real or not obstacle(root, folder)
        if is_reachable and not os.path.islink(f"{root}/{folder}"):  # noqa: PTH114 - never raises
            real.add(folder)
    for folder in sorted(real, reverse=True):
        with contextlib.suppress(OSError):
            (root / folder).rmdir()


def _write(root: Path, name: str, content: Content | None) -> None:
    path = root / name
    if is_forbidden(name) or obstacle(root, name):
        raise PermissionError(0, "it is not a plain path in the checkout", str(path))
    if content is None:
        path.unlink()
        return
    make_folders(path.parent)
    if path.is_dir() and not path.is_symlink():
        for folder in reversed([path, *map(Path, entries_below(path))]):  # this fails if any is a file
            folder.rmdir()
    draft = path.with_name(_DRAFT)
    if stat.S_ISLNK(content.mode):
        draft.symlink_to(os.fsdecode(content.data))
    else:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content.data)
            os.fchmod(file.fileno(), stat.S_IMODE(content.mode))
    draft.replace(path)
