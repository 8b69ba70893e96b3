"""Sets a published schema, or a stored value, against the schema of what the code accepts."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from jsonschema import Draft202012Validator

from parley_daemon.features.registry.collector import Severity
from parley_daemon.features.registry.json_schema import Schema
from parley_protocol.errors import did_you_mean

_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")

Problem = tuple[str, Severity]


class Comparison:
    """Compares two schemas. What loses data or can never work is an error; what may convert is a warning."""

    def __init__(self, accepts: Schema, is_a: Callable[[str, str], bool]) -> None:
        self._root = accepts
        self._is_a = is_a

    def problems(self, published: Any, place: str, accepted: list[Schema] | None = None) -> Iterator[Problem]:
        options = [each for schema in accepted or [self._root] for each in self._options(schema)]
        for choice in _choices(published):
            kinds = choice.get("type", [])
            for kind in kinds if isinstance(kinds, list) else [kinds]:
                if kind not in _JSON_TYPES:
                    yield (
                        f"{place} has the type {kind!r}, which JSON Schema lacks. It has: {', '.join(_JSON_TYPES)}",
                        "error",
                    )
                elif kind != "null":
                    yield from self._of_kind(choice, kind, place, options)

    def _of_kind(self, published: Schema, kind: str, place: str, options: list[Schema]) -> Iterator[Problem]:
        fitting = [each for each in options if each.get("type", kind) in (kind, {"integer": "number"}.get(kind))]
        if not fitting:
            severity: Severity = "error" if any(map(self._holds_a_model, options)) else "warning"
            yield f"{place} is published as {kind}, but the signature has {' | '.join(map(_title, options))}", severity
            return
        if isinstance(published.get("enum"), list) and all("enum" in each for each in fitting):
            for value in published["enum"]:
                if not any(value in each["enum"] for each in fitting):
                    yield f"{place} publishes the value {value!r}, which the signature does not allow", "warning"
        if kind == "array":
            yield from self.problems(published.get("items"), f"{place}[]", [each.get("items", {}) for each in fitting])
        elif kind == "object":
            yield from self._of_object(published, place, fitting)

    def _of_object(self, published: Schema, place: str, options: list[Schema]) -> Iterator[Problem]:
        named = published.get("baseModel")
        titles = " | ".join(map(_title, options))
        if isinstance(named, str) and not any("properties" not in o or self._is_a(named, o["title"]) for o in options):
            yield f"the model of {place} is {named}, but the signature has {titles}", "error"
            return
        properties = published.get("properties")
        for name, schema in properties.items() if isinstance(properties, dict) else ():
            fields = [each.get("properties", {}).get(name, each.get("additionalProperties", True)) for each in options]
            accepted: list[Schema] = [{} if each is True else each for each in fields if each is not False]
            if accepted:
                yield from self.problems(schema, f"{place}.{name}", accepted)
            else:
                hint = did_you_mean(name, (key for each in options for key in each["properties"]))
                yield f"{place} publishes {name!r}, which the model {titles} lacks and would drop.{hint}", "error"

    def _options(self, schema: Schema) -> list[Schema]:
        if "$ref" in schema:
            schema = self._root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2], {})
        return [option for each in schema["anyOf"] for option in self._options(each)] if "anyOf" in schema else [schema]

    def _holds_a_model(self, option: Schema) -> bool:
        items = option.get("items")
        return "properties" in option or any("properties" in each for each in self._options(items or {}))


def misfits(value: Any, accepts: Schema) -> list[str]:
    try:
        validator = Draft202012Validator(accepts)
        problems = [
            each
            for each in validator.iter_errors(value)
            if not validator.evolve(schema=each.schema).is_valid(_as_pydantic_reads(each.instance))
        ]
    except Exception as error:  # a user's `pattern` or bound can be anything
        return [f"it cannot be checked ({error})"]
    return ["".join(f"{step}: " for step in problem.path) + problem.message for problem in problems]


def _as_pydantic_reads(value: Any) -> Any:
    """A number or a boolean that was typed as a string is taken for what it spells."""
    if isinstance(value, dict):
        return {key: _as_pydantic_reads(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_pydantic_reads, value))
    if isinstance(value, str) and re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?", value.lower()):
        return json.loads(value.lower())
    return value


def _choices(published: Any) -> Iterator[Schema]:
    if isinstance(published, dict):
        yield published if "baseModel" not in published else {"type": "object", **published}
        for key in ("oneOf", "anyOf"):
            for each in published[key] if isinstance(published.get(key), list) else ():
                yield from _choices(each)


def _title(option: Schema) -> str:
    return str(option.get("title") if "properties" in option else option.get("type", "anything"))
