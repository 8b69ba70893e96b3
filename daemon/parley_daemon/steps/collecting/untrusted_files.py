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
                data = file.read(self._bytes_left + 1) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else b""
        except OSError:
            return b""
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise TooMuchToRead(f"The tests' reports come to more than {_MOST_BYTES // MIB} MiB.")
        return data

    def read_all(self, pattern: str) -> Iterator[tuple[str, bytes]]:
        """Yield the path and the contents of each file that matches the pattern and is not empty."""
        paths = sorted(itertools.islice(self.path.glob(pattern), _MOST_FILES + 1))
        if len(paths) > _MOST_FILES:
            raise TooMuchToRead(f"The tests' reports are in more than {_MOST_FILES:,} files.")
        for name in (str(path.relative_to(self.path)) for path in paths):
            if data := self.read(name):
                yield name, data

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
