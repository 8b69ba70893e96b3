"""The project's modules, and what a name in one of them refers to: through imports, aliases and base classes."""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from parley_daemon.registry.inputs import CollectorContext
from parley_daemon.registry.sources import Source, Unreadable

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

_MOST_HOPS = 30


class Module:
    def __init__(self, name: str, path: str, tree: ast.Module) -> None:
        self.name, self.path = name, path
        self.statements = list(_top_level(tree.body))

    @cached_property
    def names(self) -> dict[str, "ast.AST | str"]:
        """A definition, an assigned expression, or the dotted name of an import."""
        names: dict[str, ast.AST | str] = {}
        for node in self.statements:
            match node:
                case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                    names[node.name] = node
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=name), value=value)
                ) if value:
                    names[name] = value
                case ast.Import():
                    for alias in node.names:
                        top = alias.name.partition(".")[0]
                        names[alias.asname or top] = alias.name if alias.asname else top
                case ast.ImportFrom():
                    for alias in node.names:
                        names[alias.asname or alias.name] = f"{self.origin(node)}.{alias.name}".lstrip(".")
        return names

    def origin(self, node: ast.ImportFrom) -> str:
        package = self.name.split(".") if self.path.endswith("/__init__.py") else self.name.split(".")[:-1]
        base = package[: max(len(package) - node.level + 1, 0)] if node.level else []
        return ".".join(filter(None, (*base, node.module)))


class Definition(NamedTuple):
    module: Module
    node: ast.AST

    @property
    def key(self) -> str:
        return f"{self.module.name}:{getattr(self.node, 'name', '')}"


class Index:
    def __init__(self, ctx: CollectorContext, sources: dict[str, Source]) -> None:
        self.modules: dict[str, Module] = {}
        self.unreadable: list[Unreadable] = []
        self._root = PurePosixPath(ctx.scan_dir or ctx.tools_path.parent)
        self.outside = [path for path in ctx.types_files if not path.is_relative_to(self._root)]
        prefix = f"{self._root}/"
        for path, source in sources.items():
            if path.endswith(".py") and (path != str(ctx.tools_path) or source.exists):
                relative = path[len(prefix) : -3] if path.startswith(prefix) else PurePosixPath(path).stem
                name = relative.removesuffix("__init__").strip("/").replace("/", ".")
                try:
                    self.modules.setdefault(name, Module(name, path, source.tree))
                except Unreadable as error:
                    self.unreadable.append(error)

    def resolve(self, module: Module, node: ast.AST, hops: int = 0) -> Definition | str:
        """A class, a function or an expression of the project's; or else the dotted name of something foreign."""
        if hops > _MOST_HOPS:
            return ""
        if isinstance(node, ast.Name):
            target = module.names.get(node.id) or self._starred(module, node.id) or node.id
            if not isinstance(target, str):
                return self.resolve(module, target, hops + 1)
            return self._imported(target, hops + 1)
        if isinstance(node, ast.Attribute):
            owner = self.resolve(module, node.value, hops + 1)
            return (
                self._imported(f"{owner}.{node.attr}", hops + 1) if isinstance(owner, str) else Definition(module, node)
            )
        return Definition(module, node)

    def lineage(self, start: Definition) -> list[Definition | str]:
        """The class and its ancestors, nearest first, with a shared one after all that derive from it."""

        def walk(each: Definition | str, depth: int) -> Iterator[Definition | str]:
            yield each
            if not isinstance(each, str) and isinstance(each.node, ast.ClassDef) and depth < _MOST_HOPS:
                for base in each.node.bases:
                    found = self.resolve(each.module, base.value if isinstance(base, ast.Subscript) else base)
                    yield from () if found == each else walk(found, depth + 1)

        return list(reversed(dict.fromkeys(reversed(list(walk(start, 0))))))

    def classes(self) -> Iterator[Definition]:
        for module in self.modules.values():
            yield from (Definition(module, node) for node in module.statements if isinstance(node, ast.ClassDef))

    @cached_property
    def imports(self) -> tuple[dict[str, str], list[str]]:
        """The name to import each module by, as the project itself spells it, and the folders to look in."""
        package, spelt, inside_package = self._root.name, set[str](), False
        for module in self.modules.values():
            for node in module.statements:
                if isinstance(node, ast.ImportFrom):
                    inside_package |= node.level > module.name.count(".") + (
                        module.path.endswith("/__init__.py") and bool(module.name)
                    )
                    spelt.update(
                        () if node.level else (node.module or "", *(f"{node.module}.{a.name}" for a in node.names))
                    )
                elif isinstance(node, ast.Import):
                    spelt.update(alias.name for alias in node.names)
        inside_package |= package not in self.modules and any(name.partition(".")[0] == package for name in spelt)
        names = {name: f"{package}.{name}".strip(".") if inside_package else name for name in self.modules}
        folders = [str(self._root), *[str(self._root.parent)] * inside_package]
        for path in self.outside:
            name = max(
                (n for n in spelt if str(path).endswith(f"/{n.replace('.', '/')}.py")), key=len, default=path.stem
            )
            names[path.stem] = name
            folders.append(str(path.parents[name.count(".")]))
        return names, list(dict.fromkeys(folders))

    def _imported(self, dotted: str, hops: int) -> Definition | str:
        owner, _, name = dotted.rpartition(".")
        module = self._module(owner) if owner else None
        if module and module.names.get(name) != dotted and (name in module.names or self._starred(module, name)):
            return self.resolve(module, ast.Name(name), hops)
        return dotted

    def _module(self, dotted: str) -> Module | None:
        """As named from the scanned folder, from above it, or as a types file elsewhere."""
        for name in (dotted, f"{dotted}.".removeprefix(f"{self._root.name}.").rstrip(".")):
            if name in self.modules:
                return self.modules[name]
        ending = f"/{dotted.replace('.', '/')}.py"
        return next((self.modules.get(path.stem) for path in self.outside if str(path).endswith(ending)), None)

    def _starred(self, module: Module, name: str) -> str | None:
        for node in module.statements if "*" in module.names else ():
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                other = self._module(module.origin(node))
                if other and name in other.names:
                    return f"{module.origin(node)}.{name}"
        return None


def last_name(resolved: Definition | str) -> str:
    return resolved.rpartition(".")[2] if isinstance(resolved, str) else getattr(resolved.node, "name", "")


def _top_level(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Inside `if` and `try` too. An `except` comes first, so that the import which it stands in for wins."""
    for node in body:
        if isinstance(node, ast.If):
            yield from _top_level((*node.orelse, *node.body))
        elif isinstance(node, ast.Try):
            yield from _top_level(
                (*(each for handler in node.handlers for each in handler.body), *node.body, *node.orelse)
            )
        else:
            yield node
