"""Reads text, TOML and JSON as people save them. Every failure names the file, the place and the cause."""

import codecs
import json
import re
from collections.abc import Callable
from typing import Any

from parley_protocol.errors import Code, ParleyError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Each pattern takes strings whole, closed or not, so that it never looks inside one and never starts over.
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.S)


def read_text(data: bytes, source: str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, and turn CRLF into LF. Anything else is an error that names `source`."""
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and len(data) > 3 and len(data) % 2 == 0:  # UTF-16 without its mark, starting in ASCII
        zeros = "".join("x" if byte else "0" for byte in data[:4])
        encoding = {"x0x0": "utf-16-le", "0x0x": "utf-16-be"}.get(zeros, encoding)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise unreadable(source, f"line {line} is not valid {error.encoding.upper()}", "Save it as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise unreadable(source, f"line {line} has a NUL byte, so this is not text", "Save it as UTF-8 text.")
    return text.replace("\r\n", "\n")


def read_any_text(data: bytes) -> str | None:
    """Decode text that may be damaged, such as a log, or return None if it is not text at all.

    A byte that is not UTF-8 is taken for Latin-1.
    """
    try:
        return read_text(data, "")
    except ParleyError:
        if b"\0" in data and not _is_log_with_holes(data):
            return None
    strays = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
    return data.decode("utf-8-sig", "surrogateescape").translate(strays | {0: None}).replace("\r\n", "\n")


def _is_log_with_holes(data: bytes) -> bool:
    """Return whether data with NUL bytes is still text.

    A crash leaves a few runs of NULs in a log. A binary file has many, and some near its start.
    """
    is_few = len(re.findall(b"\0+", data[:1_000_000])) <= min(len(data), 1_000_000) // 1000
    return is_few and not re.search(rb"[\0-\x06\x0e-\x1a]", data[:500]) and not data.startswith(b"%PDF")


def read_toml(data: bytes, source: str) -> dict[str, Any]:
    """Parse TOML 1.1, which codex reads and the standard library does not."""
    import tomli

    try:
        return tomli.loads(read_text(data, source))
    except (ValueError, RecursionError) as error:
        raise unreadable(source, str(error)) from None


def read_json(data: bytes, source: str, *, make_object: Callable[[list[tuple[str, Any]]], Any] | None = None) -> Any:
    """Parse JSON that may have comments and trailing commas."""
    text = plain_json(read_text(data, source))
    try:
        return json.loads(text, object_pairs_hook=make_object)
    except (ValueError, RecursionError) as error:
        raise unreadable(source, str(error)) from None


def blank_comments(text: str) -> str:
    """Return JSON text with spaces in place of its comments."""
    return _COMMENT.sub(_blank, text)


def plain_json(text: str) -> str:
    """Return JSON text with spaces in place of its comments and trailing commas."""
    return _TRAILING_COMMA.sub(_blank, blank_comments(text))


def unreadable(source: str, cause: str, suggestion: str = "Correct the file; no restart is needed.") -> ParleyError:
    """Return the configuration error for a file that cannot be used."""
    return ParleyError.failure(Code.CONFIGURATION, f"{source}: {cause}.", suggestion)


def _blank(match: re.Match[str]) -> str:
    """Return a matched string as it is, and any other match as spaces, so that line and column numbers stay true."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])
