"""Changes one value in JSON text, and leaves every other byte, comments included, where it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from parley_common.documents import blank_comments, plain_json

KeyPath = Sequence[str | int]

_SPACE = re.compile(r"[\s,:]*")
_LINE_COMMENT = re.compile(r"[ \t]*(,?)[ \t]*//.*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def put(text: str, path: KeyPath, value: Any) -> str:
    """Return `text` with the value at `path` set.

    Missing objects and lists on the way are made. An index one past the end of a list appends.
    """
    plain = plain_json(text)
    opening = _skip_separators(plain, 0)
    for depth, key in enumerate(path):
        members = _members(plain, opening)
        member = next((each for each in reversed(members) if each.key == key), None)
        if member is None:
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value} if isinstance(inner, str) else [value]
            return _insert(text, opening, members, key, value)
        opening = member.value_start
    return text[:opening] + _dumps(value, _indentation(text, opening)) + text[_DECODER.raw_decode(plain, opening)[1] :]


def remove(text: str, path: KeyPath) -> str:
    """Return `text` without the member at `path` and its comma."""
    plain = plain_json(text)
    bare = blank_comments(text)
    opening = _skip_separators(plain, 0)
    for key in path:
        members = _members(plain, opening)
        place = max(number for number, each in enumerate(members) if each.key == key)
        opening = members[place].value_start
    _, start, _, end = members[place]
    # The line break before it may end a comment, and then goes only if another follows.
    if len(text[:start].rstrip()) == len(bare[:start].rstrip()) or text.startswith(("\n", ",\n"), end):
        start = len(text[:start].rstrip())
    if bare[end:].lstrip().startswith(","):
        comma = bare.index(",", end)
        return text[:start] + text[end:comma] + text[comma + 1 :]
    comma = bare.index(",", members[place - 1].end) if place else start
    return text[:comma] + text[comma + 1 : start] + text[end:]


def _members(plain: str, opening: int) -> list[_Member]:
    """Return where each member stands in the object or list whose bracket is at `opening`."""
    members: list[_Member] = []
    start = _skip_separators(plain, opening + 1)
    while plain[start] not in "]}":
        key, end = _DECODER.raw_decode(plain, start) if plain[opening] == "{" else (len(members), start)
        value_start = _skip_separators(plain, end)
        members.append(_Member(key, start, value_start, _DECODER.raw_decode(plain, value_start)[1]))
        start = _skip_separators(plain, members[-1].end)
    return members


def _insert(text: str, opening: int, members: list[_Member], key: str | int, value: Any) -> str:
    """Return `text` with a new last member in the object or list at `opening`, indented like its neighbours."""
    outer = _indentation(text, opening)
    indentation = (members and _indentation(text, members[-1].start)) or f"{outer}  "
    entry = f"\n{indentation}{f'{json.dumps(key)}: ' if isinstance(key, str) else ''}{_dumps(value, indentation)}"
    if not members:
        return f"{text[: opening + 1]}{entry}\n{outer}{text[opening + 1 :]}"
    end = members[-1].end
    if comment := _LINE_COMMENT.match(text, end):  # it is about the member on its line
        return f"{text[:end]}{'' if comment[1] else ','}{comment[0]}{entry}{comment[1]}{text[comment.end() :]}"
    return f"{text[:end]},{entry}{text[end:]}"


def _skip_separators(plain: str, position: int) -> int:
    return match.end() if (match := _SPACE.match(plain, position)) else position


def _indentation(text: str, position: int) -> str:
    """Return the white space at the start of the line that `position` is in."""
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _dumps(value: Any, indentation: str) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", f"\n{indentation}")
