"""Cuts a stream of bytes into messages, wherever the reads happened to split it."""

import re
from collections.abc import Iterator

from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

_HEADER_START = b"content-"
_MOST_HEADER_BYTES = 1024
_BLANK_LINE = re.compile(rb"\S *\r?\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"^content-length: *([0-9]{1,18}) *\r?$", re.I | re.M)

Message = bytes | bytearray

Frame = Message | ParleyError
"""A message, or the error that stands in for one which could not be taken."""


def oversized(limit: int) -> ParleyError:
    """Return the error for a message of more than `limit` bytes."""
    return ParleyError.invalid_request(f"the message is larger than {limit:,} bytes", limit="message_bytes")


class LineFramer:
    """One message per line. An oversized line is reported at once, then dropped as it arrives."""

    def __init__(self, limit: int = LIMITS.message_bytes) -> None:
        self._limit = limit
        self._start = bytearray()
        self._dropping = False

    def feed(self, data: Message) -> Iterator[Frame]:
        """Take the next bytes, and yield each message that they complete."""
        *ends, rest = data.split(b"\n")
        line: Message
        for line in ends:
            if self._start:  # the buffer itself is handed over, since copying a large one takes as long as parsing it
                self._start += line
                line = self._start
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
                self._start = bytearray()
                self._dropping = True
                yield oversized(self._limit)

    def close(self) -> Iterator[Frame]:
        """Yield the last message, if the stream ended without a newline."""
        return self.feed(b"\n")

    @staticmethod
    def frame(message: Message) -> bytes:
        return bytes(message) + b"\n"


class HeaderFramer:
    """`Content-Length: N`, a blank line and N bytes, as in the Language Server Protocol."""

    def __init__(self, limit: int = LIMITS.message_bytes) -> None:
        self.is_lost = False
        """After a bad header, nothing says where the next message begins."""
        self._limit = limit
        self._buffer = bytearray()
        self._length: int | None = None
        self._to_drop = 0

    def feed(self, data: bytes) -> Iterator[Frame]:
        """Take the next bytes, and yield each message that they complete."""
        self._buffer += b"" if self.is_lost else data
        while not self.is_lost:
            dropped = min(self._to_drop, len(self._buffer))
            del self._buffer[:dropped]
            self._to_drop -= dropped
            if self._length is None:
                head = bytes(self._buffer[:_MOST_HEADER_BYTES])
                end = blank.end() if (blank := _BLANK_LINE.search(head)) else 0
                if not end and len(head) < _MOST_HEADER_BYTES:
                    return
                lengths = _CONTENT_LENGTH.findall(head[:end].lstrip())
                del self._buffer[:end]
                if len(lengths) != 1:
                    self.is_lost = True
                    yield ParleyError(Code.PARSE_ERROR, "Parse error: expected one Content-Length header.")
                elif (length := int(lengths[0])) > self._limit:
                    self._to_drop = length
                    yield oversized(self._limit)
                else:
                    self._length = length
            elif len(self._buffer) < self._length:
                return
            else:
                message = bytes(self._buffer[: self._length])
                del self._buffer[: self._length]
                self._length = None
                yield message

    def close(self) -> Iterator[Frame]:
        """Yield an error if the stream ended in the middle of a message."""
        if not self.is_lost and (self._length is not None or self._buffer.strip()):
            yield ParleyError(Code.PARSE_ERROR, "Parse error: the input ended in the middle of a message.")

    @staticmethod
    def frame(message: bytes) -> bytes:
        return b"Content-Length: %d\r\n\r\n%b" % (len(message), message)


class AnyFramer:
    """Reads lines or `Content-Length` frames, whichever the first bytes show, and frames replies the same way."""

    def __init__(self, limit: int = LIMITS.message_bytes) -> None:
        self._limit = limit
        self._framer: LineFramer | HeaderFramer = LineFramer(limit)
        self._opening: bytes | None = b""

    @property
    def is_lost(self) -> bool:
        return isinstance(self._framer, HeaderFramer) and self._framer.is_lost

    def feed(self, data: bytes) -> Iterator[Frame]:
        if self._opening is not None:
            data = self._opening + data
            self._opening = None
            start = data[: len(_HEADER_START)].lower()
            if start == _HEADER_START:
                self._framer = HeaderFramer(self._limit)
            elif _HEADER_START.startswith(start):
                data, self._opening = b"", data
        return self._framer.feed(data)

    def close(self) -> Iterator[Frame]:
        yield from self._framer.feed(self._opening or b"")
        yield from self._framer.close()

    def frame(self, message: bytes) -> bytes:
        return self._framer.frame(message)
