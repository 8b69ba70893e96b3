"""Collects the arguments that are hidden from the model: internal factors, and tool_internal_args.json."""

import re
from typing import Any

from parley_protocol.errors import did_you_mean
from parley_registry.collect.collector import BaseCollector
from parley_registry.inputs import CollectorContext
from parley_registry.records import Place, Preset
from parley_registry.source.documents import find_lines, parse_json
from parley_registry.source.sources import Unreadable

_MAPPINGS = ("object", "dict", "any")
_OTHER_TYPES = ("string", "str", "integer", "int", "number", "float", "boolean", "bool", "array", "list")
_SHAPES = {"type": str, "description": str, "targetParam": str, "original_schema": dict}


class InternalArgsCollector(BaseCollector[dict[str, Preset]]):
    """Reads the internal arguments, by tool and by name."""

    name = "internal_args"

    def collect(self, ctx: CollectorContext) -> dict[str, dict[str, Preset]]:
        source = self.state.sources.get(str(ctx.internal_args_path))
        if source is None or not (source.exists or ctx.needs_internal_args):
            return {}
        document = parse_json(source)
        if not isinstance(document, dict) or not all(isinstance(each, dict) for each in document.values()):
            raise Unreadable(source.path, 1, "expected an object of tools, each an object of arguments")
        lines = find_lines(source, [name for tool, arguments in document.items() for name in (tool, *arguments)])
        places = (Place(source.path, line) for line in lines)
        found = {}
        for tool, arguments in document.items():
            place = next(places)
            found[tool] = {name: self._preset(name, next(places), each) for name, each in arguments.items()}
            if arguments and tool not in self.state.tools:
                self._report_unknown_tool(place, tool, set(arguments), self.state.tools.keys() - document.keys())
        return found

    def validate(self, found: dict[str, dict[str, Preset]]) -> dict[str, dict[str, Preset]]:
        """Return each tool's internal arguments, from the file and from the tool's own `mcp_service_factors`.

        Where both have one name, the factor is used.
        """
        joined = {}
        for name, tool in self.state.tools.items():
            stored = found.get(name, {})
            for argument in sorted(stored.keys() & {*tool.hidden, *tool.defaults}):
                message = f"tool {name!r} has a factor {argument!r}, so this entry is not used"
                self.report(stored.pop(argument).place, message, "warning")
            joined[name] = stored | tool.hidden
        return joined

    def _preset(self, name: str, place: Place, given: Any) -> Preset:
        """Read one argument. A malformed one is reported but kept, with no value, so that it is still hidden."""
        if not _is_well_formed(given):
            self.report(place, f"internal argument {name!r} must be an object with a `type` and an `original_schema`")
            return Preset(place=place, target=name)
        return Preset(
            place=place,
            target=given.get("targetParam") or name,
            value=_value_of(given),
            type_name=given.get("type") or "",
            description=given.get("description") or "",
            original_schema=given.get("original_schema") or {},
            was_required=bool(given.get("was_required")),
        )

    def _report_unknown_tool(self, place: Place, tool: str, arguments: set[str], others: set[str]) -> None:
        """Report internal arguments for a tool that does not exist.

        It is an error if the tool looks renamed, because the caller could then set what was meant to be hidden.
        """
        published = {name: self.state.tools[name].input_schema.get("properties", {}) for name in sorted(others)}
        hint = did_you_mean(tool, [name for name, properties in published.items() if arguments & properties.keys()])
        message = f"there is no tool {tool!r}, so these arguments are hidden from none.{hint}"
        self.report(place, message, "error" if hint else "warning")


def model_name_of(preset: Preset) -> str | None:
    """Return the model that a preset's `type` names. A JSON type, or a Python one such as `List[str]`, gives None."""
    name = re.sub(r"^Optional\[(.*)\]$|\s*\|\s*None$", r"\1", preset.type_name.strip())
    return name if name.isidentifier() and name.lower() not in (*_MAPPINGS, *_OTHER_TYPES) else None


def _value_of(definition: dict[str, Any]) -> Any:
    """Return an argument's stored value, with its schema's defaults filled in.

    Editors write `{}` for no value, whatever the type.
    """
    schema = definition.get("original_schema") or {}
    value = definition.get("value")
    kinds = {str(each).lower() for each in (definition.get("type"), schema.get("type"))}
    is_unset = value == {} and ("default" in schema or not kinds.isdisjoint(_OTHER_TYPES))
    return _with_schema_defaults(None if is_unset else value, schema)


def _with_schema_defaults(value: Any, schema: Any) -> Any:
    """Return `value`, with whatever it lacks taken from the defaults in `schema`, at any depth."""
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
        name: each and _with_schema_defaults(each, properties.get(name)) for name, each in (value or {}).items()
    }


def _is_well_formed(definition: Any) -> bool:
    return isinstance(definition, dict) and all(
        isinstance(definition.get(k) or kind(), kind) for k, kind in _SHAPES.items()
    )
