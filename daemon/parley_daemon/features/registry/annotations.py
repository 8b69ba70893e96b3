"""What an annotation says: which types it allows."""

import ast
import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from parley_daemon.features.registry.index import Definition, Index, Module, last_name

MAPPINGS = ("dict", "Dict", "Mapping", "MutableMapping")
SEQUENCES = ("list", "List", "Sequence", "Iterable", "set", "Set", "frozenset", "tuple", "Tuple")


class Alternative(NamedTuple):
    """One member of a union, such as `List[str]`. `definition` is set for a class of the project's."""

    name: str
    module: Module
    arguments: list[ast.expr]
    definition: Definition | None


def alternatives(index: Index, module: Module, node: ast.AST | None, depth: int = 0) -> Iterator[Alternative]:
    """Looks through quotes, aliases, `Optional`, `Union`, `|` and `Annotated`. No annotation is `Any`."""
    found = index.resolve(module, node) if node and depth < 20 else "Any"
    if isinstance(found, str) or isinstance(found.node, ast.ClassDef):
        yield Alternative(last_name(found), module, [], None if isinstance(found, str) else found)
        return
    members: list[ast.expr | None] = [None]
    match found.node:
        case ast.Constant(value=None):
            yield Alternative("None", module, [], None)
            return
        case ast.Constant(value=str() as text):
            with contextlib.suppress(SyntaxError, ValueError):
                members = [ast.parse(text.strip(), mode="eval").body]
        case ast.BinOp(op=ast.BitOr(), left=left, right=right):
            members = [left, right]
        case ast.Subscript(value=generic, slice=inside):
            base = index.resolve(found.module, generic)
            name = last_name(base)
            own = None if isinstance(base, str) or not base.body else base
            arguments = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            if name not in ("Optional", "Union", "Annotated"):
                yield Alternative(name, found.module, arguments, own)
                return
            members = [*arguments[: 1 if name == "Annotated" else None], *[ast.Constant(None)] * (name == "Optional")]
    for member in members:
        yield from alternatives(index, found.module, member, depth + 1)


def is_model(index: Index, definition: Definition | None) -> bool:
    lineage = index.lineage(definition) if definition else ()
    return any(isinstance(base, str) and last_name(base) in ("BaseModel", "BaseSettings") for base in lineage)
