"""Reads YAML as JSON values. It builds them from the parser's events, so no tag makes an object, and all is bounded.

Scalars are read as in YAML 1.2, where a date, `no` and `010` are text.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from parley_registry.source.sources import Source, Unreadable

_DEEPEST = 64
_MOST_VALUES = 500_000
_CHARACTERS_TO_A_VALUE = 50
_TAGS = [None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq"))]
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_OLD_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}
_FLAGS = ("has_default", "is_optional", "is_required", "additionalProperties", "uniqueItems")


class YamlDocument:
    """The one document in a file."""

    def __init__(self, source: Source) -> None:
        self._path = source.path
        self._line = 1
        self._lines: dict[int, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        try:
            self._events: Iterator[Any] = yaml.parse(source.text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            self.value = self._only_document()
        except yaml.MarkedYAMLError as error:
            self._line = error.problem_mark.line + 1 if error.problem_mark else self._line
            raise self._fault(f"this is not YAML: {error.problem} {error.context or ''}".strip()) from None
        except (yaml.YAMLError, ValueError) as error:
            raise self._fault(f"this is not YAML: {str(error).splitlines()[0]}") from None

    def line_of(self, value: object) -> int:
        """Return the line where a mapping or a list of this document begins."""
        return self._lines.get(id(value), 1)

    def _only_document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), 0)
                if found is not None and value is not None:
                    raise self._fault("there is a second document. Take out the `---` between them")
                found = value if found is None else found
        return found

    def _value(self, event: Any, depth: int) -> Any:
        line = self._line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._fault(f"the alias *{event.anchor} has no anchor before it, or stands inside it")
            value, size = self._anchors[event.anchor]
            self._count(size)
            return value
        if event.tag not in _TAGS:
            raise self._fault(f"the tag {event.tag} is not read. Write plain values")
        if depth > _DEEPEST:
            raise self._fault(f"this is nested more than {_DEEPEST} levels deep")
        before = self._size
        self._count(1 + len(getattr(event, "value", "")) // _CHARACTERS_TO_A_VALUE)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(each, depth + 1) for each in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth + 1)
        if isinstance(value, (list, dict)):
            self._lines[id(value)] = line
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        merged = dict[str, Any]()
        own = dict[str, Any]()
        for key in self._until(yaml.MappingEndEvent):
            self._line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarEvent):
                raise self._fault("a key must be text")
            if key.value in own:
                raise self._fault(f"duplicate name: the key {key.value!r} is there twice")
            value = self._value(next(self._events), depth)
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for each in value if isinstance(value, list) else [value]:
                if not isinstance(each, dict):
                    raise self._fault("only mappings can be merged with `<<`")
                merged = each | merged
        return _with_old_booleans(merged | own)

    def _until(self, end: type) -> Iterator[Any]:
        """Yield the parser's events up to the next one of the type `end`."""
        while not isinstance(event := next(self._events), end):
            yield event

    def _count(self, values: int) -> None:
        """Add to the document's size, and raise once it is too large."""
        self._size += values
        if self._size > _MOST_VALUES:
            raise self._fault(f"with its aliases written out, this has more than {_MOST_VALUES:,} values")

    def _fault(self, cause: str) -> Unreadable:
        return Unreadable(self._path, self._line, cause)


def _scalar(event: yaml.ScalarEvent) -> Any:
    text: str = event.value
    is_text = event.tag.endswith(("!", ":str")) if event.tag else bool(event.style)
    if is_text:
        return text
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]*)|0x[0-9a-fA-F]+|0o[0-7]+", text):
        return int(text, 0)
    is_float = re.fullmatch(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?", text)
    return float(text) if is_float and math.isfinite(float(text)) else text


def _with_old_booleans(mapping: dict[str, Any]) -> dict[str, Any]:
    """Read YAML 1.1's `yes`, `no`, `on` and `off` as booleans, under the keys where only a boolean can be meant."""
    is_boolean = mapping.get("type") in ("boolean", "bool", "Optional[bool]")
    for key in (*_FLAGS, "default") if is_boolean else _FLAGS:
        if isinstance(mapping.get(key), str):
            mapping[key] = _OLD_BOOLEANS.get(mapping[key].lower(), mapping[key])
    return mapping
