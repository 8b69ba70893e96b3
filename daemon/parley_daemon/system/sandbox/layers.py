"""Shows a folder so that it can be written without effect, and without the files in it that are secret.

An overlay does both for any tool's cache, with no list of tools. Where there can be none, the folder is rebuilt entry
by entry in a folder of Parley's. Either way a secret is absent, and not merely covered: a mount over a file is lost as
soon as an editor outside renames a new file over it.
"""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from parley_daemon.system.sandbox.policy import Mount

_OPAQUE = "user.overlay.opaque"
_MOST_ENTRIES = 500  # each costs a mount


def disposable(folder: Path, absent: Collection[Path], layers: Path, *, has_overlays: bool) -> list[Mount]:
    """Return the mounts that show `folder` without the `absent` paths. What is written goes to `layers`.

    Without overlays, only new files can be written, and only in the folders that lead to an absent path.
    """
    mount_points = _mount_points() if has_overlays else []

    def show(path: Path) -> Iterator[Mount]:
        inside = [each for each in absent if each.is_relative_to(path)]
        # The kernel refuses an overlay on a folder that has a mount below it.
        has_mounts = any(each != path and each.is_relative_to(path) for each in mount_points)
        if has_overlays and not has_mounts:
            relative = tuple(each.relative_to(path) for each in inside)
            yield Mount(path, path, "overlay", upper=layer_for(path, layers), absent=relative)
        elif inside or (has_mounts and len(_entries(path)) <= _MOST_ENTRIES):
            yield from rebuild(path)
        else:
            yield Mount(path, path, "read")

    def rebuild(path: Path) -> Iterator[Mount]:
        entries = [each for each in _entries(path) if each not in absent]
        links = {each.name: each.readlink() for each in entries if each.is_symlink()}
        yield Mount(layer_for(path, layers), path, "own", links=links)
        for entry in (each for each in entries if each.name not in links):
            if entry.is_dir():
                yield from show(entry)
            elif entry.is_file():
                yield Mount(entry, entry, "read")

    return list(show(folder))


def layer_for(path: Path, layers: Path) -> Path:
    """Return the folder in `layers` that takes what is written at `path`."""
    return layers / hashlib.sha256(bytes(path)).hexdigest()[:12]


def beside(upper: Path, purpose: str) -> Path:
    """Return the path of a helper folder of an overlay, which must be on the same file system as `upper`."""
    return upper.with_name(f"{upper.name}.{purpose}")


def prepare(mounts: Sequence[Mount]) -> None:
    """Make the own folders of the mounts. One that an earlier command has used is kept as that left it."""
    for mount in mounts:
        if mount.own_folder is None:
            continue
        if not mount.own_folder.exists():
            _make_own_folder(mount, mount.own_folder)
        if mount.upper:
            beside(mount.upper, "work").mkdir(exist_ok=True)
            beside(mount.upper, "merged").mkdir(exist_ok=True)


def remove_planted_links(mounts: Sequence[Mount], targets: Collection[Path]) -> None:
    """Remove any link on the way to a mount point that an earlier command has left in one of Parley's own folders.

    bubblewrap would follow it while it still sees the whole disk, and make the mount point there.
    """
    by_target = {mount.target: mount for mount in mounts}
    for target in targets:
        around = next((by_target[parent] for parent in target.parents if parent in by_target), None)
        if around is None or (path := around.own_folder) is None:
            continue
        for name in target.relative_to(around.target).parts:
            path = path / name
            if path.is_symlink():
                path.unlink()
                if around.upper:  # or what lies below it would show, which may be a secret
                    _make_whiteout(path)


def show_lower_layer_again(folder: Path) -> None:
    """Undo the mark that an overlay puts on a folder of its upper layer that was removed and made again."""
    if hasattr(os, "removexattr"):
        with contextlib.suppress(OSError):
            os.removexattr(folder, _OPAQUE, follow_symlinks=False)


def _make_own_folder(mount: Mount, folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True)
    for name, target in mount.links.items():
        (folder / name).symlink_to(target)
    for path in mount.absent:
        is_in_another = any(parent in mount.absent for parent in path.parents)
        if not is_in_another and (mount.source / path).parent.is_dir():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            _make_whiteout(folder / path)


def _make_whiteout(path: Path) -> None:
    """Mark, in an upper layer, that the lower one's path is absent. Unlike other devices, this needs no root."""
    os.mknod(path, stat.S_IFCHR, 0)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _mount_points() -> list[Path]:
    lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    unescaped = (re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), line.split()[4]) for line in lines)
    return [Path(os.fsdecode(path)) for path in unescaped]
