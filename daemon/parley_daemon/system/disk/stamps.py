"""Tells which files of a folder have changed, from their metadata alone."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

MOST_FILES = 200_000


class Stamps(NamedTuple):
    """A stamp of each file, by its path from the folder. It is not `whole` if the folder has too many files."""

    by_path: dict[str, int]
    whole: bool

    def changed_since(self, earlier: "Stamps") -> set[str]:
        """Return the files that were added, changed or removed since `earlier` was taken."""
        paths = self.by_path.keys() | earlier.by_path.keys()
        if not (self.whole and earlier.whole):  # a file that only one of them has may just have been passed over
            paths = self.by_path.keys() & earlier.by_path.keys()
        return {path for path in paths if self.by_path.get(path) != earlier.by_path.get(path)}


def take_stamps(folder: Path, skipped: Collection[str]) -> Stamps:
    """Return a stamp of each file below `folder`, which may take seconds.

    It follows no link, and leaves out each `.git` and the `skipped` folders.
    """
    stamps: dict[str, int] = {}
    pending = [""]
    while pending and len(stamps) < MOST_FILES:
        prefix = pending.pop()
        with contextlib.suppress(OSError), os.scandir(folder / prefix) as entries:
            for entry in entries:
                path = prefix + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    with contextlib.suppress(OSError):
                        stamps[path] = _stamp(entry.stat(follow_symlinks=False))
                elif entry.name != ".git" and path not in skipped:
                    pending.append(f"{path}/")
    return Stamps(stamps, whole=not pending)


def changed_between(folder: Path, skipped: Collection[str], start: float, end: float) -> set[str]:
    """Return the files that were last changed within that time. Use it where there are no earlier stamps."""
    changed = set()
    for path in take_stamps(folder, skipped).by_path:
        with contextlib.suppress(OSError):
            if start <= (folder / path).lstat().st_ctime <= end:
                changed.add(path)
    return changed


def _stamp(status: os.stat_result) -> int:
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))
