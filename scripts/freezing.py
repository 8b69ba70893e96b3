"""Each version of the protocol and of each capability as a list of plain facts, which is frozen once written."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from parley_protocol import notifications
from parley_protocol.methods import METHODS
from parley_protocol.versions import CAPABILITIES, PROTOCOLS

CURRENT = {"protocol": PROTOCOLS[-1], **CAPABILITIES}

_RULES = ("type", "default", "minimum", "maximum", "exclusiveMinimum", "minLength", "maxLength", "maxItems", "pattern")


def read_schemas(folder: Path) -> dict[str, Any]:
    return {path.stem: json.loads(path.read_text("utf-8")) for path in folder.glob("*.json")}


def facts_of(part: str, schemas: Mapping[str, Any]) -> set[str]:
    """Return what the schemas promise for one capability, or for "protocol", as lines such as `PLACE type "string"`."""
    methods = [name.removeprefix("$/") for name, method in METHODS.items() if (method.capability or "protocol") == part]
    names = [f"{method}.{side}" for method in methods for side in ("params", "result")]
    if part == "protocol":
        names += ["request", "response", "error-data", *(f"{each.name}.params" for each in notifications.SENT)]
    return {fact for name in names if name in schemas for fact in _facts(name, schemas[name], schemas[name])}


def breaks(frozen: set[str], today: set[str]) -> list[str]:
    """Return what would break a program written against `frozen`: a fact that is gone, or a new demand on requests."""
    places = {fact.split()[0] for fact in frozen}
    duties = [
        fact
        for fact in today - frozen
        if _is_sent_by_clients(place := fact.split()[0])
        and (place.rpartition("/")[0] in places if fact.endswith(" required") else place in places and _narrows(fact))
    ]
    return sorted([*(f"gone: {fact}" for fact in frozen - today), *(f"new: {fact}" for fact in duties)])


def _is_sent_by_clients(place: str) -> bool:
    is_notification = place.startswith(tuple(f"{each.name}.params" for each in notifications.SENT))
    return place.startswith("request") or (".params" in place and not is_notification)


def _narrows(fact: str) -> bool:
    """Return whether a fact limits the values that are allowed, as a minimum or a pattern does."""
    return fact.split()[1] in _RULES[2:]


def _facts(place: str, schema: Mapping[str, Any], root: Mapping[str, Any]) -> Iterator[str]:
    """Yield the facts of a schema and of all that it contains. `root` has the definitions that it refers to."""
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    yield from (f"{place} {rule} {json.dumps(schema[rule])}" for rule in _RULES if rule in schema)
    yield from (f"{place} enum {json.dumps(value)}" for value in schema.get("enum", ()))
    yield from (f"{place}/{name} required" for name in schema.get("required", ()))
    children = [(place, option) for option in schema.get("anyOf", ())]
    children += [(f"{place}/{name}", child) for name, child in schema.get("properties", {}).items()]
    children += [(f"{place}/*", schema[key]) for key in ("items", "additionalProperties") if schema.get(key)]
    for child_place, child in children:
        yield from _facts(child_place, child, root)
