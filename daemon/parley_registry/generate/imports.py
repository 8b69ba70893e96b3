"""Plans how a server imports the project's modules.

It must use the same names as the project does, or a class would be loaded twice.
"""

import ast
import sys
from collections.abc import Iterator
from typing import NamedTuple

from parley_registry.source.index import Index, Module

_DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


class ImportPlan(NamedTuple):
    """The name to import each module by, and the folders that must be on the path for that."""

    names: dict[str, str]
    folders: list[str]


def plan_imports(index: Index) -> ImportPlan:
    """Choose a root folder for each module, and return the import names that follow from those."""
    packages = _packages(index)
    # A script that imports a package's module by its bare name does not decide how the package is imported.
    known_roots = {m: root for m, root in _roots_in_use(index) if m not in packages or _is_in(packages[m], root)}
    above = [*map(_parent, packages.values()), *(root for m, root in known_roots.items() if _is_in(m.path, index.root))]
    top = min((index.root, *above), key=len)
    source = f"{index.root}/src"
    is_src_layout = top == index.root and not any(
        root == top and _is_in(m.stem, source) for m, root in known_roots.items()
    )

    def root_of(module: Module) -> str:
        if module in known_roots:
            return known_roots[module]
        if is_src_layout and _is_in(packages.get(module, module.stem), source):
            return source
        return top if _is_in(module.stem, top) else _parent(module.stem)

    # An `__init__.py` of the scanned folder means nothing unless that is imported as a package.
    roots = {module: root_of(module) for module in index.modules.values() if module.stem != top}
    names = {module.name: module.stem[len(root) + 1 :].replace("/", ".") for module, root in roots.items()}
    return ImportPlan(names, list(dict.fromkeys((top, *roots.values()))))


def _packages(index: Index) -> dict[Module, str]:
    """Return the modules that work only inside a package, each with the folder that has to be that package."""
    needs: list[tuple[Module | None, str]] = []
    for module in (each for each in index.modules.values() if _is_in(each.path, index.root)):
        for node in module.statements:
            if isinstance(node, ast.ImportFrom) and node.level:
                tied = (module, *map(index.find, _imported_by(module, node)))
                needs += [(each, module.folder(node.level)) for each in tied]
        is_init = module.stem == index.root and any(isinstance(node, _DEFINITIONS) for node in module.statements)
        if (is_init or module.name in sys.stdlib_module_names) and index.root.rpartition("/")[2].isidentifier():
            needs.append((module, index.root))
    return {module: folder for module, folder in sorted(needs, key=lambda need: -len(need[1])) if module}


def _roots_in_use(index: Index) -> Iterator[tuple[Module, str]]:
    """Yield each module that the project imports by an absolute name, and the folder that this name starts from."""
    names: set[str] = set()
    for module in index.modules.values():
        for node in module.statements:
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.update(_imported_by(module, node))
    for name in sorted(names):
        if name.partition(".")[0] not in sys.stdlib_module_names and (found := index.find(name)):
            yield found, found.stem[: -len(name) - 1]


def _imported_by(module: Module, node: ast.ImportFrom) -> list[str]:
    """Return the dotted names in a `from ... import ...` that may be modules."""
    return [module.origin(node), *(f"{module.origin(node)}.{alias.name}" for alias in node.names)]


def _is_in(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/")


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
