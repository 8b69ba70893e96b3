"""Changes one value in JSON text, and leaves every other byte, comments included, where it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from parley_common.documents import blank_comments, plain_json

Path = Sequence[str | int]

_SPACE = re.compile(r"[\s,:]*")
_REMARK = re.compile(r"[ \t]*(,?)[ \t]*//.*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def put(text: str, path: Path, value: Any) -> str:
    """Makes whatever is missing on the way. An index one past the end of a list appends."""
    plain = plain_json(text)
    opening = _skip(plain, 0)
    for depth, key in enumerate(path):
        members = _members(plain, opening)
        member = next((each for each in reversed(members) if each.key == key), None)
        if member is None:
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value} if isinstance(inner, str) else [value]
            return _insert(text, opening, members, key, value)
        opening = member.value_start
    return text[:opening] + _dumps(value, _margin(text, opening)) + text[_DECODER.raw_decode(plain, opening)[1] :]


def remove(text: str, path: Path) -> str:
    plain = plain_json(text)
    bare = blank_comments(text)
    opening = _skip(plain, 0)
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
    members: list[_Member] = []
    start = _skip(plain, opening + 1)
    while plain[start] not in "]}":
        key, end = _DECODER.raw_decode(plain, start) if plain[opening] == "{" else (len(members), start)
        value_start = _skip(plain, end)
        members.append(_Member(key, start, value_start, _DECODER.raw_decode(plain, value_start)[1]))
        start = _skip(plain, members[-1].end)
    return members


def _insert(text: str, opening: int, members: list[_Member], key: str | int, value: Any) -> str:
    outer = _margin(text, opening)
    margin = (members and _margin(text, members[-1].start)) or f"{outer}  "
    entry = f"\n{margin}{f'{json.dumps(key)}: ' if isinstance(key, str) else ''}{_dumps(value, margin)}"
    if not members:
        return f"{text[: opening + 1]}{entry}\n{outer}{text[opening + 1 :]}"
    end = members[-1].end
    if remark := _REMARK.match(text, end):  # it is about the member on its line
        return f"{text[:end]}{'' if remark[1] else ','}{remark[0]}{entry}{remark[1]}{text[remark.end() :]}"
    return f"{text[:end]},{entry}{text[end:]}"


def _skip(plain: str, position: int) -> int:
    return match.end() if (match := _SPACE.match(plain, position)) else position


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _dumps(value: Any, margin: str) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", f"\n{margin}")
