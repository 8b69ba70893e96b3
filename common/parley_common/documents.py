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
    """For a log, say, in which a stray byte is taken for Latin-1. None if it is not text at all."""
    try:
        return read_text(data, "")
    except ParleyError:
        if b"\0" in data and not _is_log_with_holes(data):
            return None
    strays = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
    return data.decode("utf-8-sig", "surrogateescape").translate(strays | {0: None}).replace("\r\n", "\n")


def _is_log_with_holes(data: bytes) -> bool:
    """A crash leaves a few runs of NULs in a log. A binary file has many, and some near its start."""
    is_few = len(re.findall(b"\0+", data[:1_000_000])) <= min(len(data), 1_000_000) // 1000
    return is_few and not re.search(rb"[\0-\x06\x0e-\x1a]", data[:500]) and not data.startswith(b"%PDF")


def read_toml(data: bytes, source: str) -> dict[str, Any]:
    """TOML 1.1, which codex reads and the standard library does not."""
    import tomli

    try:
        return tomli.loads(read_text(data, source))
    except (ValueError, RecursionError) as error:
        raise unreadable(source, str(error)) from None


def read_json(data: bytes, source: str, *, make_object: Callable[[list[tuple[str, Any]]], Any] | None = None) -> Any:
    """Comments and trailing commas are allowed."""
    text = plain_json(read_text(data, source))
    try:
        return json.loads(text, object_pairs_hook=make_object)
    except (ValueError, RecursionError) as error:
        raise unreadable(source, str(error)) from None


def blank_comments(text: str) -> str:
    return _COMMENT.sub(_blank, text)


def plain_json(text: str) -> str:
    """With spaces for its comments and trailing commas."""
    return _TRAILING_COMMA.sub(_blank, blank_comments(text))


def unreadable(source: str, cause: str, cure: str = "Correct the file; no restart is needed.") -> ParleyError:
    return ParleyError.failure(Code.CONFIGURATION, f"{source}: {cause}.", cure)


def _blank(match: re.Match[str]) -> str:
    """Spaces take the place of what is dropped, so that line and column numbers stay true."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])
