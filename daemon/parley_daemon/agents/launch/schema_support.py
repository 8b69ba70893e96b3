"""Which schemas the CLIs' own features take. Any other is asked for in the prompt."""

import json
from typing import Any

Schema = dict[str, Any]

# What OpenAI's strict mode takes, less what could make a CLI's own validator run for ever.
_STRICT_KEYS = {"type", "properties", "required", "additionalProperties", "items", "enum", "description", "title"}


def as_tool_input(schema: Schema | None) -> str | None:
    """Return the schema as JSON for claude and qwen, which make a tool of it, or None if they cannot."""
    if schema is None or schema.get("type") != "object":
        return None
    text = json.dumps({key: value for key, value in schema.items() if key not in ("$schema", "$id")})
    return None if '"pattern' in text else text


def as_strict(schema: Schema | None) -> str | None:
    """Return the schema as JSON for codex, or None if it cannot take it.

    Its provider refuses an optional property, and wants each object closed.
    """
    if schema is None or schema.get("type") != "object":
        return None
    try:
        return json.dumps(_closed({key: value for key, value in schema.items() if key != "$schema"}))
    except ValueError:
        return None


def request_for(schema: Schema) -> str:
    """Return the words that ask for the schema in a prompt."""
    return (
        f"Answer with nothing but one JSON value that fits this JSON Schema:\n{json.dumps(schema, ensure_ascii=False)}"
    )


def _closed(schema: Any) -> Schema:
    """Return the schema with every object closed. Raises ValueError if strict mode would refuse it."""
    if not isinstance(schema, dict) or schema.keys() - _STRICT_KEYS or not isinstance(schema.get("type"), str):
        raise ValueError
    if schema["type"] == "array":
        return schema | {"items": _closed(schema.get("items"))}
    if schema["type"] != "object":
        return schema
    properties = schema.get("properties")
    if not properties or set(properties) != set(schema.get("required", ())) or schema.get("additionalProperties"):
        raise ValueError
    return schema | {
        "properties": {name: _closed(each) for name, each in properties.items()},
        "additionalProperties": False,
    }
