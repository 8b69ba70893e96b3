"""Generates the contents of `schemas/` from the declarations."""

import json
from typing import Any

import msgspec

from parley_common.config import Config
from parley_protocol import openrpc
from parley_protocol.envelope import Request, Response
from parley_protocol.methods import METHODS
from parley_protocol.notifications import PROGRESS, Progress
from parley_protocol.registry import JinjaContext

_HEADER = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$comment": "Generated from parley_protocol by scripts/generate.py. Do not edit.",
}


def generate() -> dict[str, str]:
    """Return the text of each file in `schemas/`, by its name."""
    types: dict[str, Any] = {
        "request": Request,
        "response": Response,
        "config": Config,
        "jinja-context": JinjaContext,
        f"{PROGRESS}.params": Progress,
    }
    for name, method in METHODS.items():
        name = name.removeprefix("$/")
        types |= {f"{name}.params": method.params, f"{name}.result": method.result}
    schemas = {name: msgspec.json.schema(kind) for name, kind in types.items()}
    for name, method in METHODS.items():
        openrpc.allow_null(schemas[f"{name.removeprefix('$/')}.params"]["$defs"][method.params.__name__])
    files = {f"{name}.json": json.dumps(_HEADER | schema, indent=2) + "\n" for name, schema in schemas.items()}
    return files | {"openrpc.json": json.dumps(openrpc.document(), indent=2) + "\n"}
