"""Tells what sort of class something is, from its bases and decorators."""

import ast
from enum import Enum, auto

from parley_registry.source.index import Definition, Index, Module, last_name


class Sort(Enum):
    """The sorts of class that JSON can stand for, and all others."""

    MODEL = auto()
    ROOT_MODEL = auto()
    DATACLASS = auto()
    TYPED_DICT = auto()
    NAMED_TUPLE = auto()
    ENUM = auto()
    PLAIN = auto()


_BY_BASE = {
    "RootModel": Sort.ROOT_MODEL,
    "BaseModel": Sort.MODEL,
    "BaseSettings": Sort.MODEL,
    "TypedDict": Sort.TYPED_DICT,
    "NamedTuple": Sort.NAMED_TUPLE,
    "Enum": Sort.ENUM,
    "StrEnum": Sort.ENUM,
    "IntEnum": Sort.ENUM,
}
NEUTRAL_BASES = ("Generic", "Protocol", "ABC", "object")


def sort_of(index: Index, cls: Definition | None) -> Sort:
    lineage = index.lineage(cls) if cls else []
    bases = {last_name(each) for each in lineage if isinstance(each, str)}
    for base, sort in _BY_BASE.items():
        if base in bases:
            return sort
    if any(is_dataclass(index, each) for each in lineage if not isinstance(each, str)):
        return Sort.DATACLASS
    return Sort.PLAIN


def has_foreign_base(index: Index, cls: Definition) -> bool:
    """One from a library, which may have fields of its own."""
    bases = {last_name(each) for each in index.lineage(cls) if isinstance(each, str)}
    return bool(bases.difference(_BY_BASE, NEUTRAL_BASES))


def is_dataclass(index: Index, cls: Definition) -> bool:
    return "dataclass" in decorators_of(index, cls.module, cls.node)


def decorators_of(index: Index, module: Module, node: ast.AST) -> dict[str, ast.expr]:
    """By the name that each has where it is defined."""
    return {
        last_name(index.resolve(module, each.func if isinstance(each, ast.Call) else each)): each
        for each in getattr(node, "decorator_list", ())
    }
