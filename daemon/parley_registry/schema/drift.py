"""Compares a published schema, or a stored value, with the schema of what the code accepts."""

import copy
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from referencing import Registry

from parley_protocol.errors import did_you_mean
from parley_registry.records import Problem, Schema, Severity
from parley_registry.schema.subschemas import dereferenced, walk

_DEEPEST_UNION = 20


class SchemaComparison:
    """Compares two schemas. What loses data or can never work is an error; what may convert is a warning."""

    def __init__(self, published: Schema, accepts: Schema, is_a: Callable[[str, str], bool]) -> None:
        """Take the two root schemas, which references start from.

        `is_a(name, ancestor)` says whether one model derives from another.
        """
        self._published = published
        self._accepts = accepts
        self._is_a = is_a
        self._compared: set[str] = set()

    def problems(
        self, published: Any, path: str, accepted: list[Schema] | None = None, preset: Any = None
    ) -> Iterator[Problem]:
        """Yield each way in which a part of the published schema does not fit what the code accepts.

        `path` names that part in messages. `preset` is the default that fills the fields which a caller leaves out.
        """
        options = [each for schema in accepted or [self._accepts] for each in self._accepted_options(schema)]
        for choice in self._published_choices(published, options):
            kinds = choice.get("type", "object" if "properties" in choice or "baseModel" in choice else [])
            for kind in kinds if isinstance(kinds, list) else [kinds]:
                if kind != "null":
                    yield from self._problems_of_type(choice, kind, path, options, preset)

    def _published_choices(self, published: Any, options: list[Schema]) -> Iterator[Schema]:
        """Yield a published schema and the members of its unions, with references followed."""
        if not isinstance(published, dict):
            return
        if "$ref" in published:
            pair = f"{published['$ref']} {list(map(_title, options))}"
            if pair in self._compared:  # it may contain itself
                return
            self._compared.add(pair)
            yield from self._published_choices(dereferenced(self._published, published), options)
            return
        yield published
        for key in ("oneOf", "anyOf", "allOf"):
            for each in published[key] if isinstance(published.get(key), list) else ():
                yield from self._published_choices(each, options)

    def _problems_of_type(
        self, published: Schema, kind: str, path: str, options: list[Schema], preset: Any
    ) -> Iterator[Problem]:
        fitting = [each for each in options if each.get("type", kind) in (kind, {"integer": "number"}.get(kind))]
        if not fitting:
            severity: Severity = "error" if any(map(self._holds_a_model, options)) else "warning"
            yield f"{path} is published as {kind}, but the signature has {' | '.join(map(_title, options))}", severity
            return
        if isinstance(published.get("enum"), list) and all("enum" in each for each in fitting):
            for value in published["enum"]:
                if not any(value in each["enum"] for each in fitting):
                    yield f"{path} publishes the value {value!r}, which the signature does not allow", "warning"
        if kind == "array":
            yield from self.problems(published.get("items"), f"{path}[]", [each.get("items", {}) for each in fitting])
        elif kind == "object":
            yield from self._problems_of_object(published, path, fitting, preset if isinstance(preset, dict) else {})

    def _problems_of_object(
        self, published: Schema, path: str, options: list[Schema], preset: dict[str, Any]
    ) -> Iterator[Problem]:
        named = published.get("baseModel")
        titles = " | ".join(map(_title, options))
        if isinstance(named, str) and not any("properties" not in o or self._is_a(named, _title(o)) for o in options):
            yield f"the model of {path} is {named}, but the signature has {titles}", "error"
            return
        properties = published.get("properties") or {}
        for name, schema in properties.items():
            fields = [each.get("properties", {}).get(name, each.get("additionalProperties", True)) for each in options]
            accepted: list[Schema] = [{} if each is True else each for each in fields if each is not False]
            if accepted:
                yield from self.problems(schema, f"{path}.{name}", accepted, preset.get(name))
            else:
                hint = did_you_mean(name, (key for each in options for key in each["properties"]))
                yield f"{path} publishes {name!r}, which the model {titles} lacks and would drop.{hint}", "error"
        if isinstance(values := published.get("additionalProperties"), dict):
            allowed = [each.get("additionalProperties") for each in options]
            yield from self.problems(values, f"{path}[]", [each if isinstance(each, dict) else {} for each in allowed])
        if properties:
            yield from _unrequired_fields(published, path, options, preset)

    def _accepted_options(self, schema: Schema, depth: int = 0) -> list[Schema]:
        """Return the members of an accepted schema's unions, or else the schema, with references followed."""
        if depth > _DEEPEST_UNION:
            return [{}]
        members = (
            [dereferenced(self._accepts, schema)] if "$ref" in schema else schema.get("anyOf") or schema.get("oneOf")
        )
        return (
            [option for each in members for option in self._accepted_options(each, depth + 1)] if members else [schema]
        )

    def _holds_a_model(self, option: Schema) -> bool:
        items = option.get("items")
        return "properties" in option or any("properties" in each for each in self._accepted_options(items or {}))


def _unrequired_fields(
    published: Schema, path: str, options: list[Schema], preset: dict[str, Any]
) -> Iterator[Problem]:
    """Yield a problem for each field that the model needs, but that the published schema does not require."""
    needed = set.intersection(*(set(each.get("required", ())) for each in options))
    for name in sorted(needed.difference(published.get("required", ()), preset)):
        if name in published["properties"]:
            yield f"{path}.{name} is optional, but {_title(options[0])} needs it. List it under `required`", "warning"
        else:
            severity: Severity = "error" if published.get("additionalProperties") is False else "warning"
            yield f"{path} does not publish {name!r}, which {_title(options[0])} needs", severity


def validation_errors(value: Any, accepts: Schema, *, lenient: bool = True, partial: bool = False) -> list[str]:
    """Return a message for each way in which `value` does not fit the schema `accepts`.

    If `lenient`, a number or a boolean may be given as text. If `partial`, required fields may be missing.
    """
    try:
        validator = Draft202012Validator(_all_optional(accepts) if partial else accepts, registry=Registry())
        problems = [
            each
            for each in validator.iter_errors(value)
            if not (lenient and validator.evolve(schema=each.schema).is_valid(coerce_like_pydantic(each.instance)))
        ]
    except Exception as error:  # a user's `pattern` or bound can be anything
        return [f"it cannot be checked ({error})"]
    causes = [_likeliest_cause(problem) for problem in problems]
    return ["".join(f"{step}: " for step in cause.absolute_path) + cause.message for cause in causes]


def _likeliest_cause(problem: ValidationError) -> ValidationError:
    """Return the most telling error.

    For a value that fits no member of a union, that is why it does not fit the only member of its own type.
    """
    others = {each.schema_path[0] for each in problem.context or () if each.validator == "type" and not each.path}
    causes = [each for each in problem.context or () if each.schema_path[0] not in others]
    return _likeliest_cause(causes[0]) if len({each.schema_path[0] for each in causes}) == 1 else problem


def _all_optional(schema: Schema) -> Schema:
    """Return a copy of the schema in which nothing is required."""
    copied = copy.deepcopy(schema)
    for _, each in list(walk(copied)):
        each.pop("required", None)
    return copied


def coerce_like_pydantic(value: Any) -> Any:
    """Return `value` with each string that spells a number or a boolean converted to that."""
    if isinstance(value, dict):
        return {key: coerce_like_pydantic(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(coerce_like_pydantic, value))
    if isinstance(value, str) and re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?", value.lower()):
        return json.loads(value.lower())
    return value


def _title(option: Schema) -> str:
    """Return a schema's name for messages: its model's, or else its type's."""
    return str(option.get("title") if "properties" in option else option.get("type", "anything"))
