"""The JSON Schema of a type, from the source alone."""

import ast
import itertools
import re
from enum import Enum, auto
from typing import NamedTuple

from parley_registry.records import Schema
from parley_registry.schema.annotations import (
    ANY,
    ELLIPSIS,
    MAPPINGS,
    SEQUENCES,
    SETS,
    TUPLES,
    Type,
    TypeReader,
)
from parley_registry.schema.field_options import options_of
from parley_registry.schema.fields import ClassSource, Field
from parley_registry.schema.known_types import JSON_TYPES, SCHEMAS, constrained
from parley_registry.source.classes import ClassKind, kind_of
from parley_registry.source.index import Definition, Index, assigned, last_name
from parley_registry.source.literals import Evaluator

_NULL = {"type": "null"}
_MOST_VARIANTS = 200  # a generic class may hold an ever longer variant of itself


class SchemaView(Enum):
    """Which of a type's three schemas to write.

    They differ because a model may take a field by two names, drop a key, and write the field under a third name.
    """

    PUBLISHED = auto()
    """What Pydantic would publish."""
    ACCEPTED = auto()
    """What reaches the code."""
    RETURNED = auto()
    """What a value becomes as JSON."""


class WrittenSchema(NamedTuple):
    """A schema, the classes that it refers to, and the types in it whose schema is unknown and so allows anything."""

    schema: Schema
    referred: list[Type]
    unknown: list[str]


class SchemaWriter:
    """Writes schemas in one view. A class has the same name in the `$defs` of all of them."""

    def __init__(self, index: Index, types: TypeReader, view: SchemaView) -> None:
        self._index = index
        self._types = types
        self._view = view
        self._evaluator = Evaluator(index)
        self._keys: dict[Type, str] = {}
        self._taken: set[str] = set()
        self._variants: dict[Definition, int] = {}
        self._classes: dict[Type, WrittenSchema] = {}
        self._current = WrittenSchema({}, [], [])
        self._outer_config: tuple[tuple[str, object], ...] = ()

    def of_class(self, cls: Definition) -> Schema:
        """Return the schema of a class, with the `$defs` that it needs."""
        return self._with_definitions(self._write_class(Type(last_name(cls), definition=cls))).schema

    def of_type(self, annotated: Type) -> WrittenSchema:
        """Return the schema of a type, with the `$defs` that it needs."""
        self._current = WrittenSchema({}, [], [])
        self._outer_config = ()
        schema = self._type(annotated)
        return self._with_definitions(self._current._replace(schema=schema))

    def _with_definitions(self, written: WrittenSchema) -> WrittenSchema:
        """Return `written` with every class that it refers to, directly or not, under `$defs`."""
        definitions = dict[str, Schema]()
        unknown = list(written.unknown)
        waiting = list(written.referred)
        for cls in waiting:
            if self._key(cls) not in definitions:
                nested = self._write_class(cls)
                definitions[self._key(cls)] = nested.schema
                waiting += nested.referred
                unknown += nested.unknown
        return WrittenSchema({"$defs": definitions, **written.schema} if definitions else written.schema, [], unknown)

    def _write_class(self, cls: Type) -> WrittenSchema:
        if cls not in self._classes:
            self._current = WrittenSchema({}, [], [])
            schema = self._class(cls)
            self._classes[cls] = self._current._replace(schema=schema)
        return self._classes[cls]

    def _key(self, cls: Type) -> str:
        """Return the name of a class in `$defs`, which no other class has."""
        if cls not in self._keys:
            name = re.sub(r"\W", "", "_".join((cls.name, *(each.name for each in cls.arguments))), flags=re.ASCII)
            longer = f"{cls.definition.module.name}__{name}" if cls.definition else name
            choices = itertools.chain((name, longer), (f"{longer}_{number}" for number in itertools.count(2)))
            self._keys[cls] = next(each for each in choices if each not in self._taken)
            self._taken.add(self._keys[cls])
        return self._keys[cls]

    def _type(self, annotated: Type) -> Schema:
        if not annotated.extras:
            return self._bare_type(annotated)
        options = options_of(self._index, annotated)
        if self._view is SchemaView.PUBLISHED and isinstance(options.known.get("json_schema"), dict):
            return dict(options.known["json_schema"])
        if self._view is SchemaView.RETURNED and any(name.endswith("Serializer") for name in options.calls):
            return {}
        schema = self._bare_type(annotated._replace(extras=()))
        if self._view is not SchemaView.RETURNED:  # nothing holds a result to its constraints
            schema = constrained(schema, options.known)
        if self._view is SchemaView.PUBLISHED and "discriminator" in options.given:
            schema = _as_one_of(schema)
        notes = {key: options.known[key] for key in ("description", "examples") if options.known.get(key)}
        extra = options.known.get("json_schema_extra") if self._view is SchemaView.PUBLISHED else None
        return schema | notes | (extra if isinstance(extra, dict) else {})

    def _bare_type(self, bare: Type) -> Schema:
        """Return the schema of a type that has no `Annotated[...]` extras."""
        if bare.definition:
            return self._reference(bare, bare.definition)
        if bare.name == "Union":
            return self._union(bare)
        if bare.name == "Literal":
            return self._literal(bare)
        if bare.name in SEQUENCES:
            return self._array(bare)
        if bare.name in MAPPINGS:
            return self._mapping(bare)
        if bare.name == "BaseModel" and self._view is not SchemaView.PUBLISHED:
            return {}
        if bare.name not in SCHEMAS:
            self._current.unknown.append(bare.name)
        return dict(SCHEMAS.get(bare.name, {}))

    def _reference(self, cls: Type, definition: Definition) -> Schema:
        """Return a `$ref` to a class, and note that its definition is needed."""
        if self._outer_config and kind_of(self._index, definition) in (ClassKind.DATACLASS, ClassKind.TYPED_DICT):
            cls = cls._replace(outer_config=self._outer_config)
        if cls.arguments and cls not in self._keys:
            self._variants[definition] = self._variants.get(definition, 0) + 1
            if self._variants[definition] > _MOST_VARIANTS:
                return {}
        self._current.referred.append(cls)
        return {"$ref": f"#/$defs/{self._key(cls)}"}

    def _union(self, union: Type) -> Schema:
        options = list[Schema]()
        for member in union.arguments:
            if member.name == "SkipJsonSchema" and self._view is SchemaView.PUBLISHED:
                continue
            schema = self._type(member.arguments[0] if member.name == "SkipJsonSchema" and member.arguments else member)
            options += [each for each in _union_members(schema) if each not in options]
        return {"anyOf": options} if len(options) > 1 else next(iter(options), {})

    def _literal(self, literal: Type) -> Schema:
        values = list[Definition]()
        for value in literal.values:
            nested = self._types.read(*value, {}) if not isinstance(value.node, ast.Constant) else ANY
            values += nested.values or [value]
        schema = self._enum(values)
        if self._view is SchemaView.PUBLISHED and len(schema.get("enum", ())) == 1:
            schema["const"] = schema.pop("enum")[0]
        return schema

    def _array(self, array: Type) -> Schema:
        items = array.arguments
        if array.name in TUPLES and items and ELLIPSIS not in items:
            return self._fixed_array(list(map(self._type, items)), len(items))
        schema = {"type": "array", "items": self._type(items[0] if items else ANY)}
        return schema | {"uniqueItems": True} if array.name in SETS and self._view is SchemaView.PUBLISHED else schema

    def _fixed_array(self, items: list[Schema], required: int) -> Schema:
        return {"type": "array", "prefixItems": items, "minItems": required, "maxItems": len(items)}

    def _mapping(self, mapping: Type) -> Schema:
        key, value = mapping.arguments if len(mapping.arguments) == 2 else (ANY, ANY)
        schema: Schema = {"type": "object", "additionalProperties": self._type(value) or True}
        names = self._type(key) if self._view is SchemaView.PUBLISHED else {}
        is_text = names.pop("type", None) == "string"
        return schema | {"propertyNames": names} if is_text and names else schema

    def _class(self, cls: Type) -> Schema:
        definition = cls.definition
        if definition and not definition.body:  # an alias that contains itself
            self._outer_config = ()
            return self._type(self._types.read(*definition, {}))
        kind = kind_of(self._index, definition)
        if definition is None or kind is ClassKind.PLAIN:
            self._current.unknown.append(cls.name)
            return {}
        docstring = ast.get_docstring(definition.node) if isinstance(definition.node, ast.ClassDef) else None
        notes = {"description": docstring} if docstring else {}
        if kind is ClassKind.ENUM:
            return self._enum(self._enum_values(definition)) | notes
        source = ClassSource(self._index, self._types, definition, cls)
        self._outer_config = source.inner_config
        if not source.has_known_keys:
            self._current.unknown.append(cls.name)
        if self._is_opaque(source):
            return {}
        if kind is ClassKind.ROOT_MODEL:
            declared = [self._field(field) for field in source.fields if field.name == "root"]
            return (declared[0] if declared else self._type(source.root or ANY)) | notes
        if kind is ClassKind.NAMED_TUPLE:
            required = sum(field.is_required for field in source.fields)
            return self._fixed_array(list(map(self._field, source.fields)) or [{}], required)
        return {"title": cls.name, **notes, **self._object(source)}

    def _is_opaque(self, source: ClassSource) -> bool:
        """Return whether the source cannot show the class's schema in this view, so that anything is allowed."""
        if self._view is SchemaView.ACCEPTED:
            return source.converts_its_input or not source.has_known_keys
        return self._view is SchemaView.RETURNED and (source.has_serializer or not source.has_known_keys)

    def _object(self, source: ClassSource) -> Schema:
        properties = dict[str, Schema]()
        required = list[str]()
        for field in source.fields:
            if names := self._names_of(field, source.kind):
                properties |= dict.fromkeys(names, self._field(field))
                required += names if field.is_required and len(names) == 1 else ()
        schema: Schema = {"type": "object", "properties": properties}
        if required:
            schema["required"] = required
        extra = source.config.get("extra")
        if self._view is SchemaView.ACCEPTED or (self._view is SchemaView.PUBLISHED and extra in ("allow", "forbid")):
            schema["additionalProperties"] = extra == "allow"
        more = source.config.get("json_schema_extra")
        return schema | more if self._view is SchemaView.PUBLISHED and isinstance(more, dict) else schema

    def _names_of(self, field: Field, kind: ClassKind) -> list[str]:
        """Return the keys that a field has in this view. It may have none, or several."""
        if self._view is SchemaView.RETURNED:
            # A dataclass or a TypedDict is written by its aliases only inside a model.
            is_uncertain = kind is not ClassKind.MODEL and field.returned_name != field.name
            return [] if is_uncertain or field.options.given & {"exclude", "exclude_if"} else [field.returned_name]
        if field.options.known.get("init") is False:
            return []
        if self._view is SchemaView.ACCEPTED:
            return field.accepted_names
        return [] if field.type.name == "SkipJsonSchema" else field.accepted_names[:1]

    def _field(self, field: Field) -> Schema:
        if (self._view is SchemaView.ACCEPTED and field.is_converted) or (
            self._view is SchemaView.RETURNED and field.has_serializer
        ):
            return {}
        schema = ({"description": field.docstring} if field.docstring else {}) | self._type(field.type)
        if "default" not in field.options.known:
            return schema
        default = field.options.known["default"]
        if self._view is not SchemaView.RETURNED:
            return schema | {"default": default}
        # `name: str = None` is a common slip, which Pydantic lets pass.
        return {"anyOf": [schema, _NULL]} if default is None and _NULL not in schema.get("anyOf", ()) else schema

    def _enum_values(self, enum: Definition) -> list[Definition]:
        """Return the expression of each member of an enum, with `auto()` worked out."""
        is_text = "StrEnum" in map(last_name, self._index.lineage(enum))
        members = [(name, value) for each in enum.body for name, value in assigned(each).items() if name[0] != "_"]
        values = []
        for number, (name, value) in enumerate(members, 1):
            is_automatic = isinstance(value, ast.Call) and ast.unparse(value.func).endswith("auto")
            if is_automatic and (is_text or all(isinstance(each, ast.Call) for _, each in members)):
                values.append(Definition(enum.module, ast.Constant(name.lower() if is_text else number)))
            else:
                values.append(Definition(enum.module, value))
        return values

    def _enum(self, members: list[Definition]) -> Schema:
        known = [self._evaluator.known(module, node, "value") for module, node in members]
        if not known or not all(known):
            return {}
        values = [each["value"] for each in known]
        kinds = {JSON_TYPES.get(type(value).__name__) for value in values}
        return {"enum": values, "type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {"enum": values}


def _union_members(schema: Schema) -> list[Schema]:
    return list(schema["anyOf"]) if schema.keys() == {"anyOf"} else [schema]


def _as_one_of(union: Schema) -> Schema:
    """Rewrite a union's `anyOf` as `oneOf`, as Pydantic does for a union with a discriminator."""
    members = [each for each in _union_members(union) if each != _NULL]
    if len(members) < 2:
        return union
    return {"anyOf": [{"oneOf": members}, _NULL]} if _NULL in _union_members(union) else {"oneOf": members}
