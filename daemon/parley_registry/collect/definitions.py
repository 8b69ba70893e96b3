"""Reads one tool's definition, in whichever kind of file it stood."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import UNSET

from parley_protocol.errors import closest, did_you_mean
from parley_registry.records import Address, DeclaredParameter, Place, Preset, ToolDefinition

_KEYS = ("name", "title", "description", "annotations", "inputSchema", "outputSchema")
_OWN_KEYS = ("mcp_service", "handler", "mcp_service_factors")
_HANDLER_KEYS = ("class", "module", "method", "instance", "getter")
_FACTOR_KEYS = ("source", "type", "baseModel", "targetParam", "default", "parameters", "description")
_SOURCES = ("internal", "signature_defaults")
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


class Malformed(Exception):
    """A definition that cannot be used. The message says why."""


class DefinitionReader:
    """Reads one definition, and warns of each key that it does not understand."""

    def __init__(self, place: Place, warn: Callable[[str], None]) -> None:
        self._place = place
        self._warn = warn

    def read(self, given: dict[str, Any]) -> ToolDefinition:
        """Return the tool that a definition describes, or raise `Malformed`."""
        _refuse_misspelt(given)
        self._warn_of_unknown_keys(given, (*_KEYS, *_OWN_KEYS), "")
        tool = ToolDefinition(
            place=self._place,
            name=given["name"],
            description=str(given.get("description") or ""),
            title=str(given["title"]) if given.get("title") else None,
            annotations=self._annotations(given),
            input_schema=_input_schema(given),
            output_schema=_object(given, "outputSchema"),
            address=self._address(given),
            declared=_declared(given.get("mcp_service")),
        )
        for name, factor in _object(given, "mcp_service_factors").items():
            if not isinstance(factor, dict) or factor.get("source") not in _SOURCES:
                raise Malformed(f"the factor {name!r} needs a `source`: {' or '.join(_SOURCES)}")
            presets = tool.hidden if factor["source"] == "internal" else tool.defaults
            presets[name] = self._preset(name, factor)
        return tool

    def _annotations(self, given: dict[str, Any]) -> dict[str, Any]:
        annotations = _object(given, "annotations")
        self._warn_of_unknown_keys(annotations, ("title", *_HINTS), " in `annotations`")
        has_flags = all(isinstance(annotations.get(hint, False), bool) for hint in _HINTS)
        if not has_flags or not isinstance(annotations.get("title", ""), str):
            raise Malformed("in `annotations`, each hint must be true or false, and `title` must be text")
        return {key: value for key, value in annotations.items() if key in ("title", *_HINTS)}

    def _address(self, given: dict[str, Any]) -> Address:
        service = given.get("mcp_service")
        method = service.get("name") if isinstance(service, dict) else service
        if not isinstance(method or "", str):
            raise Malformed("`mcp_service` must be a name, or an object with a `name`")
        handler = given.get("handler") or {}
        if not isinstance(handler, dict) or not all(isinstance(each or "", str) for each in handler.values()):
            raise Malformed("`handler` must be an object of names")
        self._warn_of_unknown_keys(handler, _HANDLER_KEYS, " in `handler`")
        return Address(
            method=handler.get("method") or method or None,
            class_name=handler.get("class") or None,
            module=handler.get("module") or None,
            instance=handler.get("instance") or None,
            getter=handler.get("getter") or None,
        )

    def _preset(self, name: str, factor: dict[str, Any]) -> Preset:
        """Read one entry of `mcp_service_factors`."""
        self._warn_of_unknown_keys(factor, _FACTOR_KEYS, f" in the factor {name!r}")
        if not all(isinstance(factor.get(key) or "", str) for key in ("type", "baseModel", "targetParam")):
            raise Malformed(f"`type` and `targetParam` of the factor {name!r} must be names")
        fields = factor.get("parameters") or []
        if not isinstance(fields, list) or not all(isinstance(each, dict) and "name" in each for each in fields):
            raise Malformed(f"`parameters` of the factor {name!r} must be a list of objects, each with a `name`")
        defaults = {
            str(each["name"]): each.get("default") for each in fields if each.get("has_default", "default" in each)
        }
        value = factor.get("default")
        if defaults and isinstance(value, dict | None):
            value = defaults | (value or {})
        return Preset(
            place=self._place,
            target=factor.get("targetParam") or name,
            value=value,
            type_name=factor.get("baseModel") or factor.get("type") or "",
            description=str(factor.get("description") or ""),
        )

    def _warn_of_unknown_keys(self, given: Iterable[str], known: tuple[str, ...], where: str) -> None:
        for key in given:
            if key not in known:
                self._warn(f"the key {key!r}{where} is not understood, and has no effect.{did_you_mean(key, known)}")


def _refuse_misspelt(given: dict[str, Any]) -> None:
    """Raise if `inputSchema` or `mcp_service_factors` is misspelt. The tool would still be served, but wrongly."""
    for key in given:
        if "inputSchema" not in given and closest(key, ["inputschema", "outputschema"]) == "inputschema":
            raise Malformed(f"it has `{key}`, where `inputSchema` belongs")
        if "mcp_service_factors" not in given and "factor" in key.lower() and closest(key, ["mcp_service_factors"]):
            raise Malformed(f"it has `{key}`, where `mcp_service_factors` belongs")


def _object(given: dict[str, Any], key: str) -> dict[str, Any]:
    value = given.get(key) or {}
    if not isinstance(value, dict):
        raise Malformed(f"`{key}` must be an object")
    return value


def _input_schema(given: dict[str, Any]) -> dict[str, Any]:
    schema = given.get("inputSchema", {})
    properties = schema.get("properties", {}) if isinstance(schema, dict) else None
    if not isinstance(properties, dict) or not all(isinstance(each, dict) for each in properties.values()):
        raise Malformed("`inputSchema`, its `properties` and each of those must be objects")
    if not isinstance(schema.get("required", []), list):
        raise Malformed("`required` must be a list")
    names = [each.get(key) or "" for each in properties.values() for key in ("baseModel", "targetParam")]
    if not all(isinstance(name, str) for name in names):
        raise Malformed("`baseModel` and `targetParam` must be names")
    return dict(schema)


def _declared(service: object) -> dict[str, DeclaredParameter]:
    """Read `mcp_service.parameters`, the tool's own copy of its function's signature."""
    listed = service.get("parameters") if isinstance(service, dict) else None
    return {
        str(each.get("name")).lstrip("*"): DeclaredParameter(
            type_name=str(each.get("type") or ""),
            has_default=bool(each["has_default"]) if "has_default" in each else None,
            is_optional=bool(each.get("is_optional")),
            default=each.get("default", UNSET),
        )
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
    }
