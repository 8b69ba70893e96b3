"""One tool's arguments, public and internal, set against the signature that they feed."""

import json
import re
from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator

from parley_daemon.registry.collector import Metadata
from parley_daemon.registry.internal_args import value_of
from parley_daemon.registry.names import identifiers
from parley_protocol.errors import did_you_mean
from parley_protocol.registry import CallParam, InternalArg, ObjectParam, Param

_NO_CLASS = (
    "",
    "object",
    "dict",
    "Dict",
    "string",
    "integer",
    "number",
    "boolean",
    "array",
    "str",
    "int",
    "float",
    "bool",
    "list",
)
_ANYTHING = {"Any", "object", "BaseModel", "dict"}
_UNKNOWN: Metadata = {"type": ["Any"], "models": [], "has_default": False}


class Models:
    def __init__(self, models: Metadata) -> None:
        self.by_key = models
        self._by_name: dict[str, list[str]] = {}
        for key, model in models.items():
            self._by_name.setdefault(model["name"], []).append(key)

    def named(self, name: str, expected: list[str]) -> list[str]:
        """Of several with one name: the signature's, or else the one in a types file."""
        keys = self._by_name.get(name, [])
        return [k for k in keys if k in expected] or [k for k in keys if self.by_key[k].get("named")] or keys


class Arguments:
    def __init__(self, tool: Metadata, function: Metadata | None, models: Models, report: Callable[..., None]) -> None:
        self.params: dict[str, Param] = {}
        self.object_params: dict[str, ObjectParam] = {}
        self.call_params: dict[str, CallParam] = {}
        self.internal_args: dict[str, InternalArg] = {}
        self._tool, self._function, self._models, self._report = tool, function, models, report

    def take(self, schema: dict[str, Any], hidden: Metadata) -> None:
        properties = {name: each for name, each in schema.get("properties", {}).items() if name not in hidden}
        local = identifiers([*properties, *hidden])
        for name, each in properties.items():
            self._public(name, local[name], each, name in schema.get("required", ()))
        for name, entry in hidden.items():
            self._internal(name, local[name], entry)
        for name, parameter in self._function["parameters"].items() if self._function else ():
            if not parameter["has_default"] and name not in self.call_params:
                self._report(self._tool, f"nothing supplies the required parameter {name!r} of {self._callee}")

    @property
    def _callee(self) -> str:
        function = self._function or {}
        return ".".join(filter(None, (function.get("class"), function.get("method")))) + "()"

    def _public(self, name: str, local: str, schema: dict[str, Any], required: bool) -> None:
        target = schema.get("targetParam") or name
        parameter = self._parameter(target, self._tool)
        # A default that only running the code would give is left to the function, and is none here.
        source = next((each for each in (schema, parameter, self._declared(target)) if "default" in each), {})
        fields: dict[str, Any] = {
            "is_required": required,
            "has_default": bool(source),
            "default": source.get("default"),
            "default_json": repr(source.get("default")),
            "python_name": local,
            "target": target,
            "schema_has_default": source is schema,
            "always_passed": required
            or source is schema
            or (parameter is not _UNKNOWN and not parameter["has_default"]),
        }
        if target in self.call_params:
            self._report(self._tool, f"duplicate name: two arguments feed the parameter {target!r}")
        if (
            fields["always_passed"]
            and not (required or source is schema)
            and not {"None", "Any"} & {*parameter["type"]}
        ):
            self._report(self._tool, f"nothing supplies the required parameter {target!r} when {name!r} is left out")
        may_be_object = "object" in (schema.get("type") or "object")
        if (may_be_object or schema.get("baseModel")) and (
            key := self._model(schema.get("baseModel"), parameter, name, self._tool)
        ):
            class_name, is_dict = self._models.by_key[key]["name"], _takes_dict(parameter)
            self.object_params[name] = ObjectParam(
                **fields, class_name=class_name, model=key, is_optional=not required, is_dict=is_dict
            )
            self.call_params[target] = CallParam(f"{local}_params")
            return
        if not may_be_object and parameter["models"] and not {*parameter["type"]} - {"None"}:
            self._report(self._tool, f"{name!r} is no object, but the signature of {self._callee} has a model there")
        self.params[name] = Param(**fields, item_model=parameter.get("item_model"))
        self.call_params[target] = CallParam(local)

    def _internal(self, name: str, local: str, entry: Metadata) -> None:
        given = entry["definition"]
        target, kind, value = given.get("targetParam") or name, given.get("type") or "", value_of(given)
        parameter = self._parameter(target, entry)
        key = self._model(None if kind in _NO_CLASS else kind, parameter, name, entry)
        if key:
            value = {} if value is None else value
            for problem in _misfits(value, self._models.by_key[key]["schema"]):
                self._report(entry, f"the value of {name!r} does not fit {self._models.by_key[key]['name']}: {problem}")
        is_passed = target not in self.call_params and value is not None
        if target in self.call_params:
            self._report(entry, f"{name!r} is not passed, since a public argument feeds {target!r}", "warning")
        elif is_passed:
            self.call_params[target] = CallParam(f"{local}_params")
        self.internal_args[name] = InternalArg(
            type=self._models.by_key[key]["name"] if key else kind or "object",
            description=given.get("description") or "",
            original_schema=given.get("original_schema") or {},
            was_required=bool(given.get("was_required")),
            value=value,
            target=target,
            model=key,
            is_dict=bool(key) and _takes_dict(parameter),
            is_passed=is_passed,
        )

    def _parameter(self, target: str, place: Metadata) -> Metadata:
        if self._function is None:
            return _UNKNOWN
        parameters = self._function["parameters"]
        if target in parameters and parameters[target]["by_keyword"]:
            return dict(parameters[target])
        if not self._function["takes_any_keyword"]:
            hint = "" if target in parameters else did_you_mean(target, parameters)
            self._report(place, f"{self._callee} takes no keyword {target!r}.{hint}")
        return _UNKNOWN

    def _declared(self, target: str) -> dict[str, Any]:
        """What the tool's own `mcp_service.parameters` say, which may be out of date."""
        service = self._tool["definition"].get("mcp_service")
        declared = service.get("parameters") if isinstance(service, dict) else None
        for each in declared if isinstance(declared, list) else ():
            if (
                isinstance(each, dict)
                and each.get("name") == target
                and each.get("has_default", each.get("is_optional"))
            ):
                return (
                    {"default": each.get("default")}
                    if self._function is None or target not in self._function["parameters"]
                    else {}
                )
        return {}

    def _model(self, named: str | None, parameter: Metadata, argument: str, place: Metadata) -> str | None:
        expected = [key for key in parameter["models"] if key in self._models.by_key]
        keys = self._models.named(named, expected) if named else expected
        if named and len(keys) != 1:
            self._report(
                place, f"{argument!r} names the model {named!r}, of which there {'are several' if keys else 'is none'}"
            )
        elif len(keys) > 1:
            self._report(place, f"{argument!r} could be any of {', '.join(keys)}; choose one with `baseModel`")
        elif (
            named
            and not {*expected} & {*self._models.by_key[keys[0]]["lineage"]}
            and (expected or not _ANYTHING & {*parameter["type"]})
        ):
            wanted = " | ".join((*(key.partition(":")[2] for key in expected), *parameter["type"]))
            self._report(
                place, f"the model of {argument!r} is {named}, but the signature of {self._callee} has {wanted}"
            )
        return keys[0] if len(keys) == 1 else None


def _takes_dict(parameter: Metadata) -> bool:
    return not parameter["models"] and "dict" in parameter["type"]


def _misfits(value: Any, schema: dict[str, Any]) -> list[str]:
    """A field that the model lacks counts too, since Pydantic would drop it in silence."""
    try:
        validator = Draft202012Validator({"additionalProperties": not schema, **schema})
        problems = [
            problem
            for problem in validator.iter_errors(value)
            if not validator.evolve(schema=problem.schema).is_valid(_as_pydantic_reads(problem.instance))
        ]
    except Exception as error:  # a user's `pattern` or bound can be anything
        return [f"it cannot be checked ({error})"]
    return ["".join(f"{step}: " for step in problem.path) + problem.message for problem in problems]


def _as_pydantic_reads(value: Any) -> Any:
    """A number or a boolean that was typed as a string is taken for what it spells."""
    if isinstance(value, str) and re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?", value.lower()):
        return json.loads(value.lower())
    return value
