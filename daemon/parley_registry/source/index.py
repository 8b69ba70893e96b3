"""The project's modules, and what a name in one of them refers to: through imports, aliases and base classes."""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from parley_registry.inputs import CollectorContext
from parley_registry.source.sources import Source, Unreadable

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

_MOST_HOPS = 30
_MOST_STARS = 4


class Module:
    """One parsed file. `name` is relative to the scanned folder, and `stem` is its path as an import sees it."""

    def __init__(self, name: str, path: str, tree: ast.Module) -> None:
        self.name = name
        self.path = path
        self.stem = _stem(path)
        self.statements = list(_top_level(tree.body))
        self._tree = tree

    @cached_property
    def conditions(self) -> dict[ast.AST, str]:
        """The condition of each top-level statement that stands under an `if` with no `else`."""
        guards = (node for node in self._tree.body if isinstance(node, ast.If) and not node.orelse)
        return {each: ast.unparse(guard.test) for guard in guards for each in _top_level(guard.body)}

    @cached_property
    def names(self) -> dict[str, "ast.AST | str"]:
        """What each top-level name is bound to: a definition, an expression, or the dotted name of an import."""
        names: dict[str, ast.AST | str] = {}
        for node in self.statements:
            match node:
                case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                    names[node.name] = node
                case ast.Import():
                    for alias in node.names:
                        top = alias.name.partition(".")[0]
                        names[alias.asname or top] = alias.name if alias.asname else top
                case ast.ImportFrom():
                    for alias in node.names:
                        names[alias.asname or alias.name] = f"{self.origin(node)}.{alias.name}"
                case _:
                    names |= assigned(node)
        return names

    def origin(self, node: ast.ImportFrom) -> str:
        """Return the name of the module that `node` imports from.

        A relative import starts from a folder, and is written as in "/the/folder:.module".
        """
        if not node.level:
            return node.module or ""
        return f"{self.folder(node.level)}:{'.' if node.module else ''}{node.module or ''}"

    def folder(self, levels: int) -> str:
        """Return the folder that a relative import with this many dots starts from."""
        return self.path.rsplit("/", levels)[0]


class Definition(NamedTuple):
    """A syntax node that defines a name, and the module that it is in."""

    module: Module
    node: ast.AST

    @property
    def key(self) -> str:
        """Its name in the project, as "module:Name"."""
        return f"{self.module.name}:{last_name(self)}"

    @property
    def body(self) -> list[ast.stmt]:
        """The statements of a class. It is empty for anything else."""
        return self.node.body if isinstance(self.node, ast.ClassDef) else []

    @property
    def nested_classes(self) -> dict[str, "Definition"]:
        return {node.name: Definition(self.module, node) for node in self.body if isinstance(node, ast.ClassDef)}


class Index:
    """All of a project's modules, parsed, with their names resolved on request."""

    def __init__(self, ctx: CollectorContext, sources: dict[str, Source]) -> None:
        self.root = str(ctx.scan_dir)
        self.modules: dict[str, Module] = {}
        self.unreadable: list[Unreadable] = []
        for path, source in sources.items():
            try:
                if path.endswith(".py"):
                    module = Module(self._name_for(path), path, source.tree)
                    self.modules[module.name] = module
            except Unreadable as error:
                self.unreadable.append(error)
        self._by_stem = {module.stem: module for module in self.modules.values()}
        above = (folder for path in (PurePosixPath(self.root), *ctx.types_files) for folder in path.parents)
        self._search_path = list(dict.fromkeys((self.root, f"{self.root}/src", *map(str, above))))
        self._found: dict[str, Module | None] = {}

    def find(self, dotted: str) -> Module | None:
        """Return the project's module that an import names, if there is one.

        It is looked for in the scanned folder, in its `src`, and in the folders above the inputs.
        """
        if dotted not in self._found:
            folder, is_relative, rest = dotted.rpartition(":")
            tail = rest.replace(".", "/")
            stems = [folder + tail] if is_relative else (f"{each}/{tail}" for each in self._search_path)
            self._found[dotted] = next(filter(None, map(self._by_stem.get, stems)), None)
        return self._found[dotted]

    def resolve(self, module: Module, node: ast.AST, hops: int = 0) -> Definition | str:
        """Return the project's class, function or expression that `node` refers to.

        For something from outside the project, return its dotted name.
        """
        if hops > _MOST_HOPS:
            return ""
        if isinstance(node, ast.Name):
            target = self._binding_of(module, node.id) or node.id
            return (
                self._imported(target, hops + 1) if isinstance(target, str) else self.resolve(module, target, hops + 1)
            )
        if isinstance(node, ast.Attribute):
            owner = self.resolve(module, node.value, hops + 1)
            return (
                self._imported(f"{owner}.{node.attr}", hops + 1)
                if isinstance(owner, str)
                else self._member(owner, node)
            )
        return Definition(module, node)

    def lineage(self, start: Definition) -> list[Definition | str]:
        """Return a class and its ancestors, nearest first. A shared ancestor comes after all that derive from it."""

        def walk(each: Definition | str, depth: int) -> Iterator[Definition | str]:
            yield each
            if not isinstance(each, str) and isinstance(each.node, ast.ClassDef) and depth < _MOST_HOPS:
                for base in each.node.bases:
                    found = self.resolve(each.module, base.value if isinstance(base, ast.Subscript) else base)
                    yield from () if found == each else walk(found, depth + 1)

        return list(reversed(dict.fromkeys(reversed(list(walk(start, 0))))))

    def classes(self) -> Iterator[Definition]:
        """Yield every class at the top level of a module."""
        for module in self.modules.values():
            yield from (Definition(module, node) for node in module.statements if isinstance(node, ast.ClassDef))

    def definitions_named(self, name: str, modules: Iterable[Module]) -> set[Definition]:
        """Return the definitions that `name` refers to in any of `modules`, be it their own name or an alias."""
        found = (self.resolve(module, ast.Name(name)) for module in modules if self._binding_of(module, name))
        return {each for each in found if not isinstance(each, str)}

    def _name_for(self, path: str) -> str:
        """Return a module name for a file.

        If another file has that name already, the folder's name is put before it.
        """
        stem = _stem(path)
        name = stem.removeprefix(f"{self.root}/") if stem.startswith(f"{self.root}/") else stem.rpartition("/")[2]
        name = name.replace("/", ".")
        return f"{PurePosixPath(stem).parent.name}.{name}" if name in self.modules else name

    def _binding_of(self, module: Module, name: str, seen: frozenset[Module] = frozenset()) -> ast.AST | str | None:
        """Return what `name` is bound to in `module`, following `from ... import *`."""
        if name in module.names or "*" not in module.names or module in seen or len(seen) > _MOST_STARS:
            return module.names.get(name)
        for node in reversed(module.statements):
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                other = self.find(module.origin(node))
                if other and self._binding_of(other, name, seen | {module}):
                    return f"{module.origin(node)}.{name}"
        return None

    def _imported(self, dotted: str, hops: int) -> Definition | str:
        """Return the definition that a dotted name imports, or the name itself if it is not the project's."""
        owner, _, name = dotted.rpartition(".")
        module = self.find(owner) if owner else None
        if module is None or self._binding_of(module, name) is None:
            return dotted
        found = self.resolve(module, ast.Name(name), hops)
        return found or dotted  # a package's `from . import submodule` leads back to itself

    def _member(self, owner: Definition, node: ast.Attribute) -> Definition:
        """Return an attribute of a class: a constant, such as a member of an enum, or a class inside it."""
        if nested := owner.nested_classes.get(node.attr):
            return nested
        values = (assigned(statement).get(node.attr) for statement in reversed(owner.body))
        return Definition(owner.module, next(filter(None, values), node))


def last_name(resolved: Definition | str) -> str:
    """Return the unqualified name of a definition or of a dotted name."""
    return resolved.rpartition(".")[2] if isinstance(resolved, str) else getattr(resolved.node, "name", "")


def assigned(statement: ast.stmt) -> dict[str, ast.expr]:
    """Return `{name: value}` if the statement assigns to one plain name, and else nothing."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return {name: value}
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            return {name: value}
    return {}


def _stem(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__")


def _top_level(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield a module's statements, those inside `if` and `try` included.

    An `except` block is only a fallback: it comes first, so that the `try` block overrides it, and its imports are left
    out.
    """
    for node in body:
        if isinstance(node, ast.If):
            yield from _top_level((*node.orelse, *node.body))
        elif isinstance(node, ast.Try):
            fallbacks = (
                each
                for handler in node.handlers
                for each in handler.body
                if not isinstance(each, (ast.Import, ast.ImportFrom))
            )
            yield from _top_level((*fallbacks, *node.body, *node.orelse))
        else:
            yield node
