"""Gives a copy the bytecode that Python and pytest have cached in the checkout. Compiling it again can double a run.

Python believes a cached file if it names the size of its source and its time in whole seconds, so a quick edit can
leave it stale. A copy gets only a file that was written after its source, and whose source is the same in the copy.
"""

import contextlib
import os
import stat
import struct
from collections.abc import Iterable
from pathlib import Path

# PEP 552: a magic number, flags, and then either the source's time and size, or its hash.
_HEADER = struct.Struct("<4sI8s")
_BY_TIME = 0
_BY_CHECKED_HASH = 3


def provide_bytecode(files: Iterable[str], checkout: Path, copy: Path) -> None:
    """Copy the bytecode of the checkout's files into a copy that has just been reset. Nothing may be running there."""
    for folder in {name.rpartition("/")[0] for name in files if name.endswith(".py")}:
        with contextlib.suppress(OSError):
            _provide_folder(checkout / folder, copy / folder)


def _provide_folder(original: Path, copy: Path) -> None:
    cache = original / "__pycache__"
    cached = list(cache.glob("*.pyc"))
    if not cached or cache.resolve() != cache or copy.resolve() != copy:  # a link may lead out of the repository
        return
    (copy / "__pycache__").mkdir()  # this fails where the tree has a link of that name
    for path in cached:
        source = f"{path.name.partition('.')[0]}.py"
        with contextlib.suppress(OSError, struct.error):
            if data := _for_copy(path, original / source, copy / source):
                (copy / "__pycache__" / path.name).write_bytes(data)


def _for_copy(cached: Path, source: Path, copied_source: Path) -> bytes | None:
    """Return a cached file as it would be for the copy's source, or None if it may be of other code."""
    statuses = cached_status, source_status, copied_status = cached.lstat(), source.lstat(), copied_source.lstat()
    if not all(stat.S_ISREG(each.st_mode) for each in statuses) or source_status.st_size != copied_status.st_size:
        return None
    data = cached.read_bytes()
    is_same_source = source.read_bytes() == copied_source.read_bytes()
    if not is_same_source or cached_status.st_mtime_ns <= source.lstat().st_ctime_ns:  # it may be edited meanwhile
        return None
    magic, flags, stamp = _HEADER.unpack_from(data)
    if flags == _BY_TIME and stamp == _stamp(source_status):
        return _HEADER.pack(magic, flags, _stamp(copied_status)) + data[_HEADER.size :]
    return data if flags == _BY_CHECKED_HASH else None


def _stamp(source: os.stat_result) -> bytes:
    return struct.pack("<II", int(source.st_mtime) % 2**32, source.st_size % 2**32)
