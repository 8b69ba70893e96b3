"""Collects tool_internal_args.json: arguments that reach the call but are hidden from the model."""

import re
from typing import Any

from parley_daemon.features.registry.collector import BaseCollector, Metadata
from parley_daemon.features.registry.documents import json_of, lines_of
from parley_daemon.features.registry.inputs import CollectorContext
from parley_daemon.features.registry.sources import Unreadable
from parley_protocol.errors import did_you_mean

_MAPPINGS = ("object", "dict", "any")
_OTHER_TYPES = ("string", "str", "integer", "int", "number", "float", "boolean", "bool", "array", "list")
_SHAPES = {"type": str, "description": str, "targetParam": str, "original_schema": dict}


class InternalArgsCollector(BaseCollector):
    """Reads the internal arguments.

    Gives `{tool: {argument: {definition, file, line}}}`.
    """

    name = "internal_args"

    def collect(self, ctx: CollectorContext) -> Metadata:
        source = self.run.sources.get(str(ctx.internal_args_path))
        if source is None or not (source.exists or ctx.needs_internal_args):
            return {}
        document = json_of(source)
        if not isinstance(document, dict) or not all(isinstance(each, dict) for each in document.values()):
            raise Unreadable(source.path, 1, "expected an object of tools, each an object of arguments")
        lines = lines_of(source, [name for tool, arguments in document.items() for name in (tool, *arguments)])
        found = {}
        for tool, arguments in document.items():
            place = {"file": source.path, "line": next(lines)}
            found[tool] = {name: {**place, "line": next(lines), "definition": each} for name, each in arguments.items()}
            if arguments and tool not in self.run.found["tools"]:
                self._report_stray(place, tool, arguments, self.run.found["tools"].keys() - document.keys())
        return found

    def _report_stray(self, place: Metadata, tool: str, arguments: Metadata, others: set[str]) -> None:
        """After a rename, what was hidden is the caller's to choose."""
        schemas = {name: self.run.found["tools"][name]["definition"].get("inputSchema", {}) for name in sorted(others)}
        exposed = [name for name, schema in schemas.items() if arguments.keys() & schema.get("properties", {}).keys()]
        hint = did_you_mean(tool, exposed)
        message = f"there is no tool {tool!r}, so these arguments are hidden from none.{hint}"
        self.report(place, message, "error" if hint else "warning")

    def validate(self, metadata: Metadata) -> bool:
        """A bad entry stays, with no value, so that its argument is still hidden."""
        bad = [
            (name, entry)
            for tool in metadata.values()
            for name, entry in tool.items()
            if not _is_sound(entry["definition"])
        ]
        for name, entry in bad:
            self.report(entry, f"internal argument {name!r} must be an object with a `type` and an `original_schema`")
            entry["definition"] = {}
        return not bad


def model_name_of(definition: dict[str, Any]) -> str | None:
    """`type` may as well be a JSON type, or a Python one such as `List[str]`."""
    name = re.sub(r"^Optional\[(.*)\]$|\s*\|\s*None$", r"\1", (definition.get("type") or "").strip())
    return name if name.isidentifier() and name.lower() not in (*_MAPPINGS, *_OTHER_TYPES) else None


def value_of(definition: dict[str, Any]) -> Any:
    """The stored value, over the defaults in its schema. Editors write `{}` for none, whatever the type."""
    schema = definition.get("original_schema") or {}
    value = definition.get("value")
    kinds = {str(each).lower() for each in (definition.get("type"), schema.get("type"))}
    is_unset = value == {} and ("default" in schema or not kinds.isdisjoint(_OTHER_TYPES))
    return _over_defaults(None if is_unset else value, schema)


def _over_defaults(value: Any, schema: Any) -> Any:
    if not isinstance(schema, dict):
        return value
    value = schema.get("default") if value is None else value
    properties = schema.get("properties")
    if not isinstance(properties, dict) or not isinstance(value, dict | None):
        return value
    defaults = {
        name: each["default"] for name, each in properties.items() if isinstance(each, dict) and "default" in each
    }
    return defaults | {
        name: each and _over_defaults(each, properties.get(name)) for name, each in (value or {}).items()
    }


def _is_sound(definition: Any) -> bool:
    return isinstance(definition, dict) and all(
        isinstance(definition.get(k) or kind(), kind) for k, kind in _SHAPES.items()
    )
