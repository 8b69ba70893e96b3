"""Finds where a module changes a constant after assigning it, which reading the assignment alone would miss."""

import ast
from collections.abc import Iterator

from parley_registry.source.index import Module, assigned

_MUTATORS = {"append", "extend", "insert", "remove", "pop", "update", "setdefault", "clear", "sort", "reverse"}


def mutations(module: Module, name: str) -> Iterator[tuple[str, int]]:
    """Yield each change to `name`, or to a constant that its value is made of, as that constant's name and a line."""
    parts = _made_of(module, name)
    read = set[str]()
    for statement in module.statements:
        values = assigned(statement)
        read.update(*map(_names_in, values.values()))
        changed = read.intersection(values) if values else _changed_by(statement)
        yield from ((each, statement.lineno) for each in sorted(changed & parts))


def _made_of(module: Module, name: str) -> set[str]:
    """Return `name`, and every name that its value depends on, directly or not."""
    parts = set[str]()
    waiting = {name}
    while waiting:
        parts.add(part := waiting.pop())
        if isinstance(value := module.names.get(part), ast.expr):
            waiting |= _names_in(value) - parts
    return parts


def _changed_by(statement: ast.stmt) -> set[str]:
    """Return the names whose values a statement changes in place."""
    changed = set[str]()
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(value=target, attr=method) if method in _MUTATORS:
                changed.add(_root_of(target))
            case ast.AugAssign(target=target) | ast.Subscript(value=target, ctx=ast.Store() | ast.Del()):
                changed.add(_root_of(target))
    if isinstance(statement, ast.For) and changed & _names_in(statement.target):  # through the loop's own variable
        changed |= _names_in(statement.iter)
    return changed


def _root_of(node: ast.expr) -> str:
    """Return the name that an expression starts with: the `a` of `a[b].c(d)`."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
