"""Tells what kind of class something is, from its bases and decorators."""

import ast
from enum import Enum, auto

from parley_registry.source.index import Definition, Index, Module, last_name


class ClassKind(Enum):
    """The kinds of class that a JSON value can stand for. `PLAIN` is any other class."""

    MODEL = auto()
    ROOT_MODEL = auto()
    DATACLASS = auto()
    TYPED_DICT = auto()
    NAMED_TUPLE = auto()
    ENUM = auto()
    PLAIN = auto()


_BY_BASE = {
    "RootModel": ClassKind.ROOT_MODEL,
    "BaseModel": ClassKind.MODEL,
    "BaseSettings": ClassKind.MODEL,
    "TypedDict": ClassKind.TYPED_DICT,
    "NamedTuple": ClassKind.NAMED_TUPLE,
    "Enum": ClassKind.ENUM,
    "StrEnum": ClassKind.ENUM,
    "IntEnum": ClassKind.ENUM,
}
NEUTRAL_BASES = ("Generic", "Protocol", "ABC", "object")


def kind_of(index: Index, cls: Definition | None) -> ClassKind:
    lineage = index.lineage(cls) if cls else []
    bases = {last_name(each) for each in lineage if isinstance(each, str)}
    for base, kind in _BY_BASE.items():
        if base in bases:
            return kind
    if any(is_dataclass(index, each) for each in lineage if not isinstance(each, str)):
        return ClassKind.DATACLASS
    return ClassKind.PLAIN


def has_foreign_base(index: Index, cls: Definition) -> bool:
    """Return whether a class derives from an unknown class of a library, which may have fields of its own."""
    bases = {last_name(each) for each in index.lineage(cls) if isinstance(each, str)}
    return bool(bases.difference(_BY_BASE, NEUTRAL_BASES))


def is_dataclass(index: Index, cls: Definition) -> bool:
    return "dataclass" in decorators_of(index, cls.module, cls.node)


def decorators_of(index: Index, module: Module, node: ast.AST) -> dict[str, ast.expr]:
    """Return the decorators of a function or a class, by their original names and not by any alias."""
    return {
        last_name(index.resolve(module, each.func if isinstance(each, ast.Call) else each)): each
        for each in getattr(node, "decorator_list", ())
    }
