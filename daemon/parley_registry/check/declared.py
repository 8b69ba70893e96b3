"""Finds what is out of date in a tool's own copy of its function's signature, `mcp_service.parameters`."""

import ast
import re
from collections.abc import Iterator

from msgspec import UNSET

from parley_registry.records import Declared, Function, Parameter
from parley_registry.schema.annotations import Type, TypeReader
from parley_registry.schema.drift import Comparison
from parley_registry.schema.json_schema import SchemaWriter, View
from parley_registry.schema.known_types import JSON_TYPES
from parley_registry.source.index import Index, Module

_PYTHON_NAMES = {kind: name for name, kind in JSON_TYPES.items()} | {"array": "list", "object": "dict", "any": "Any"}


class DeclaredParameters:
    """A declared type is text, in Python's words or in JSON's."""

    def __init__(self, index: Index) -> None:
        self._types = TypeReader(index)
        self._schemas = SchemaWriter(index, self._types, View.PUBLISHED)
        self._nowhere = Module("", "", ast.Module([], []))

    def stale(self, declared: dict[str, Declared], function: Function) -> Iterator[str]:
        gone = sorted(declared.keys() - {*function.parameters, "self"})
        if gone and not function.takes_any_keyword:
            yield f"`mcp_service` lists {', '.join(gone)}, which {function.title} lacks"
        for name, said in declared.items():
            parameter = function.parameters.get(name)
            if parameter is None:
                continue
            actual = f"{function.title} has `{parameter.written or name}`"
            if self._is_another_type(said.type_name, parameter):
                yield f"`mcp_service` gives {name!r} the type {said.type_name}, but {actual}"
            if _is_another_default(said, parameter):
                yield f"`mcp_service` gives {name!r} {_default_in_words(said)}, but {actual}"

    def _is_another_type(self, text: str, parameter: Parameter) -> bool:
        if not text or "Any" in parameter.kinds:
            return False
        said = self._types.read(self._nowhere, ast.Constant(_PYTHON_NAMES.get(text, text)), {})
        return not all(self._is_allowed(each, parameter) for each in said.alternatives())

    def _is_allowed(self, said: Type, parameter: Parameter) -> bool:
        written = self._schemas.of_type(said)
        known_as = {*re.findall(r"\w+", parameter.written), *parameter.kinds, *parameter.accepts.get("$defs", ())}
        comparison = Comparison(written.schema, parameter.accepts, lambda _name, _ancestor: True)
        return known_as.issuperset(written.unknown) and not any(comparison.problems(written.schema, ""))


def _is_another_default(said: Declared, parameter: Parameter) -> bool:
    if said.has_default is not None and said.has_default != parameter.has_default:
        return True
    if not parameter.has_default or UNSET in (said.default, parameter.default):
        return False
    as_text = (str(parameter.default), parameter.written.rpartition(" = ")[2])
    return said.default != parameter.default and said.default not in as_text


def _default_in_words(said: Declared) -> str:
    if said.has_default is False:
        return "no default"
    return "a default" if said.default is UNSET else f"the default {said.default!r}"
