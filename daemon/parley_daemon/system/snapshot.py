"""Tells which files of a folder have changed, from their metadata alone."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

MOST_FILES = 200_000


class Snapshot(NamedTuple):
    """A stamp of each file, by its path from the folder. It is not `whole` if the folder has too many files."""

    stamps: dict[str, int]
    whole: bool

    def changed_since(self, earlier: "Snapshot") -> set[str]:
        """Files that were added, changed or removed."""
        paths = self.stamps.keys() | earlier.stamps.keys()
        if not (self.whole and earlier.whole):  # a file that only one of them has may just have been passed over
            paths = self.stamps.keys() & earlier.stamps.keys()
        return {path for path in paths if self.stamps.get(path) != earlier.stamps.get(path)}


def take_snapshot(folder: Path, skipped: Collection[str]) -> Snapshot:
    """Follows no link, and leaves out each `.git` and the `skipped` folders. It may take seconds."""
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
    return Snapshot(stamps, whole=not pending)


def changed_between(folder: Path, skipped: Collection[str], start: float, end: float) -> set[str]:
    """With no earlier snapshot to compare with: the files that were last changed within that time."""
    changed = set()
    for path in take_snapshot(folder, skipped).stamps:
        with contextlib.suppress(OSError):
            if start <= (folder / path).lstat().st_ctime <= end:
                changed.add(path)
    return changed


def _stamp(status: os.stat_result) -> int:
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))
