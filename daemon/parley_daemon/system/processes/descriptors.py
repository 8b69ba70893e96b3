"""A few file descriptors kept in reserve, so that the daemon can end a job even when clients have taken all others."""

import contextlib
import errno
import os
from collections.abc import Iterator

_RESERVED = 8

_reserve: list[int] = []


def is_exhaustion(error: BaseException) -> bool:
    """Return whether an error says that there are no file descriptors left."""
    return isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE)


def fill_the_reserve() -> None:
    """Open as many of the reserved descriptors as are missing and can be had."""
    with contextlib.suppress(OSError):
        while len(_reserve) < _RESERVED:
            _reserve.append(os.open(os.devnull, os.O_RDONLY))


@contextlib.contextmanager
def using_the_reserve() -> Iterator[None]:
    """Free the reserved descriptors for the block. It must not await, or a waiting client would get them."""
    while _reserve:
        os.close(_reserve.pop())
    try:
        yield
    finally:
        fill_the_reserve()
