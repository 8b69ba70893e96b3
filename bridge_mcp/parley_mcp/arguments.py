"""Takes a tool's arguments as hosts and models send them, and publishes schemas that every provider accepts."""

import contextlib
import json
import math
from typing import Any

from parley_protocol.errors import did_you_mean

Json = dict[str, Any]

_HOSTS_OWN = ("wait_for_previous",)  # gemini adds it to every tool
# The names that the same thing has in other tools, and in the protocol.
_SYNONYMS = (
    ("cli_name", "cli_names", "agent", "agents"),
    ("message", "query", "task", "topic", "prompt", "question"),
    ("session_id", "conversation"),
    ("task_id", "meeting_id", "job_id", "consultation_id"),
)
_UNPUBLISHED = ("minimum", "exclusiveMinimum", "minLength", "maxLength", "pattern")


def normalize(arguments: Json, properties: Json, required: tuple[str, ...]) -> Json:
    """Return the arguments that are set, each converted to the type that its schema names.

    Models write null or "" for unset, and some write every value as a string.
    """
    return {
        name: _typed(value, properties.get(name, {}).get("type"))
        for name, value in arguments.items()
        if name not in _HOSTS_OWN and value is not None and (value != "" or name in required)
    }


def hint_for(name: str, properties: Json) -> str:
    """Return a "Did you mean" sentence for an argument that the tool does not have, or an empty text."""
    meant = (each for names in _SYNONYMS if name in names for each in names if each in properties)
    return did_you_mean(next(meant, name), properties)


def portable_schema(schema: Json) -> Json:
    """Return a schema cut down to what Gemini's, OpenAI's and Anthropic's function calling all accept.

    The bridge still checks arguments against the whole schema.
    """
    published = {key: value for key, value in schema.items() if key not in _UNPUBLISHED}
    if "enum" in schema:
        published["type"] = "string"
    if schema.get("type") == "object" and schema.keys().isdisjoint(("properties", "additionalProperties")):
        published["type"] = "string"  # some providers refuse an object of no known shape. Either form is taken.
    if "properties" in schema:
        published["properties"] = {name: portable_schema(each) for name, each in schema["properties"].items()}
    return published


def _typed(value: Any, kind: str | None) -> Any:
    """Return `value` as the JSON type `kind` where it can be read as one, and otherwise unchanged."""
    if isinstance(value, str) and kind not in (None, "string"):
        value = _parsed(value, kind)
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return str(value) if kind == "string" and type(value) is int else value


def _parsed(text: str, kind: str) -> Any:
    if kind == "array" and not text.lstrip().startswith("["):
        return [text]
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(text.lower() if kind == "boolean" else text)
        if not isinstance(value, float) or math.isfinite(value):
            return value
    return text
