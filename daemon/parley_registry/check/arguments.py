"""Compares one tool's arguments, public and internal, with the parameters of the function that they feed."""

from typing import Any, Protocol

from msgspec import UNSET, structs

from parley_protocol.errors import did_you_mean
from parley_protocol.registry import CallParam, InternalArg, ObjectParam, Param
from parley_registry.check.published import property_for
from parley_registry.collect.internal_args import model_name_of
from parley_registry.collect.models import ModelLookup
from parley_registry.names import identifiers
from parley_registry.records import Function, Parameter, Place, Preset, Schema, Severity, ToolDefinition
from parley_registry.schema.drift import SchemaComparison, validation_errors
from parley_registry.schema.subschemas import dereferenced

_ANYTHING = {"Any", "object", "BaseModel", "dict"}
_UNKNOWN = Parameter(has_default=False, by_keyword=True, kinds=["Any"])


class Report(Protocol):
    """Records a diagnostic about a place in the project."""

    def __call__(self, place: Place, message: str, severity: Severity = "error") -> None: ...


class ToolArguments:
    """The parameters of one tool, and the expressions that pass them to its function."""

    def __init__(self, tool: ToolDefinition, function: Function | None, models: ModelLookup, report: Report) -> None:
        self.params: dict[str, Param] = {}
        self.object_params: dict[str, ObjectParam] = {}
        self.call_params: dict[str, CallParam] = {}
        self.internal_args: dict[str, InternalArg] = {}
        self.other_keys_except: list[str] | None = None
        self._tool = tool
        self._function = function
        self._callee = function.title if function else "()"
        self._models = models
        self._report = report

    def analyze(self, schema: Schema, hidden: dict[str, Preset], *, is_valid: bool) -> None:
        """Work out how each argument is passed, and report what does not fit the function.

        The defaults from `mcp_service_factors` are written into `schema`. Unless it `is_valid`, the schema is not
        compared with the signature.
        """
        self._schema = schema
        self._compares = is_valid and not self._tool.is_derived
        properties = schema["properties"]
        python_names = identifiers([*properties, *hidden])
        required = schema.get("required", ())
        presets = {property_for(schema, name, each): each for name, each in self._tool.defaults.items()}
        for name in properties:
            self._add_public(name, python_names[name], required=name in required, preset=presets.get(name))
        for name, preset in hidden.items():
            self._add_internal(name, python_names[name], preset)
        if self._function and (schema.get("additionalProperties", False) is not False or "patternProperties" in schema):
            self._allow_other_keys(self._function, list(python_names))
        for name in (str(each) for each in required if str(each) not in python_names):
            self._report(self._tool.place, f"{name!r} is required, but is no property.{did_you_mean(name, properties)}")
        for name, parameter in self._function.parameters.items() if self._function else ():
            if not parameter.has_default and name not in self.call_params:
                reason = "" if parameter.is_json else f", and no JSON value is a {parameter.written}"
                self._report(
                    self._tool.place, f"nothing supplies the required parameter {name!r} of {self._callee}{reason}"
                )

    def _allow_other_keys(self, function: Function, known: list[str]) -> None:
        """Let keys that the schema does not name reach the function's `**kwargs`, or warn that it has none.

        They never reach a parameter that is hidden, or that the tool does not publish.
        """
        if function.takes_any_keyword:
            targets = [each.target for each in self.internal_args.values()]
            self.other_keys_except = sorted({*known, *targets, *self.call_params, *function.parameters})
        else:
            message = f"`inputSchema` allows other keys, which {self._callee} does not take, so they are dropped"
            self._report(self._tool.place, message, "warning")

    def _add_public(self, name: str, python_name: str, *, required: bool, preset: Preset | None) -> None:
        """Check and add an argument that the caller may send."""
        place = self._tool.place
        schema = self._schema["properties"][name]
        target = schema.get("targetParam") or (preset.target if preset else name)
        parameter = self._parameter(target, place)
        self._check_not_fed_yet(target, place)
        key = self._public_model(name, schema, parameter)
        accepts = self._models.accepts(key) if key and schema.get("type") == "object" else parameter.accepts
        preset_value = self._preset_value(name, preset, accepts) if preset else None
        if isinstance(preset_value, dict) and isinstance(schema.get("default"), dict):
            preset_value = schema["default"] | preset_value
        # A preset that lacks required fields is not published as the default: the caller has to send the rest.
        if preset_value is not None and not validation_errors(preset_value, accepts):
            schema = self._schema["properties"][name] = schema | {"default": preset_value}
        self._check_public(name, schema, parameter, accepts, preset_value)
        default = self._default(target, schema, parameter) if preset_value is None else preset_value
        # A derived tool's default is only the JSON form of the function's own.
        is_supplied = required or ("default" in schema and not self._tool.is_derived)
        is_needed = parameter is not _UNKNOWN and not parameter.has_default
        if is_needed and not is_supplied and not {"None", "Any"} & {*parameter.kinds}:
            message = f"nothing supplies the required parameter {target!r} when {name!r} is left out"
            self._report(place, f"{message}; list it under `required`")
        param = Param(
            is_required=required,
            has_default=default is not UNSET,
            default=None if default is UNSET else default,
            default_json=repr(None if default is UNSET else default),
            python_name=python_name,
            target=target,
            schema_has_default="default" in schema,
            always_passed=is_supplied or is_needed,
            item_model=None if key else parameter.item_model,
            merges_default=isinstance(preset_value, dict),
        )
        if key is None:
            self.params[name] = param
        else:
            self.object_params[name] = ObjectParam(
                **structs.asdict(param),
                class_name=self._models.by_key[key].name,
                model=key,
                is_optional=not required,
                is_dict=_takes_dict(parameter),
            )
        self.call_params[target] = CallParam(f"{python_name}_params" if key else python_name)

    def _preset_value(self, name: str, preset: Preset, accepts: Schema) -> Any:
        """Return the value of a `signature_defaults` factor, and report where it does not fit.

        Fields that are null are left out: editors write that for no value.
        """
        value = preset.value
        if isinstance(value, dict):
            value = {field: each for field, each in value.items() if each is not None} or None
        for problem in () if value is None else validation_errors(value, accepts, partial=True):
            self._report(preset.place, f"the default of {name!r} does not fit {self._callee}: {problem}")
        return value

    def _default(self, target: str, schema: Schema, parameter: Parameter) -> Any:
        """Return an argument's default, or UNSET if it has none or only running the code would give it."""
        declared = self._tool.declared.get(target) if parameter is _UNKNOWN else None
        if "default" in schema:
            return schema["default"]
        if declared and (declared.is_optional if declared.has_default is None else declared.has_default):
            return None if declared.default is UNSET else declared.default
        return parameter.default

    def _public_model(self, name: str, schema: Schema, parameter: Parameter) -> str | None:
        """Return the key of the model that a public argument is converted to, if there is exactly one."""
        named = schema.get("baseModel")
        kinds = schema.get("type") or "object"
        may_be_object = named or (isinstance(kinds, (str, list)) and "object" in kinds)
        key = self._model(named, parameter, name, self._tool.place) if may_be_object else None
        if key is None or named or not self._has_other_objects(parameter):
            return key
        published = schema.get("properties", {}).keys()
        is_just_the_model = published and published <= self._models.accepts(key).get("properties", {}).keys()
        return key if is_just_the_model else None

    def _has_other_objects(self, parameter: Parameter) -> bool:
        """Return whether a parameter takes objects besides its model, as `Filter | dict` does."""
        members = [dereferenced(parameter.accepts, each) for each in parameter.accepts.get("anyOf", ())]
        return sum(each.get("type", "object") == "object" for each in members) > 1

    def _check_public(
        self, name: str, schema: Schema, parameter: Parameter, accepts: Schema, preset_value: Any
    ) -> None:
        """Report where a public argument's schema or default does not fit its parameter."""
        place = self._tool.place
        is_object = schema.get("type") == "object" and not parameter.models
        if is_object and parameter.foreign:
            cure = "so it is not checked. Name its file with --types"
            self._report(
                place, f"the type of {name!r}, {parameter.foreign[0]}, is in no file that was read, {cure}", "warning"
            )
        elif self._tool.is_derived and parameter.unknown:
            cure = "Name its file with --types, or annotate it with a type that JSON has"
            self._report(
                place, f"the source does not show the schema of {parameter.unknown[0]} in {name!r}. {cure}", "warning"
            )
        if not self._compares:
            return
        published = {word: value for word, value in schema.items() if word != "baseModel"}  # which `_model` has checked
        comparison = SchemaComparison(self._schema, accepts, self._models.is_a)
        for message, severity in comparison.problems(published, name, preset=preset_value):
            self._report(place, message, severity)
        if not parameter.is_json and parameter.unknown:
            self._report(
                place, f"no JSON value is a {parameter.unknown[0]}, so {name!r} arrives unconverted", "warning"
            )
        is_converted = "$defs" in accepts or "properties" in accepts
        if is_converted and schema.get("default") is not None:
            for problem in validation_errors(schema["default"], accepts):
                self._report(place, f"the default of {name!r} does not fit {self._callee}: {problem}")

    def _add_internal(self, name: str, python_name: str, preset: Preset) -> None:
        """Check and add an argument that is hidden from the caller."""
        value = preset.value
        parameter = self._parameter(preset.target, preset.place)
        key = None if isinstance(value, list) else self._model(model_name_of(preset), parameter, name, preset.place)
        kind = self._models.by_key[key].name if key else preset.type_name or "object"
        value = {} if key and value is None else value
        accepts = self._models.accepts(key) if key else parameter.accepts
        value, problems = _without_empty_placeholders(value, accepts, may_be_unset=parameter.has_default)
        for problem in problems:
            self._report(preset.place, f"the value of {name!r} does not fit {kind if key else self._callee}: {problem}")
        if is_passed := self._check_not_fed_yet(preset.target, preset.place) and value is not None:
            self.call_params[preset.target] = CallParam(f"{python_name}_params")
        self.internal_args[name] = InternalArg(
            type=kind,
            description=preset.description,
            original_schema=preset.original_schema,
            was_required=preset.was_required,
            value=value,
            target=preset.target,
            model=key,
            is_dict=bool(key) and _takes_dict(parameter),
            is_passed=is_passed,
        )

    def _check_not_fed_yet(self, target: str, place: Place) -> bool:
        """Return whether no argument feeds the parameter `target` yet. If one does, report that."""
        if target in self.call_params:
            self._report(place, f"duplicate name: two arguments feed the parameter {target!r}")
        return target not in self.call_params

    def _parameter(self, target: str, place: Place) -> Parameter:
        """Return the function's parameter `target`, or `_UNKNOWN`. One that cannot be passed by keyword is reported."""
        if self._function is None:
            return _UNKNOWN
        parameters = self._function.parameters
        if target in parameters and parameters[target].by_keyword:
            return parameters[target]
        if not self._function.takes_any_keyword or target in parameters:
            hint = " Take the `/` out of its signature." if target in parameters else did_you_mean(target, parameters)
            self._report(place, f"{self._callee} takes no keyword {target!r}.{hint}")
        return _UNKNOWN

    def _model(self, named: str | None, parameter: Parameter, argument: str, place: Place) -> str | None:
        """Return the key of the model that is `named`, or else of the signature's, and report a mismatch.

        A union of several models gives None, and is left to the server.
        """
        if named in parameter.kinds:  # an enum, a dataclass, or a class from a file that was not read
            return None
        expected = [key for key in parameter.models if key in self._models.by_key]
        keys = self._models.named(named, expected) if named else expected
        if len(keys) != 1:
            if named:
                there = "are several" if keys else "is none"
                self._report(place, f"{argument!r} names the model {named!r}, of which there {there}")
            return None
        takes_any = not expected and _ANYTHING.intersection(parameter.kinds)
        if not takes_any and set(expected).isdisjoint(self._models.by_key[keys[0]].lineage):
            wanted = " | ".join((*(key.partition(":")[2] for key in expected), *parameter.kinds))
            message = f"the model of {argument!r} is {named}, but the signature of {self._callee} has {wanted}"
            self._report(place, message)
        return keys[0]


def _without_empty_placeholders(value: Any, accepts: Schema, *, may_be_unset: bool) -> tuple[Any, list[str]]:
    """Return the value to pass, and the ways in which it does not fit.

    Editors write null and {} for no value, so those are dropped where they would not fit.
    """
    problems = [] if value is None else validation_errors(value, accepts)
    if not (problems and isinstance(value, dict)):
        return value, problems
    value = {field: each for field, each in value.items() if each is not None}
    problems = validation_errors(value, accepts)
    return (None, []) if problems and not value and may_be_unset else (value, problems)


def _takes_dict(parameter: Parameter) -> bool:
    return not parameter.models and "dict" in parameter.kinds
