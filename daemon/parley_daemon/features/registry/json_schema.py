"""The JSON Schema of an annotation or of a Pydantic model, from the source alone."""

import ast
from collections.abc import Iterator
from typing import Any

from parley_daemon.features.registry.annotations import MAPPINGS, SEQUENCES, Alternative, alternatives, is_model
from parley_daemon.features.registry.fields import Field, ModelSource
from parley_daemon.features.registry.index import Definition, Index, Module, assigned, last_name
from parley_daemon.features.registry.literals import Evaluator

Schema = dict[str, Any]

_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "None": "null", "NoneType": "null"}
_FORMATS = {"datetime": "date-time", "date": "date", "UUID": "uuid", "EmailStr": "email", "HttpUrl": "uri"}
_RULES = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum", "pattern": "pattern"}
_LENGTHS = {"min_length": "min", "max_length": "max"}


class SchemaWriter:
    """Writes what Pydantic would publish, or with `accepted` what reaches the code.

    They differ: a model may take a field by two names, and drops in silence a key that it does not know.
    """

    def __init__(self, index: Index, *, accepted: bool) -> None:
        self._index = index
        self._accepted = accepted
        self._evaluator = Evaluator(index)
        self._keys: dict[Definition, str] = {}
        self._taken: set[str] = set()
        self._written: dict[str, tuple[Schema, list[Definition]]] = {}
        self._referred: list[Definition] = []
        self._open: set[ast.expr | None] = set()

    def of_model(self, model: Definition) -> Schema:
        return self._with_definitions(*self._write(model))

    def of_annotation(self, module: Module, node: ast.expr | None) -> Schema:
        self._referred = []
        return self._with_definitions(self._type(module, node), self._referred)

    def _with_definitions(self, schema: Schema, referred: list[Definition]) -> Schema:
        nested = dict[str, Schema]()
        waiting = list(referred)
        for cls in waiting:
            if self._key(cls) not in nested:
                nested[self._key(cls)], more = self._write(cls)
                waiting += more
        return {"$defs": nested, **schema} if nested else schema

    def _write(self, cls: Definition) -> tuple[Schema, list[Definition]]:
        """A class's own schema, which is written once, and the classes that it refers to."""
        if (key := self._key(cls)) not in self._written:
            self._referred = []
            self._written[key] = self._class(cls), self._referred
        return self._written[key]

    def _key(self, cls: Definition) -> str:
        if cls not in self._keys:
            name = last_name(cls)
            self._keys[cls] = cls.key.replace(":", "__") if name in self._taken else name
            self._taken.add(name)
        return self._keys[cls]

    def _model(self, model: Definition) -> Schema:
        source = ModelSource(self._index, model)
        if self._accepted and not source.is_plain:
            return {}
        properties = dict[str, Schema]()
        required = list[str]()
        for field in source.fields:
            names = field.accepted_names if self._accepted else field.accepted_names[:1]
            properties |= dict.fromkeys(names, self._field(field))
            required += names if field.is_required and len(names) == 1 else ()
        schema = {"title": last_name(model), "type": "object", "properties": properties} | _required(required)
        if self._accepted or source.config.get("extra") in ("allow", "forbid"):
            return schema | {"additionalProperties": source.config.get("extra") == "allow"}
        return schema

    def _field(self, field: Field) -> Schema:
        if self._accepted and field.is_converted:
            return {}
        schema = self._type(field.module, field.annotation)
        options = field.options
        for each in schema.get("anyOf", [schema]):
            if each.get("type") != "null":
                unit = "Items" if each.get("type") == "array" else "Length"
                each |= {rule: options[key] for key, rule in _RULES.items() if key in options}
                each |= {end + unit: options[key] for key, end in _LENGTHS.items() if key in options}
        return schema | {key: options[key] for key in ("default", "description") if key in options}

    def _type(self, module: Module, node: ast.expr | None) -> Schema:
        if node in self._open:  # an alias that contains itself
            return {}
        self._open.add(node)
        options = [self._alternative(each) for each in alternatives(self._index, module, node)]
        self._open.remove(node)
        return options[0] if len(options) == 1 else {"anyOf": options}

    def _alternative(self, each: Alternative) -> Schema:
        """A type that is not understood allows anything."""
        if each.definition:
            self._referred.append(each.definition)
            return {"$ref": f"#/$defs/{self._key(each.definition)}"}
        if each.name in _TYPES:
            return {"type": _TYPES[each.name]}
        if each.name in _FORMATS:
            return {"type": "string", "format": _FORMATS[each.name]}
        if each.name == "Literal":
            return self._enum(each.module, each.arguments)
        if each.name in SEQUENCES:
            item = each.arguments[0] if each.arguments and each.name.lower() != "tuple" else None
            return {"type": "array", "items": self._type(each.module, item)}
        if each.name in MAPPINGS:
            value = each.arguments[1] if len(each.arguments) == 2 else None
            return {"type": "object", "additionalProperties": self._type(each.module, value) or True}
        return {}

    def _class(self, cls: Definition) -> Schema:
        if is_model(self._index, cls):
            return self._model(cls)
        if any(last_name(base).endswith("Enum") for base in self._index.lineage(cls)[1:]):
            return self._enum(cls.module, list(_members(cls)))
        return {}

    def _enum(self, module: Module, nodes: list[ast.expr]) -> Schema:
        known = [self._evaluator.known(module, node, "value") for node in nodes]
        if not all(known):
            return {}
        values = [each["value"] for each in known]
        kinds = {_TYPES.get(type(value).__name__) for value in values}
        return {"enum": values, "type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {"enum": values}


def _members(enum: Definition) -> Iterator[ast.expr]:
    return (value for statement in enum.body for name, value in assigned(statement).items() if name[0] != "_")


def _required(names: list[str]) -> Schema:
    return {"required": names} if names else {}
