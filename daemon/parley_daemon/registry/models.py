"""Collects Pydantic models with their JSON Schema, from the source alone."""

import ast
from typing import Any

from parley_daemon.registry.annotations import MAPPINGS, SEQUENCES, Alternative, alternatives, is_model
from parley_daemon.registry.collector import BaseCollector, Metadata
from parley_daemon.registry.index import Definition, Module, last_name
from parley_daemon.registry.inputs import CollectorContext
from parley_daemon.registry.literals import Evaluator

Schema = dict[str, Any]

_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "None": "null", "NoneType": "null"}
_FORMATS = {"datetime": "date-time", "date": "date", "UUID": "uuid", "EmailStr": "email", "HttpUrl": "uri"}
_RULES = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum", "pattern": "pattern"}
_LENGTHS = {"min_length": "min", "max_length": "max"}


class PydanticModelsCollector(BaseCollector):
    """Gives `{"module:Class": {...}}` for the models in the types files, and for any that something refers to."""

    name = "models"

    def collect(self, ctx: CollectorContext) -> Metadata:
        index, found, files = self.run.index, self.run.found, set(map(str, ctx.types_files))
        self._evaluator = Evaluator(index)
        parameters = [each for function in found["services"].values() for each in function["parameters"].values()]
        keys = {key for each in parameters for key in (*each["models"], each.get("item_model"))}
        schemas = [tool["definition"].get("inputSchema", {}) for tool in found["tools"].values()]
        names = {each.get("baseModel") for schema in schemas for each in schema.get("properties", {}).values()}
        names |= {each["definition"].get("type") for tool in found["internal_args"].values() for each in tool.values()}
        return {
            each.key: self._describe(each) | {"named": each.module.path in files}
            for each in index.classes()
            if (each.module.path in files or each.key in keys or last_name(each) in names) and is_model(index, each)
        }

    def validate(self, metadata: Metadata) -> bool:
        bad = [key for key, model in metadata.items() if not isinstance(model.get("schema"), dict)]
        for key in bad:
            self.report(metadata[key], f"{key} has no JSON Schema, so values are not checked against it", "warning")
            metadata[key]["schema"] = {}
        return not bad

    def _describe(self, model: Definition) -> Metadata:
        nested: dict[str, Schema] = {}
        schema = self._schema(model, nested)
        return {
            "name": last_name(model),
            "module": model.module.name,
            "schema": {**({"$defs": nested} if nested else {}), **schema},
            "lineage": [base.key for base in self.run.index.lineage(model) if not isinstance(base, str)],
            "file": model.module.path,
            "line": getattr(model.node, "lineno", 1),
        }

    def _schema(self, model: Definition, nested: dict[str, Schema]) -> Schema:
        lineage, fields, extra = self.run.index.lineage(model), {}, {}
        for base in reversed([each for each in lineage if not isinstance(each, str)]):
            for node in getattr(base.node, "body", ()):
                match node:
                    case ast.AnnAssign(target=ast.Name(id=name)) if not name.startswith("_") and name != "model_config":
                        if "ClassVar" not in ast.unparse(node.annotation):
                            fields[name] = self._field(base.module, name, node, nested)
                    case ast.Assign(targets=[ast.Name(id="model_config")], value=config):
                        if policy := self._keywords(base.module, config).get("extra"):
                            extra = {} if policy == "ignore" else {"additionalProperties": policy == "allow"}
        required = [name for name, _, is_required in fields.values() if is_required]
        properties = {name: schema for name, schema, _ in fields.values()}
        return {
            "title": last_name(model),
            "type": "object",
            "properties": properties,
            **({"required": required} if required else {}),
            **extra,
        }

    def _field(
        self, module: Module, name: str, node: ast.AnnAssign, nested: dict[str, Schema]
    ) -> tuple[str, Schema, bool]:
        schema, default, has_factory = self._type(module, node.annotation, nested), node.value, False
        options: dict[str, Any] = {}
        for call in (*ast.walk(node.annotation), node.value):
            if isinstance(call, ast.Call) and last_name(self.run.index.resolve(module, call.func)) == "Field":
                given = {keyword.arg: keyword.value for keyword in call.keywords}
                options |= self._keywords(module, call)
                has_factory |= "default_factory" in given
                if call is node.value:
                    default = call.args[0] if call.args else given.get("default")
        if isinstance(default, ast.Constant) and default.value is ...:
            default = None
        for each in schema.get("anyOf", [schema]):
            if each.get("type") != "null":
                unit = "Items" if each.get("type") == "array" else "Length"
                each |= {rule: options[key] for key, rule in _RULES.items() if key in options}
                each |= {end + unit: options[key] for key, end in _LENGTHS.items() if key in options}
        schema |= self._evaluator.known(module, default, "default")
        schema |= {"description": options["description"]} if "description" in options else {}
        return str(options.get("alias") or name), schema, default is None and not has_factory

    def _keywords(self, module: Module, node: ast.expr) -> dict[str, Any]:
        if not isinstance(node, ast.Call):
            found = self._evaluator.known(module, node, "value").get("value")
            return found if isinstance(found, dict) else {}
        return {
            k: v for each in node.keywords for k, v in self._evaluator.known(module, each.value, each.arg or "").items()
        }

    def _type(self, module: Module, node: ast.expr | None, nested: dict[str, Schema]) -> Schema:
        options = [self._alternative(each, nested) for each in alternatives(self.run.index, module, node)]
        return options[0] if len(options) == 1 else {"anyOf": options}

    def _alternative(self, each: Alternative, nested: dict[str, Schema]) -> Schema:
        """A type that is not understood allows anything."""
        if each.definition:
            if each.name not in nested:
                nested[each.name] = {}  # first, in case it refers to itself
                nested[each.name] = self._class(each.definition, nested)
            return {"$ref": f"#/$defs/{each.name}"}
        if each.name in _TYPES:
            return {"type": _TYPES[each.name]}
        if each.name in _FORMATS:
            return {"type": "string", "format": _FORMATS[each.name]}
        if each.name == "Literal":
            return self._enum(each.module, each.arguments)
        if each.name in SEQUENCES:
            item = each.arguments[0] if each.arguments and each.name.lower() != "tuple" else None
            return {"type": "array", "items": self._type(each.module, item, nested)}
        if each.name in MAPPINGS:
            value = each.arguments[1] if len(each.arguments) == 2 else None
            return {"type": "object", "additionalProperties": self._type(each.module, value, nested) or True}
        return {}

    def _class(self, cls: Definition, nested: dict[str, Schema]) -> Schema:
        if is_model(self.run.index, cls):
            return self._schema(cls, nested)
        if any(last_name(base).endswith("Enum") for base in self.run.index.lineage(cls)[1:]):
            return self._enum(cls.module, [n.value for n in getattr(cls.node, "body", ()) if isinstance(n, ast.Assign)])
        return {}

    def _enum(self, module: Module, nodes: list[ast.expr]) -> Schema:
        known = [self._evaluator.known(module, node, "value") for node in nodes]
        if not all(known):
            return {}
        kinds = {_TYPES.get(type(each["value"]).__name__) for each in known}
        return {
            "enum": [each["value"] for each in known],
            **({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}),
        }
