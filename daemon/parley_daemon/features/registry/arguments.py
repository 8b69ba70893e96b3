"""One tool's arguments, public and internal, set against the signature that they feed."""

from typing import Any, Protocol

from parley_daemon.features.registry.collector import Metadata, Severity
from parley_daemon.features.registry.drift import Comparison, misfits
from parley_daemon.features.registry.internal_args import model_name_of, value_of
from parley_daemon.features.registry.json_schema import Schema
from parley_daemon.features.registry.models import Models
from parley_daemon.features.registry.names import identifiers
from parley_protocol.errors import did_you_mean
from parley_protocol.registry import CallParam, InternalArg, ObjectParam, Param

_ANYTHING = {"Any", "object", "BaseModel", "dict"}
_UNKNOWN: Metadata = {"type": ["Any"], "models": [], "has_default": False}


class Report(Protocol):
    """Records a diagnostic about a place in the project."""

    def __call__(self, place: Metadata, message: str, severity: Severity = "error") -> None: ...


class Arguments:
    """The parameters of one tool, and the expressions that pass them to its function."""

    def __init__(self, tool: Metadata, function: Metadata | None, models: Models, report: Report) -> None:
        self.params: dict[str, Param] = {}
        self.object_params: dict[str, ObjectParam] = {}
        self.call_params: dict[str, CallParam] = {}
        self.internal_args: dict[str, InternalArg] = {}
        self._tool = tool
        self._function = function
        self._models = models
        self._report = report
        self._declared = _declared_parameters(tool["definition"])

    def take(self, schema: Schema, hidden: Metadata) -> None:
        properties = {name: each for name, each in schema.get("properties", {}).items() if name not in hidden}
        local = identifiers([*properties, *hidden])
        required = schema.get("required", ())
        for name, each in properties.items():
            self._public(name, local[name], each, name in required)
        for name, entry in hidden.items():
            self._internal(name, local[name], entry)
        for name in (str(each) for each in required if str(each) not in local):
            self._report(self._tool, f"{name!r} is required, but is no property.{did_you_mean(name, properties)}")
        if self._function:
            self._compare_with(self._function)

    @property
    def _callee(self) -> str:
        function = self._function or {}
        return ".".join(filter(None, (function.get("class"), function.get("method")))) + "()"

    def _compare_with(self, function: Metadata) -> None:
        for name, parameter in function["parameters"].items():
            if not parameter["has_default"] and name not in self.call_params:
                self._report(self._tool, f"nothing supplies the required parameter {name!r} of {self._callee}")
        stale = sorted(self._declared.keys() - {*function["parameters"], "self"})
        if stale and not function["takes_any_keyword"]:
            self._report(self._tool, f"`mcp_service` lists {', '.join(stale)}, which {self._callee} lacks", "warning")

    def _public(self, name: str, local: str, schema: Schema, required: bool) -> None:
        target = schema.get("targetParam") or name
        parameter = self._parameter(target, self._tool)
        self._claim(target, self._tool)
        default = self._default(target, schema, parameter)
        is_supplied = required or "default" in schema
        is_needed = parameter is not _UNKNOWN and not parameter["has_default"]
        if is_needed and not is_supplied and not {"None", "Any"} & {*parameter["type"]}:
            message = f"nothing supplies the required parameter {target!r} when {name!r} is left out"
            self._report(self._tool, f"{message}; list it under `required`")
        fields: dict[str, Any] = {
            "is_required": required,
            "has_default": bool(default),
            "default": default.get("default"),
            "default_json": repr(default.get("default")),
            "python_name": local,
            "target": target,
            "schema_has_default": "default" in schema,
            "always_passed": is_supplied or is_needed,
        }
        key = self._public_model(name, schema, parameter)
        if key is None:
            self.params[name] = Param(**fields, item_model=parameter.get("item_model"))
        else:
            class_name = self._models.by_key[key]["name"]
            is_dict = _takes_dict(parameter)
            self.object_params[name] = ObjectParam(
                **fields, class_name=class_name, model=key, is_optional=not required, is_dict=is_dict
            )
        self.call_params[target] = CallParam(f"{local}_params" if key else local)

    def _default(self, target: str, schema: Schema, parameter: Metadata) -> Metadata:
        """`{"default": value}` or nothing. One that only running the code would give is left to the function."""
        declared = self._declared.get(target, {}) if parameter is _UNKNOWN else {}
        if "default" not in schema and declared.get("has_default", declared.get("is_optional")):
            return {"default": declared.get("default")}
        return next(({"default": each["default"]} for each in (schema, parameter) if "default" in each), {})

    def _public_model(self, name: str, schema: Schema, parameter: Metadata) -> str | None:
        named = schema.get("baseModel")
        kinds = schema.get("type") or "object"
        may_be_object = named or (isinstance(kinds, (str, list)) and "object" in kinds)
        key = self._model(named, parameter, name, self._tool) if may_be_object else None
        if schema.get("type") == "object" and not key and (foreign := parameter.get("foreign")):
            cure = "so it is not checked. Name its file with --types"
            self._report(
                self._tool, f"the type of {name!r}, {foreign[0]}, is in no file that was read, {cure}", "warning"
            )
        accepts = self._models.accepts(key) if key and schema.get("type") == "object" else parameter.get("accepts", {})
        published = {word: value for word, value in schema.items() if word != "baseModel"}  # which `_model` has checked
        for message, severity in Comparison(accepts, self._models.is_a).problems(published, name):
            self._report(self._tool, message, severity)
        return key

    def _internal(self, name: str, local: str, entry: Metadata) -> None:
        given = entry["definition"]
        target = given.get("targetParam") or name
        value = value_of(given)
        parameter = self._parameter(target, entry)
        if (named := model_name_of(given)) in parameter["type"]:  # an enum is no model
            named = None
        key = None if isinstance(value, list) else self._model(named, parameter, name, entry)
        kind = self._models.by_key[key]["name"] if key else given.get("type") or "object"
        value = {} if key and value is None else value
        accepts = self._models.accepts(key) if key else parameter.get("accepts", {})
        value, problems = _as_editors_mean(value, accepts, may_be_unset=parameter["has_default"])
        for problem in problems:
            self._report(entry, f"the value of {name!r} does not fit {kind if key else self._callee}: {problem}")
        if is_passed := self._claim(target, entry) and value is not None:
            self.call_params[target] = CallParam(f"{local}_params")
        self.internal_args[name] = InternalArg(
            type=kind,
            description=given.get("description") or "",
            original_schema=given.get("original_schema") or {},
            was_required=bool(given.get("was_required")),
            value=value,
            target=target,
            model=key,
            is_dict=bool(key) and _takes_dict(parameter),
            is_passed=is_passed,
        )

    def _claim(self, target: str, place: Metadata) -> bool:
        if target in self.call_params:
            self._report(place, f"duplicate name: two arguments feed the parameter {target!r}")
        return target not in self.call_params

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

    def _model(self, named: str | None, parameter: Metadata, argument: str, place: Metadata) -> str | None:
        """The one that is named, or else the signature's. A union of several is left to the server."""
        expected = [key for key in parameter["models"] if key in self._models.by_key]
        keys = self._models.named(named, expected) if named else expected
        if len(keys) != 1:
            if named:
                there = "are several" if keys else "is none"
                self._report(place, f"{argument!r} names the model {named!r}, of which there {there}")
            return None
        takes_any = not expected and _ANYTHING.intersection(parameter["type"])
        if not takes_any and set(expected).isdisjoint(self._models.by_key[keys[0]]["lineage"]):
            wanted = " | ".join((*(key.partition(":")[2] for key in expected), *parameter["type"]))
            self._report(
                place, f"the model of {argument!r} is {named}, but the signature of {self._callee} has {wanted}"
            )
        return keys[0]


def _as_editors_mean(value: Any, accepts: Schema, *, may_be_unset: bool) -> tuple[Any, list[str]]:
    """The value to pass, and how it does not fit. Editors write null and {} for no value."""
    problems = [] if value is None else misfits(value, accepts)
    if not (problems and isinstance(value, dict)):
        return value, problems
    value = {field: each for field, each in value.items() if each is not None}
    problems = misfits(value, accepts)
    return (None, []) if problems and not value and may_be_unset else (value, problems)


def _takes_dict(parameter: Metadata) -> bool:
    return not parameter["models"] and "dict" in parameter["type"]


def _declared_parameters(definition: dict[str, Any]) -> dict[str, Metadata]:
    """What the tool's own `mcp_service.parameters` say, which may be out of date."""
    service = definition.get("mcp_service")
    declared = service.get("parameters") if isinstance(service, dict) else None
    listed = declared if isinstance(declared, list) else ()
    return {str(each.get("name")).lstrip("*"): each for each in listed if isinstance(each, dict)}
