"""Walks and rewrites the schemas inside a schema. Data is left alone: a default may have a key named `type`."""

from collections.abc import Iterator
from typing import Any

from parley_registry.records import Schema

_PRIVATE = ("baseModel", "targetParam")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "propertyNames", "unevaluatedProperties")
_FOR_PARTS = ("items", "prefixItems", "contains", "additionalProperties", "additionalItems", "unevaluatedItems")
_DATA = ("default", "enum", "const", "examples")


def walk(schema: Any, where: str = "") -> Iterator[tuple[str, Schema]]:
    """Yield a schema and each one inside it, with a name for its position such as `filter.tags[]`."""
    if isinstance(schema, list):
        for each in schema:
            yield from walk(each, where)
    if not isinstance(schema, dict):
        return
    yield where, schema
    for key, value in schema.items():
        if key in _BY_NAME and isinstance(value, dict):
            for name, each in value.items():
                yield from walk(each, f"{where}.{name}" if where else name)
        elif key in _IN_PLACE or key in _FOR_PARTS:
            yield from walk(value, f"{where}[]" if key in _FOR_PARTS else where)


def without_private(schema: Any) -> Any:
    """Return a schema without `baseModel` and `targetParam`, which are for the registry alone."""
    if isinstance(schema, list):
        return list(map(without_private, schema))
    if not isinstance(schema, dict):
        return schema
    public = {}
    for key, value in schema.items():
        if key in _BY_NAME and isinstance(value, dict):
            public[key] = {name: without_private(each) for name, each in value.items()}
        elif key not in _PRIVATE:
            public[key] = value if key in _DATA else without_private(value)
    return public


def with_property(schema: Schema, name: str, added: Schema) -> Schema:
    """Return `schema` with one more property. The property's `$defs` move to the root, where references start."""
    own = {key: value for key, value in added.items() if key != "$defs"}
    joined = schema | {"properties": {**schema.get("properties", {}), name: own}}
    if "$defs" in added:
        joined["$defs"] = {**added["$defs"], **schema.get("$defs", {})}
    return joined


def dereferenced(root: Schema, schema: Schema) -> Schema:
    """Return `schema` with its `$ref` replaced by what that points to in `root`.

    A reference that leads nowhere is dropped.
    """
    reference = schema.get("$ref")
    if not isinstance(reference, str):
        return schema
    target: Any = root if reference.startswith("#") else None
    for step in reference.split("/")[1:]:
        target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    own = {key: value for key, value in schema.items() if key != "$ref"}
    return {**target, **own} if isinstance(target, dict) else own
