"""Takes a child's output through a pipe, where a file could fill the disk or be lost to a full one."""

import asyncio
import contextlib
import os
from collections.abc import Callable


class ExcerptPipe:
    """A pipe that keeps the first and the last `end_bytes` of what is written to the descriptor `writer`."""

    def __init__(self, end_bytes: int, on_data: Callable[[bytes], None] | None = None) -> None:
        """`on_data` is given all that is written."""
        self._on_data = on_data
        self._reader, self.writer = os.pipe()
        self._end_bytes = end_bytes
        self._start = b""
        self._end = b""
        self._size = 0
        os.set_blocking(self._reader, False)
        asyncio.get_running_loop().add_reader(self._reader, self._read)

    def text(self) -> str:
        """Return what has been written so far, with a note in place of the middle if that was left out."""
        self._read()
        left_out = self._size - len(self._start) - len(self._end)
        gap = f"\n[{left_out:,} bytes are left out]\n".encode() if left_out else b""
        return (self._start + gap + self._end).decode(errors="replace")

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._reader)
        os.close(self._reader)
        os.close(self.writer)

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            data = os.read(self._reader, 2**20)
            if self._on_data:
                self._on_data(data)
            self._size += len(data)
            room = self._end_bytes - len(self._start)
            self._start += data[:room]
            self._end = (self._end + data[room:])[-self._end_bytes :]
