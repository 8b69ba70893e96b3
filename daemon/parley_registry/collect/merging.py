"""Joins what the source says with what an import has shown."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from msgspec import NODEFAULT, Struct, structs

from parley_registry.records import Place

T = TypeVar("T")

# Where the source and the live object differ in these, it is only in how they put it.
_DESCRIPTIVE = ("place", "kinds", "schema", "models", "lineage", "tool_name", "server_name", "service_name")


class RecordMerger:
    """Merges two sets of records. The preferred side wins, the other fills its gaps, and a disagreement is reported."""

    def __init__(self, warn: Callable[[Place, str], None], *, prefer_imported: bool) -> None:
        self._warn = warn
        self._prefer_imported = prefer_imported

    def entries(self, read: dict[str, T], imported: dict[str, T]) -> dict[str, T]:
        first, second = (imported, read) if self._prefer_imported else (read, imported)
        merged: dict[str, T] = self._values(first, second, None, "")
        return merged

    def _values(self, first: Any, second: Any, place: Place | None, path: str) -> Any:
        """Merge two values, of which `first` is preferred. `path` names them in a warning."""
        if isinstance(first, Struct) and isinstance(second, Struct):
            return self._records(first, second, place or getattr(first, "place", None), path)
        if isinstance(first, dict) and isinstance(second, dict):
            merged = dict(first)
            for key, value in second.items():
                merged[key] = self._values(first[key], value, place, f"{path}/{key}") if key in first else value
            return merged
        if first != second and place:
            read, imported = (second, first) if self._prefer_imported else (first, second)
            self._warn(place, f"{path[1:]} is {read!r} in the source, but {imported!r} when imported")
        return first

    def _records(self, first: Struct, second: Struct, place: Place | None, path: str) -> Struct:
        """Merge two records, field by field. A field that is at its default counts as unknown to that side."""
        changes = {}
        for name, unset in _defaults_of(type(first)).items():
            ours = getattr(first, name)
            theirs = getattr(second, name)
            if ours == unset:
                changes[name] = theirs
            elif theirs != unset and name not in _DESCRIPTIVE:
                changes[name] = self._values(ours, theirs, place, f"{path}/{name}")
        return structs.replace(first, **changes)


@cache
def _defaults_of(record: type[Struct]) -> dict[str, object]:
    return {
        each.name: each.default if each.default_factory is NODEFAULT else each.default_factory()
        for each in structs.fields(record)
    }
