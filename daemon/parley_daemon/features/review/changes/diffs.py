"""Reads and makes the unified diff of one file, and cuts a long one into pieces."""

import codecs
import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple

from parley_common.documents import read_text
from parley_daemon.workspaces.patches.given import HUNK
from parley_protocol.errors import ParleyError

CONTEXT_LINES = 5

_ROOM_FOR_HUNK_HEADER = 60


class Line(NamedTuple):
    """A line of a hunk, with its numbers in the old and the new file.

    On a side where it is absent, it has the number of the line that follows it.
    """

    sign: str
    text: str
    old: int
    new: int


def header_of(patch: str) -> str:
    return patch.partition("\n@@ ")[0]


def is_binary(patch: str) -> bool:
    return "\n@@ " not in patch and ("\nBinary files " in patch or "\nGIT binary patch" in patch)


def file_of(patch: str) -> str:
    """Return the path of the file that a patch changes. For a renamed file that is its new path."""
    header = header_of(patch).replace("\r\n", "\n")
    if renamed := re.search(r"^(?:rename|copy) to (.*)$", header, re.M):
        return _unquote(renamed[1])
    names = [_unquote(name) for name in re.findall(r"^(?:---|\+\+\+) ([^\t\r\n]*)", header, re.M)]
    if names := [name for name in names if name != "/dev/null"]:
        return names[-1].partition("/")[2]
    both = header.partition("\n")[0].removeprefix("diff --git ")  # "a/NAME b/NAME"
    return _unquote(both[len(both) // 2 + 1 :]).partition("/")[2]


def lines_of(patch: str) -> Iterator[Line]:
    """Yield the lines of a patch's hunks."""
    old = new = old_left = new_left = 0
    for line in patch.split("\n"):
        if hunk := HUNK.match(line):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            old += not old_left  # a side with no lines names the line before
            new += not new_left
        elif (old_left > 0 or new_left > 0) and not line.startswith("\\"):
            sign = line[:1] if line.startswith(("+", "-")) else " "
            yield Line(sign, line[1:], old, new)
            old += sign != "+"
            old_left -= sign != "+"
            new += sign != "-"
            new_left -= sign != "-"


def diff_of(file: str, old: str | None, new: str | None) -> str:
    """Return the patch that turns `old` into `new`, or "" if they are the same. None stands for no file."""
    if old == new:
        return ""
    names = ("/dev/null" if old is None else f"a/{file}", "/dev/null" if new is None else f"b/{file}")
    sides = [text.removesuffix("\n").split("\n") if text else [] for text in (old, new)]
    lines = difflib.unified_diff(sides[0], sides[1], names[0], names[1], lineterm="", n=CONTEXT_LINES)
    return "\n".join((f"diff --git a/{file} b/{file}", *(["new file"] if old is None else ()), *lines, ""))


def in_pieces(patch: str, most: int) -> list[str] | None:
    """Split a patch, between hunks or lines, into patches of at most `most` characters.

    Return None if a single line is too long for that.
    """
    if len(patch) <= most:
        return [patch]
    header = header_of(patch) + "\n"
    room = most - len(header)
    pieces: list[list[list[Line]]] = [[]]
    size = 0
    previous = None
    for line in lines_of(patch):
        cost = len(line.text) + 2
        if cost + _ROOM_FOR_HUNK_HEADER > room:
            return None
        if size + cost + _ROOM_FOR_HUNK_HEADER > room:
            pieces.append([])
            size = 0
        if not pieces[-1] or previous is None or line.new > previous.new + 1:
            pieces[-1].append([])
            size += _ROOM_FOR_HUNK_HEADER
        pieces[-1][-1].append(line)
        size += cost
        previous = line
    return [header + "".join(map(_hunk, hunks)) for hunks in pieces] if previous else None


def as_text(data: bytes) -> str | None:
    """Decode a file's contents, or return None if they are binary."""
    try:
        return read_text(data, "")
    except ParleyError:
        return None if b"\0" in data else data.decode(errors="replace")


def _hunk(lines: list[Line]) -> str:
    old_count = sum(line.sign != "+" for line in lines)
    new_count = sum(line.sign != "-" for line in lines)
    old = f"-{lines[0].old - (not old_count)},{old_count}"
    new = f"+{lines[0].new - (not new_count)},{new_count}"
    return f"@@ {old} {new} @@\n" + "".join(f"{line.sign}{line.text}\n" for line in lines)


def _unquote(name: str) -> str:
    """Decode a file name that git has quoted, which it does as C does."""
    if not name.startswith('"'):
        return name
    escaped = name[1:].removesuffix('"').encode(errors="surrogateescape")
    return codecs.decode(escaped, "unicode_escape", "replace").encode("latin-1", "replace").decode(errors="replace")
