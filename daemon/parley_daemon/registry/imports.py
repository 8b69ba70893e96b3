"""How to import the project's modules: by the names that it uses itself, or a class would be loaded twice."""

import ast
import sys
from collections.abc import Iterator
from typing import NamedTuple

from parley_daemon.registry.index import Index, Module

_DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


class Imports(NamedTuple):
    """`names` has the name to import each module by, and `folders` what must be on the path for that."""

    names: dict[str, str]
    folders: list[str]


def plan_imports(index: Index) -> Imports:
    spelt = dict(_roots_in_use(index))
    top = _top_folder(index, spelt)
    source = f"{index.root}/src"
    is_src_layout = top == index.root and not any(root == top and _is_in(m.stem, source) for m, root in spelt.items())

    def root_of(module: Module) -> str:
        fitting = (root for root in (*[source] * is_src_layout, top) if _is_in(module.stem, root))
        return spelt.get(module) or next(fitting, _parent(module.stem))

    # An `__init__.py` of the scanned folder means nothing unless that is imported as a package.
    roots = {module: root_of(module) for module in index.modules.values() if module.stem != top}
    names = {module.name: module.stem[len(root) + 1 :].replace("/", ".") for module, root in roots.items()}
    return Imports(names, list(dict.fromkeys((top, *roots.values()))))


def _roots_in_use(index: Index) -> Iterator[tuple[Module, str]]:
    """Each module that the project imports by an absolute name, and the folder that this name starts from."""
    names: set[str] = set()
    for node in (node for module in index.modules.values() for node in module.statements):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.update((node.module, *(f"{node.module}.{alias.name}" for alias in node.names)))
    for name in sorted(names):
        if name.partition(".")[0] not in sys.stdlib_module_names and (module := index.find(name)):
            yield module, module.stem[: -len(name) - 1]


def _top_folder(index: Index, spelt: dict[Module, str]) -> str:
    """The scanned folder, or the one above the package that it is a part of."""
    folders = [index.root]
    for module in (each for each in index.modules.values() if _is_in(each.path, index.root)):
        levels = [node.level for node in module.statements if isinstance(node, ast.ImportFrom) and node.level]
        folders += [_parent(module.folder(max(levels)))] if levels else []
        folders += [spelt[module]] if module in spelt else []
        is_package = module.stem == index.root and any(isinstance(node, _DEFINITIONS) for node in module.statements)
        if (is_package or module.name in sys.stdlib_module_names) and index.root.rpartition("/")[2].isidentifier():
            folders.append(_parent(index.root))
    return min(folders, key=len)


def _is_in(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/")


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
