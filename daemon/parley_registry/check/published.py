"""A tool's input and output schemas, as its server publishes them."""

from parley_registry.records import Function, Preset, Schema, ToolDefinition
from parley_registry.schema.subschemas import dereferenced, walk, with_property


def input_schema(tool: ToolDefinition, function: Function | None, hidden: dict[str, Preset]) -> Schema:
    """Return a tool's input schema, without the hidden arguments.

    An argument that only a `signature_defaults` factor names is added. `baseModel` and `targetParam` are still in it.
    """
    schema: Schema = {"type": "object", **tool.input_schema}
    unwanted = {*hidden, *(each.target for each in hidden.values())} if tool.is_derived else hidden.keys()
    schema["properties"] = {name: each for name, each in schema.get("properties", {}).items() if name not in unwanted}
    if "required" in schema:
        schema["required"] = [name for name in schema["required"] if str(name) not in unwanted]
    for name, preset in tool.defaults.items():
        if property_for(schema, name, preset) is None:
            parameter = function and function.parameters.get(preset.target)
            added = (parameter.published if parameter else {}) | {"targetParam": preset.target}
            schema = with_property(
                schema, name, added | ({"description": preset.description} if preset.description else {})
            )
    return _without_unused_definitions(schema) if tool.is_derived else schema


def property_for(schema: Schema, name: str, preset: Preset) -> str | None:
    """Return the property that a factor is the default of: the one that feeds the same parameter, or else `name`."""
    properties = schema["properties"]
    feeding = (key for key, each in properties.items() if (each.get("targetParam") or key) == preset.target)
    return next(feeding, name if name in properties else None)


def output_schema(tool: ToolDefinition, function: Function | None) -> tuple[Schema | None, bool]:
    """Return a tool's output schema, and whether it wraps the value under `result`, as MCP allows only an object."""
    if tool.output_schema:
        return {"type": "object", **tool.output_schema}, False
    returns = function.returns if function else {}
    value = dereferenced(returns, returns)
    if value.keys() <= {"$defs", "description"} or value.get("type") == "null":
        return None, False
    is_wrapped = value.get("type") != "object"
    schema = with_property({"type": "object", "required": ["result"]}, "result", returns) if is_wrapped else value
    if not tool.is_derived:  # a tool from a file may return what its annotation does not say
        schema = {key: each for key, each in schema.items() if key not in ("required", "additionalProperties")}
    return _without_unused_definitions(schema), is_wrapped


def _without_unused_definitions(schema: Schema) -> Schema:
    definitions = schema.get("$defs", {})
    own = {key: each for key, each in schema.items() if key != "$defs"}
    used = dict[str, Schema]()
    waiting = [own]
    for part in waiting:
        for _, each in walk(part):
            name = str(each.get("$ref")).rpartition("/")[2]
            if name in definitions and name not in used:
                used[name] = definitions[name]
                waiting.append(used[name])
    return own | {"$defs": used} if used else own
