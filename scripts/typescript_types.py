"""TypeScript types for the protocol, from the OpenRPC document in `schemas/`."""

import json
from typing import Any, get_args

from parley_protocol.errors import Refusal

Schema = dict[str, Any]

_HEAD = "// Generated from schemas/openrpc.json by scripts/generate.py. Do not edit."
_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def render(document: Schema) -> str:
    """Return the source of `protocol.ts` for an OpenRPC document."""
    parts = [
        _HEAD,
        f"export const PROTOCOLS = {json.dumps(document['x-protocols'])} as const;",
        f"export const CAPABILITIES = {json.dumps(list(document['x-capabilities']))} as const;",
    ]
    schemas = document["components"]["schemas"]
    used = set[str]()
    methods = [_method(method) for method in document["methods"]]
    results = [method["result"] for method in document["methods"]]
    params = [method["params"] for method in document["methods"]]
    _collect([params, results, document["x-notifications"], document["x-error-data"]], schemas, used)
    parts += [_interface(name, schema) for name, schema in schemas.items() if name in used]
    parts.append("export interface Methods {\n" + "".join(methods) + "}")
    return "\n\n".join(parts) + "\n"


def render_facts(document: Schema) -> str:
    """Return the source of `facts.ts`: what the client needs to know of the protocol as it runs."""
    methods = document["methods"]
    schemas = document["components"]["schemas"]
    used = set[str]()
    _collect([[method["result"] for method in methods], document["x-notifications"]], schemas, used)
    repeats = {method["name"]: method["x-repeat"] for method in methods if method["x-repeat"] != "no"}
    results = {method["name"]: name for method in methods if (name := _inner(method["result"]["schema"]))}
    shapes = {name: _shape(schema) for name, schema in schemas.items() if name in used}
    parts = [
        _HEAD,
        'import type { Shape } from "./defaults.js";',
        f"export const REFUSALS = {json.dumps(get_args(Refusal)[1:])} as const;",
        _table("REPEATS", '"safe" | "with_key"', repeats),
        _table("RESULTS", "string", results),
        _table("SHAPES", "Shape", shapes),
    ]
    return "\n\n".join(parts) + "\n"


def _table(name: str, value_type: str, entries: Schema) -> str:
    rows = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in entries.items())
    return f"export const {name}: Record<string, {value_type}> = {{\n{rows}}};"


def _shape(schema: Schema) -> Schema:
    """Return the defaults of a type's required fields, and the types of the fields that hold objects."""
    fields = schema["properties"]
    defaults = {name: fields[name]["default"] for name in schema["required"] if "default" in fields[name]}
    return {"defaults": defaults, "inner": {name: inner for name in fields if (inner := _inner(fields[name]))}}


def _inner(schema: Schema) -> str | None:
    """Return the name of the type that a field holds, with a `*` before it for each list or map around it."""
    if "$ref" in schema:
        return _type(schema)
    if each := schema.get("items") or schema.get("additionalProperties"):
        return (inner := _inner(each)) and f"*{inner}"
    return next(filter(None, map(_inner, schema.get("anyOf", ()))), None)


def _collect(node: Any, schemas: Schema, used: set[str]) -> None:
    """Add to `used` the name of each schema that `node` refers to, directly or not."""
    if isinstance(node, dict) and "$ref" in node and (name := _type(node)) not in used:
        used.add(name)
        _collect(schemas[name], schemas, used)
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _collect(child, schemas, used)


def _method(method: Schema) -> str:
    fields = "".join(_field(each["name"], each["schema"], each["required"], "      ") for each in method["params"])
    params = f"{{\n{fields}    }}" if fields else "Record<string, never>"
    body = f"    params: {params};\n    result: {_type(method['result']['schema'])};\n"
    return f"{_comment(method['summary'], '  ')}  {json.dumps(method['name'])}: {{\n{body}  }};\n"


def _interface(name: str, schema: Schema) -> str:
    fields = (_field(key, value, key in schema["required"], "  ") for key, value in schema["properties"].items())
    return f"{_comment(schema.get('description'), '')}export interface {name} {{\n{''.join(fields)}}}"


def _field(name: str, schema: Schema, required: bool, indent: str) -> str:
    return f"{_comment(schema.get('description'), indent)}{indent}{name}{'' if required else '?'}: {_type(schema)};\n"


def _comment(text: str | None, indent: str) -> str:
    return f"{indent}/** {' '.join(text.split())} */\n" if text else ""


def _type(schema: Schema) -> str:
    """Return the TypeScript type for a JSON Schema."""
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "anyOf" in schema:
        return " | ".join(dict.fromkeys(map(_type, schema["anyOf"])))
    if schema.get("type") == "array":
        return f"Array<{_type(schema.get('items', {}))}>"
    if schema.get("type") == "object":
        names = schema.get("propertyNames", {})
        key = _type(names) if "enum" in names else "string"
        return f"Record<{key}, {_type(schema.get('additionalProperties', {}))}>"
    return _SCALARS.get(schema.get("type", ""), "unknown")
