"""The ignored files that copies get, packages and build output, fixed at the moment of the snapshot.

The user goes on building while an agent works, and their newer objects would make a check skip the agent's sources. So
these files are copied once, before the sources are read. What is too large for that is shared with the checkout, and
watched: a check during which it has changed does not count.
"""

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from parley_daemon.system.disk.files import identity_of
from parley_daemon.system.disk.folder_trees import entries_below, make_folders
from parley_daemon.system.disk.ownership import is_own_folder
from parley_daemon.workspaces.checkout import Checkout
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

# The most files and bytes of a folder that is copied. Packages seldom change, so sharing them costs little.
_SMALL_BUILD_OUTPUT = 20_000, 256 * MIB
_SMALL_PACKAGES = 300, 16 * MIB
_MOST_SHARED = 64  # each is a mount


class Frozen(Struct, frozen=True):
    """The ignored paths of one snapshot. `folder` has the `copied` ones, each at its path from the root."""

    checkout: Checkout
    folder: Path
    copied: list[str]
    shared: dict[str, tuple[int, int] | None]
    """The large folders, each with the identity that it had."""
    time_ns: int

    def source_of(self, path: str) -> Path:
        return (self.checkout.root if path in self.shared else self.folder) / path

    def problem_with(self, path: str) -> str | None:
        """Return why a shared folder is no longer as it was, if so. For build output, this reads the whole folder."""
        folder = self.checkout.root / path
        if identity_of(folder) != self.shared[path] or (folder.is_dir() and not any(folder.iterdir())):
            return f"{path} was removed from your checkout during the job."
        if path not in self.checkout.ignored.packages and any(each >= self.time_ns for each in _change_times(folder)):
            return f"Your own build has changed {path} during the job, and it is too large to have been copied."
        return None


def freeze(checkout: Checkout, folder: Path) -> Frozen:
    """Copy the checkout's ignored packages and build output into `folder`, but for the large ones."""
    frozen = Frozen(checkout, folder, [], {}, time.time_ns())
    packages = set(checkout.ignored.packages)
    for path in checkout.ignored.provided:
        source = checkout.root / path
        is_large = _is_larger_than(source, *(_SMALL_PACKAGES if path in packages else _SMALL_BUILD_OUTPUT))
        # In a sandbox not even root can write to another user's files, while a copy of them is its own.
        if is_large and len(frozen.shared) < _MOST_SHARED and is_own_folder(source):
            frozen.shared[path] = identity_of(source)
        elif os.path.lexists(source):
            make_folders((folder / path).parent)
            for name in names_in(source):
                copy_entry(source / name, folder / path / name)
            frozen.copied.append(path)
    return frozen


def names_in(path: Path) -> Iterator[str]:
    """Yield "" for the path itself, and then the path from there of all that is below it, a folder before its files."""
    yield ""
    if path.is_dir() and not path.is_symlink():
        start = len(str(path)) + 1
        yield from (entry.path[start:] for entry in entries_below(path))


def copy_entry(source: Path, target: Path) -> None:
    """Copy a file or a link with its mode and times, or make an empty folder. What has just vanished is passed over."""
    try:
        mode = source.lstat().st_mode
        if stat.S_ISDIR(mode):
            target.mkdir()
            target.chmod(mode | stat.S_IRWXU)
        elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            shutil.copy2(source, target, follow_symlinks=False)
    except FileNotFoundError:
        return
    except PermissionError as error:
        message = f"{source} could not be copied into the workspace: {error.strerror}."
        raise ParleyError.failure(Code.STORAGE, message, "Make it readable, or remove it.") from None


def _is_larger_than(path: Path, most_files: int, most_bytes: int) -> bool:
    if path.is_symlink() or not path.is_dir():
        return False
    size = 0
    for count, entry in enumerate(entries_below(path)):
        with contextlib.suppress(OSError):
            size += entry.stat(follow_symlinks=False).st_size
        if count >= most_files or size > most_bytes:
            return True
    return False


def _change_times(folder: Path) -> Iterator[int]:
    yield folder.stat().st_ctime_ns
    for entry in entries_below(folder):
        with contextlib.suppress(OSError):
            yield entry.stat(follow_symlinks=False).st_ctime_ns
