"""The Python client's keyword arguments for the run options, from their declaration in the protocol."""

import types
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from parley_protocol.agents import RunOptions

_HEAD = '''"""Generated from parley_protocol.agents.RunOptions by scripts/generate.py. Do not edit."""

from typing import {imports}

from parley_protocol.agents import Attachment


class SharedOptions(TypedDict, total=False):
    """How an agent is run, whether it is asked alone or in a panel."""

'''


def render() -> str:
    """Return the source of `parley/shared_options.py`."""
    fields = "".join(f"    {field.name}: {_annotation(field.type)}\n" for field in msgspec.structs.fields(RunOptions))
    imports = [name for name in ("Any", "Literal") if name in fields]
    return _HEAD.format(imports=", ".join((*imports, "TypedDict"))) + fields


def _annotation(kind: Any) -> str:
    """Return a type as it is written in Python, without its `Annotated` metadata."""
    origin = get_origin(kind)
    arguments = get_args(kind)
    if origin is Annotated:
        return _annotation(arguments[0])
    if origin in (Union, types.UnionType):
        return " | ".join(map(_annotation, arguments))
    if origin is Literal:
        return f"Literal{msgspec.json.format(msgspec.json.encode(arguments), indent=0).decode()}"
    if origin is not None:
        return f"{origin.__name__}[{', '.join(map(_annotation, arguments))}]"
    return "None" if kind is types.NoneType else str(kind.__name__)
