"""Finds what is out of date in a tool's own copy of its function's signature, `mcp_service.parameters`."""

import ast
import re
from collections.abc import Iterator

from msgspec import UNSET

from parley_registry.records import DeclaredParameter, Function, Parameter
from parley_registry.schema.annotations import Type, TypeReader
from parley_registry.schema.drift import SchemaComparison
from parley_registry.schema.json_schema import SchemaView, SchemaWriter
from parley_registry.schema.known_types import JSON_TYPES
from parley_registry.source.index import Index, Module

_PYTHON_NAMES = {kind: name for name, kind in JSON_TYPES.items()} | {"array": "list", "object": "dict", "any": "Any"}


class DeclarationChecker:
    """Compares declared parameters with real ones. A declared type is text, in Python's words or in JSON's."""

    def __init__(self, index: Index) -> None:
        self._types = TypeReader(index)
        self._schemas = SchemaWriter(index, self._types, SchemaView.PUBLISHED)
        self._nowhere = Module("", "", ast.Module([], []))

    def differences(self, declared: dict[str, DeclaredParameter], function: Function) -> Iterator[str]:
        """Yield a message for each declared name, type or default that the function does not have."""
        gone = sorted(declared.keys() - {*function.parameters, "self"})
        if gone and not function.takes_any_keyword:
            yield f"`mcp_service` lists {', '.join(gone)}, which {function.title} lacks"
        for name, declaration in declared.items():
            parameter = function.parameters.get(name)
            if parameter is None:
                continue
            actual = f"{function.title} has `{parameter.written or name}`"
            if self._is_another_type(declaration.type_name, parameter):
                yield f"`mcp_service` gives {name!r} the type {declaration.type_name}, but {actual}"
            if _is_another_default(declaration, parameter):
                yield f"`mcp_service` gives {name!r} {_default_in_words(declaration)}, but {actual}"

    def _is_another_type(self, text: str, parameter: Parameter) -> bool:
        """Return whether the declared type `text` allows something that the parameter does not."""
        if not text or "Any" in parameter.kinds:
            return False
        declaration = self._types.read(self._nowhere, ast.Constant(_PYTHON_NAMES.get(text, text)), {})
        return not all(self._is_allowed(each, parameter) for each in declaration.alternatives())

    def _is_allowed(self, declaration: Type, parameter: Parameter) -> bool:
        written = self._schemas.of_type(declaration)
        known_as = {*re.findall(r"\w+", parameter.written), *parameter.kinds, *parameter.accepts.get("$defs", ())}
        comparison = SchemaComparison(written.schema, parameter.accepts, lambda _name, _ancestor: True)
        return known_as.issuperset(written.unknown) and not any(comparison.problems(written.schema, ""))


def _is_another_default(declaration: DeclaredParameter, parameter: Parameter) -> bool:
    """Return whether the declared default differs from the real one. It may be given as a value or as source text."""
    if declaration.has_default is not None and declaration.has_default != parameter.has_default:
        return True
    if not parameter.has_default or UNSET in (declaration.default, parameter.default):
        return False
    as_text = (str(parameter.default), parameter.written.rpartition(" = ")[2])
    return declaration.default != parameter.default and declaration.default not in as_text


def _default_in_words(declaration: DeclaredParameter) -> str:
    if declaration.has_default is False:
        return "no default"
    return "a default" if declaration.default is UNSET else f"the default {declaration.default!r}"
