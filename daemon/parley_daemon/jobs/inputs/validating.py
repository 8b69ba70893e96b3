"""Checks a JSON Schema, and an answer against one. It runs in a worker process, since a schema can take for ever."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from parley_protocol.limits import LIMITS

_MOST_STARTS = 500
_DEEPEST = LIMITS.nesting_depth - 8  # a result has levels of its own around it
_FENCED = re.compile(r"^```[^\n]*\n(.*?)^```", re.M | re.S)


def fault_of_schema(schema: dict[str, Any]) -> str | None:
    """Return why a schema cannot be used, or None if it can."""
    from jsonschema import SchemaError
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        validator = _validator(schema)
        validator.check_schema(schema)
        resolver = Registry[Any]().resolver_with_root(Resource.from_contents(schema, DRAFT202012))
        for reference in _references(schema):
            if not reference.startswith("#"):
                return f"it refers to {reference[:200]}, and Parley fetches nothing. Put that under `$defs`"
            resolver.lookup(reference)
        validator.is_valid(None)
    except SchemaError as error:
        return f"at {error.json_path}, {error.message[:300]}"
    except Unresolvable as error:
        return f"its reference {error.ref[:200]} leads nowhere"
    except (RecursionError, TypeError, AttributeError):
        return "it refers to itself without end, or is not a schema"
    return None


def read_answer(text: str, schema: dict[str, Any]) -> tuple[str | None, str]:
    """Return `(JSON, "")` if `text` has an answer that fits the schema, and else `(None, what is wrong)`."""
    from jsonschema.exceptions import best_match

    if (answer := _answer_in(text, schema)) is None:
        return None, "it has no JSON"
    source, value = answer
    try:
        if error := best_match(_validator(schema).iter_errors(value)):
            return None, f"at {error.json_path}, {error.message[:500]}"
        if _depth(value) <= _DEEPEST:
            return source, ""
    except RecursionError:
        pass
    return None, "it is nested too deeply"


def _validator(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    return validator_for(schema, Draft202012Validator)(schema, registry=Registry())  # which fetches nothing


def _references(node: Any) -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if key in ("$ref", "$dynamicRef") and isinstance(value, str):
            yield value
        else:
            yield from _references(value)


def _answer_in(text: str, schema: dict[str, Any]) -> tuple[str, Any] | None:
    """Return the JSON answer in a reply, as its text and its value, or None if there is none.

    That is the whole reply if it is JSON. Otherwise it is the last value that is in a code block, stands on lines of
    its own, or is an object with a key that the schema names. The `[]` of `x = []` is thus no answer.
    """
    if whole := _parsed(text):
        return whole
    candidates = {block.start(1): _parsed(block[1]) for block in _FENCED.finditer(text)}
    for start, end in _spans_of_values(text):
        found = _parsed(text[start:end])
        stands_alone = not text[:start].rpartition("\n")[2].strip() and not text[end:].partition("\n")[0].strip()
        has_known_key = found and isinstance(found[1], dict) and found[1].keys() & schema.get("properties", {}).keys()
        if stands_alone or has_known_key:
            candidates[start] = found
    return next((candidates[start] for start in sorted(candidates, reverse=True) if candidates[start]), None)


def _spans_of_values(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each outermost JSON object or array in a text."""
    position = 0
    for _ in range(_MOST_STARTS):
        if (start := re.compile(r"[{\[]").search(text, position)) is None:
            return
        try:
            position = json.JSONDecoder().raw_decode(text, start.start())[1]
            yield start.start(), position
        except json.JSONDecodeError as error:  # what lies inside a broken value is no answer
            position = max(error.pos, start.end())
        except (ValueError, RecursionError):
            return


def _parsed(source: str) -> tuple[str, Any] | None:
    """Return JSON text, stripped, and its value, or None if it is not JSON.

    It uses the same decoder as the daemon, which refuses NaN.
    """
    try:
        return source.strip(), msgspec.json.decode(source)
    except (msgspec.DecodeError, RecursionError):
        return None


def _depth(value: Any) -> int:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if children is None else 1 + max(map(_depth, children), default=0)
