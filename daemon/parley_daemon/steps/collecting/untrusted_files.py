"""Reads files that untrusted code has written, and may still be writing."""

import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from parley_protocol.limits import MIB

_MOST_BYTES = 128 * MIB
_MOST_FILES = 20_000


class TooMuchToRead(Exception):
    """The files are too many, or too large together."""


class UntrustedFolder:
    """A folder in which no link is followed, no pipe is waited for, and only so much is read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._bytes_left = _MOST_BYTES

    def read(self, name: str) -> bytes:
        """Return the contents of the file at that path from the folder, or nothing if it is no regular file."""
        try:
            with open(name, "rb", opener=self._open) as file:
                status = os.fstat(file.fileno())
                size = min(status.st_size, max(self._bytes_left, 0) + 1)
                data = file.read(size) if stat.S_ISREG(status.st_mode) else b""
        except OSError:
            return b""
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise TooMuchToRead(f"The tests' reports come to more than {_MOST_BYTES // MIB} MiB.")
        return data

    def read_all(self, pattern: str) -> Iterator[tuple[str, bytes]]:
        """Yield the path and the contents of each file that matches the pattern and is not empty."""
        for name in self.names(pattern):
            if data := self.read(name):
                yield name, data

    def names(self, pattern: str) -> list[str]:
        """Return the paths that match the pattern, in order, but for folders."""
        try:
            paths = list(itertools.islice(self.path.glob(pattern), _MOST_FILES + 1))
            names = sorted(str(path.relative_to(self.path)) for path in paths if not path.is_dir())
        except (OSError, RecursionError):
            raise TooMuchToRead("The folders of the tests' reports are too deep, or cannot be read.") from None
        if len(paths) > _MOST_FILES:
            raise TooMuchToRead(f"The tests' reports are in more than {_MOST_FILES:,} files.")
        return names

    def stamp(self, name: str) -> tuple[int, int] | None:
        """Return a file's size and time, which change when it is written."""
        try:
            status = (self.path / name).lstat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    def _open(self, name: str, _flags: int) -> int:
        """Open a path one part at a time, since any part may have been replaced by a link."""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        descriptor = os.open(self.path, flags | os.O_DIRECTORY)
        for part in name.split("/"):
            parent = descriptor
            try:
                descriptor = os.open("" if part == ".." else part, flags, dir_fd=parent)
            finally:
                os.close(parent)
        return descriptor
