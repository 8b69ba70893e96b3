"""JSON inputs, and the lines that their entries are on."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from parley_common.documents import read_json
from parley_protocol.errors import ParleyError
from parley_registry.source.sources import Source, Unreadable


def parse_json(source: Source) -> Any:
    """Return the file's JSON value. A key that is there twice is an error."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                *_, line = find_lines(source, [key, key])
                raise Unreadable(source.path, line, f"duplicate name: the key {key!r} is there twice")
        return dict(pairs)

    try:
        return read_json(source.text().encode(), "", make_object=without_repeats)
    except ParleyError as error:
        line = re.search(r"line (\d+)", error.message)
        raise Unreadable(source.path, int(line[1]) if line else 1, error.message.strip(": .")) from None


def find_lines(source: Source, names: Iterable[object], after: str = "") -> Iterator[int]:
    """Yield the line of each name, searching on from the one before.

    A name is looked for as a key, or as the value of the key `after`. One that is not found gets the previous name's
    line.
    """
    text = source.text()
    position = 0
    line = 1
    lead = re.compile(rf"""{after}["']\s*:\s*["']$""" if after else '"$')
    for name in names:
        for spelling in (json.dumps(name, ensure_ascii=False)[1:-1], json.dumps(name)[1:-1]):
            at = position
            while spelling and (at := text.find(spelling, at + 1)) >= 0:
                if text.startswith(('"', "'"), at + len(spelling)) and lead.search(text, max(at - 40, 0), at):
                    break
            if at > position:
                line = line + text.count("\n", position, at)
                position = at
                break
        yield line
