"""Looks at single files of a checkout: never in `.git`, never outside it, and never through a link."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from parley_daemon.system.disk.folder_trees import entries_below
from parley_daemon.system.disk.ownership import Attributes
from parley_daemon.workspaces.patches.patch import Content, Edit

# As macOS and Windows' file systems take it, too.
_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.I | re.S)
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class FileUpdate(Struct, frozen=True):
    """One change to a file of the checkout. None stands for no file. It is stored under these field names."""

    path: bytes
    before: Content | None
    after: Content | None
    moved_from: bytes | None = None
    keeps_data: bool = False
    """Whether the file is only moved, or given another mode. Both sides then have no `data`."""
    attributes: Attributes | None = None
    """Those of the user's file, which its successor gets too."""

    @property
    def name(self) -> str:
        return os.fsdecode(self.path)

    @property
    def old_name(self) -> str:
        return os.fsdecode(self.moved_from or self.path)

    def taken_back(self) -> Edit:
        """Return the edit that undoes this change."""
        return Edit(self.path, self.moved_from or self.path, self.after, self.before, self.keeps_data, self.attributes)


def names_of(steps: Iterable[FileUpdate]) -> set[str]:
    """Return each path that those changes write or remove."""
    return {name for step in steps for name in (step.old_name, step.name)}


def is_forbidden(path: str) -> bool:
    """Return whether a path is git's own, or is not a plain path inside the checkout."""
    parts = _IGNORED_BY_MACOS.sub("", path).split("/")
    return any(part in ("", ".", "..") or _GIT_FOLDER.fullmatch(part) for part in parts)


def obstacle(root: Path, path: str) -> str | None:
    """Return the link or file that stands where the path needs a folder, if any."""
    end = 0
    while (end := path.find("/", end + 1)) > 0:
        try:
            if not stat.S_ISDIR(os.lstat(f"{root}/{path[:end]}").st_mode):
                return path[:end]
        except FileNotFoundError:
            break
    return None


def mode_of(root: Path, path: str) -> int | None:
    """Return the mode of the file or link at `path`, or None for nothing, a folder, and what lies behind a link."""
    if obstacle(root, path) or not os.path.lexists(root / path):
        return None
    mode = (root / path).lstat().st_mode
    return mode if stat.S_ISLNK(mode) or stat.S_ISREG(mode) else None


def read(root: Path, path: str) -> Content | None:
    """Return the file or link at `path`, or None where `mode_of` finds none."""
    if (mode := mode_of(root, path)) is None:
        return None
    if stat.S_ISLNK(mode):
        return Content(stat.S_IFLNK, os.fsencode((root / path).readlink()))
    return Content(mode, (root / path).read_bytes())


def blocked_paths(root: Path, steps: Sequence[FileUpdate]) -> list[str]:
    """Return the paths that cannot be written, because of a link or file on the way, or a folder in their place."""
    removed = {step.old_name for step in steps if step.after is None or step.moved_from}

    def is_blocked(name: str) -> bool:
        if in_the_way := obstacle(root, name):
            return in_the_way not in removed
        path = root / name
        if path.is_symlink() or path.is_file() or not path.exists():
            return False
        inside = [Path(entry) for entry in entries_below(path) if not entry.is_dir(follow_symlinks=False)]
        return not path.is_dir() or any(str(each.relative_to(root)) not in removed for each in inside)

    return [step.name for step in steps if step.after and is_blocked(step.name)]


def real_folders(root: Path, folders: Iterable[str]) -> set[str]:
    """Return those of `folders` that exist, with no link on the way to them."""
    real: set[str] = set()
    for folder in sorted(folders):
        # Looking at every parent of every folder would take minutes in a deep tree.
        if folder.rpartition("/")[0] in real or not obstacle(root, folder):
            with contextlib.suppress(OSError):
                if stat.S_ISDIR((root / folder).lstat().st_mode):
                    real.add(folder)
    return real


def parents_of(paths: Iterable[str]) -> set[str]:
    """Return every folder on the way from the root to one of those paths."""
    parents: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in parents:
            parents.add(path)
    return parents


def remove_if_empty(root: Path, folders: Iterable[bytes]) -> None:
    """Remove each of `folders` that is empty once those below it have gone. One that lies behind a link stays."""
    for folder in sorted(real_folders(root, map(os.fsdecode, folders)), reverse=True):
        with contextlib.suppress(OSError):
            (root / folder).rmdir()
