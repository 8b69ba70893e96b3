"""Cuts a stream of bytes into messages, wherever the reads happened to split it."""

from collections.abc import Iterator

from parley_protocol.errors import ParleyError
from parley_protocol.limits import LIMITS

Frame = bytes | ParleyError
"""A message, or the error that stands in for one which could not be taken."""


def oversized(limit: int) -> ParleyError:
    return ParleyError.invalid_request(f"the message is larger than {limit:,} bytes", limit="message_bytes")


class LineFramer:
    """One message per line. An oversized line is reported at once, then dropped as it arrives."""

    def __init__(self, limit: int = LIMITS.message_bytes) -> None:
        self._limit = limit
        self._start = bytearray()
        self._dropping = False

    def feed(self, data: bytes) -> Iterator[Frame]:
        *ends, rest = data.split(b"\n")
        for line in ends:
            if self._start:
                line = b"".join((self._start, line))
                self._start = bytearray()
            if self._dropping:
                self._dropping = False
            elif len(line) > self._limit:
                yield oversized(self._limit)
            elif line and not line.isspace():
                yield line
        if rest and not self._dropping:
            self._start += rest
            if len(self._start) > self._limit:
                self._start, self._dropping = bytearray(), True
                yield oversized(self._limit)

    def close(self) -> Iterator[Frame]:
        """The last message, if the stream ended without a newline."""
        return self.feed(b"\n")

    @staticmethod
    def frame(message: bytes) -> bytes:
        return message + b"\n"
