"""Checks a schema that is to be published: against the metaschema, MCP's rules and its own defaults."""

import re
from collections.abc import Iterator
from functools import cache

from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from parley_registry.records import Problem, Schema
from parley_registry.schema.drift import coerce_like_pydantic
from parley_registry.schema.subschemas import walk

_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")


def faults_of(schema: Schema, key: str) -> list[str]:
    """Return the reasons why a schema cannot be used. `key` is `inputSchema` or `outputSchema`."""
    if schema.get("type") != "object":
        return [f'`{key}` has the type {schema.get("type")!r}, and MCP allows only "object" there']
    if not isinstance(schema.get("$schema", ""), str):
        return [f"`$schema` in `{key}` must be the address of a dialect"]
    return list(_unknown_types(schema)) or list(_metaschema_errors(schema, key)) or list(_bad_references(schema))


def problems_of_defaults(schema: Schema) -> Iterator[Problem]:
    """Yield a problem for each default that does not fit its own schema.

    Null, or a number as text, is only a warning: editors write those, and the server copes with both.
    """
    for where, each in walk(schema):
        if "default" not in each:
            continue
        default = each["default"]
        validator = _validator_of(schema).evolve(schema=each)
        if error := best_match(validator.iter_errors(default)):
            is_harmless = default is None or validator.is_valid(coerce_like_pydantic(default))
            message = f"the default of {where or 'the input'} does not fit its schema: {error.message}"
            yield message, "warning" if is_harmless else "error"


def _validator_of(schema: Schema) -> Validator:
    """Return a validator for a schema. Its registry of references is empty, so it fetches nothing."""
    validator: Validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    return validator


def _unknown_types(schema: Schema) -> Iterator[str]:
    for where, each in walk(schema):
        kinds = each.get("type", [])
        for kind in kinds if isinstance(kinds, list) else [kinds]:
            if kind not in _JSON_TYPES:
                yield f"{where} has the type {kind!r}, which JSON Schema lacks. It has: {', '.join(_JSON_TYPES)}"


def _metaschema_errors(schema: Schema, key: str) -> Iterator[str]:
    errors = _metaschema_of(validator_for(schema, Draft202012Validator)).iter_errors(schema)
    yield from dict.fromkeys(_explained(best_match([error]) or error, key) for error in errors)


@cache
def _metaschema_of(dialect: type[Validator]) -> Validator:
    return dialect(dialect.META_SCHEMA, format_checker=FormatChecker(["regex"]))


def _explained(error: ValidationError, key: str) -> str:
    path = ".".join(map(str, (key, *error.absolute_path)))
    is_flag = path.endswith(".required") and isinstance(error.instance, bool)
    cure = ". List the property's name under the `required` of its object" if is_flag else ""
    return f"{path} is no valid JSON Schema: {error.message}{cure}"


def _bad_references(schema: Schema) -> Iterator[str]:
    """Yield a message for each `$ref` that leads outside the schema, or only back to itself."""
    references = [(where, each) for where, each in walk(schema) if "$ref" in each]
    if not references:
        return
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    validator = _validator_of(schema)
    for where, each in references:
        try:
            resolver.lookup(each["$ref"])
            list(validator.evolve(schema=each).iter_errors(None))
        except (Unresolvable, ValueError, TypeError, AttributeError, re.error):
            yield f"{where or 'the input'} refers to {each['$ref']!r}, which is no schema inside this one"
        except RecursionError:
            yield f"{where or 'the input'} refers to {each['$ref']!r}, which only leads back to itself"
