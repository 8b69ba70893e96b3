"""Generates the contents of `schemas/` from the declarations."""

import json
from typing import Any

import msgspec

from parley_common.config import Config
from parley_protocol import notifications, openrpc
from parley_protocol.envelope import ErrorData, Request, Response
from parley_protocol.methods import METHODS
from parley_protocol.registry import JinjaContext

Schema = dict[str, Any]

_COMMENT = {"$comment": "Generated from parley_protocol by scripts/generate.py. Do not edit."}
_HEADER = {"$schema": "https://json-schema.org/draft/2020-12/schema", **_COMMENT}


def generate() -> dict[str, str]:
    """Return the text of each file in `schemas/`, by its name."""
    others = {
        "request": Request,
        "response": Response,
        "error-data": ErrorData,
        "config": Config,
        "jinja-context": JinjaContext,
    }
    schemas = {name: msgspec.json.schema(kind) for name, kind in others.items()}
    for notification in notifications.SENT:
        schemas[f"{notification.name}.params"] = _of_result(notification.params)
    for name, method in METHODS.items():
        name = name.removeprefix("$/")
        schemas[f"{name}.params"] = _of_params(method.params)
        schemas[f"{name}.result"] = _of_result(method.result)
    documents = {name: _HEADER | schema for name, schema in schemas.items()}
    documents |= {"openrpc": openrpc.document(), "bundle": _bundle()}
    return {f"{name}.json": json.dumps(document, indent=2) + "\n" for name, document in documents.items()}


def _of_params(kind: Any) -> Schema:
    schema = msgspec.json.schema(kind)
    openrpc.allow_null(schema["$defs"][kind.__name__])
    return schema


def _of_result(kind: Any) -> Schema:
    schema = msgspec.json.schema(kind)
    openrpc.require_what_is_always_sent(kind, schema.get("$defs", {}))
    return schema


def _bundle() -> Schema:
    """Return one schema with every type of the protocol, each defined once.

    It is in draft 7, which generators know best. Its root names every type, since they skip what it does not reach.
    """
    text = json.dumps(openrpc.document()["components"]["schemas"])
    definitions = json.loads(text.replace('"#/components/schemas/', '"#/definitions/'))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_COMMENT,
        "title": "Parley",
        "type": "object",
        "properties": {name: {"$ref": f"#/definitions/{name}"} for name in definitions},
        "definitions": definitions,
    }
