"""Sets a published schema, or a stored value, against the schema of what the code accepts."""

import copy
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from referencing import Registry

from parley_protocol.errors import did_you_mean
from parley_registry.records import Problem, Schema, Severity
from parley_registry.schema.subschemas import followed, walk

_DEEPEST_UNION = 20


class Comparison:
    """Compares two schemas. What loses data or can never work is an error; what may convert is a warning."""

    def __init__(self, published: Schema, accepts: Schema, is_a: Callable[[str, str], bool]) -> None:
        """Both are the roots that references start from."""
        self._published = published
        self._accepts = accepts
        self._is_a = is_a
        self._compared: set[str] = set()

    def problems(
        self, published: Any, place: str, accepted: list[Schema] | None = None, preset: Any = None
    ) -> Iterator[Problem]:
        """`preset` is what lies under the caller's value."""
        options = [each for schema in accepted or [self._accepts] for each in self._options(schema)]
        for choice in self._choices(published, options):
            kinds = choice.get("type", "object" if "properties" in choice or "baseModel" in choice else [])
            for kind in kinds if isinstance(kinds, list) else [kinds]:
                if kind != "null":
                    yield from self._of_kind(choice, kind, place, options, preset)

    def _choices(self, published: Any, options: list[Schema]) -> Iterator[Schema]:
        if not isinstance(published, dict):
            return
        if "$ref" in published:
            pair = f"{published['$ref']} {list(map(_title, options))}"
            if pair in self._compared:  # it may contain itself
                return
            self._compared.add(pair)
            yield from self._choices(followed(self._published, published), options)
            return
        yield published
        for key in ("oneOf", "anyOf", "allOf"):
            for each in published[key] if isinstance(published.get(key), list) else ():
                yield from self._choices(each, options)

    def _of_kind(
        self, published: Schema, kind: str, place: str, options: list[Schema], preset: Any
    ) -> Iterator[Problem]:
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
            yield from self._of_object(published, place, fitting, preset if isinstance(preset, dict) else {})

    def _of_object(
        self, published: Schema, place: str, options: list[Schema], preset: dict[str, Any]
    ) -> Iterator[Problem]:
        named = published.get("baseModel")
        titles = " | ".join(map(_title, options))
        if isinstance(named, str) and not any("properties" not in o or self._is_a(named, _title(o)) for o in options):
            yield f"the model of {place} is {named}, but the signature has {titles}", "error"
            return
        properties = published.get("properties") or {}
        for name, schema in properties.items():
            fields = [each.get("properties", {}).get(name, each.get("additionalProperties", True)) for each in options]
            accepted: list[Schema] = [{} if each is True else each for each in fields if each is not False]
            if accepted:
                yield from self.problems(schema, f"{place}.{name}", accepted, preset.get(name))
            else:
                hint = did_you_mean(name, (key for each in options for key in each["properties"]))
                yield f"{place} publishes {name!r}, which the model {titles} lacks and would drop.{hint}", "error"
        if isinstance(values := published.get("additionalProperties"), dict):
            allowed = [each.get("additionalProperties") for each in options]
            yield from self.problems(values, f"{place}[]", [each if isinstance(each, dict) else {} for each in allowed])
        if properties:
            yield from _unasked_for(published, place, options, preset)

    def _options(self, schema: Schema, depth: int = 0) -> list[Schema]:
        if depth > _DEEPEST_UNION:
            return [{}]
        members = [followed(self._accepts, schema)] if "$ref" in schema else schema.get("anyOf") or schema.get("oneOf")
        return [option for each in members for option in self._options(each, depth + 1)] if members else [schema]

    def _holds_a_model(self, option: Schema) -> bool:
        items = option.get("items")
        return "properties" in option or any("properties" in each for each in self._options(items or {}))


def _unasked_for(published: Schema, place: str, options: list[Schema], preset: dict[str, Any]) -> Iterator[Problem]:
    """The fields that the model cannot do without, and that a caller need not send."""
    needed = set.intersection(*(set(each.get("required", ())) for each in options))
    for name in sorted(needed.difference(published.get("required", ()), preset)):
        if name in published["properties"]:
            yield f"{place}.{name} is optional, but {_title(options[0])} needs it. List it under `required`", "warning"
        else:
            severity: Severity = "error" if published.get("additionalProperties") is False else "warning"
            yield f"{place} does not publish {name!r}, which {_title(options[0])} needs", severity


def misfits(value: Any, accepts: Schema, *, lenient: bool = True, partial: bool = False) -> list[str]:
    """A `partial` value may lack fields."""
    try:
        validator = Draft202012Validator(_all_optional(accepts) if partial else accepts, registry=Registry())
        problems = [
            each
            for each in validator.iter_errors(value)
            if not (lenient and validator.evolve(schema=each.schema).is_valid(as_pydantic_reads(each.instance)))
        ]
    except Exception as error:  # a user's `pattern` or bound can be anything
        return [f"it cannot be checked ({error})"]
    causes = [_likeliest_cause(problem) for problem in problems]
    return ["".join(f"{step}: " for step in cause.absolute_path) + cause.message for cause in causes]


def _likeliest_cause(problem: ValidationError) -> ValidationError:
    """Of a value that fits no member of a union: why it does not fit the only one of its own type."""
    others = {each.schema_path[0] for each in problem.context or () if each.validator == "type" and not each.path}
    causes = [each for each in problem.context or () if each.schema_path[0] not in others]
    return _likeliest_cause(causes[0]) if len({each.schema_path[0] for each in causes}) == 1 else problem


def _all_optional(schema: Schema) -> Schema:
    copied = copy.deepcopy(schema)
    for _, each in list(walk(copied)):
        each.pop("required", None)
    return copied


def as_pydantic_reads(value: Any) -> Any:
    """A number or a boolean that was typed as a string is taken for what it spells."""
    if isinstance(value, dict):
        return {key: as_pydantic_reads(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(as_pydantic_reads, value))
    if isinstance(value, str) and re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?", value.lower()):
        return json.loads(value.lower())
    return value


def _title(option: Schema) -> str:
    return str(option.get("title") if "properties" in option else option.get("type", "anything"))
