"""Which of the files that git ignores a workspace gets. A secret can have any name, so they go by a list."""

import fnmatch
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from parley_daemon.workspaces.provided.loose_objects import loose_objects

_PACKAGES = (
    *("node_modules", ".venv", "venv", ".tox", ".nox", "__pypackages__", ".pixi", "vendor", ".yarn", ".pnp.*"),
    *("bower_components", "deps", "Pods", ".dart_tool"),
)
_BUILD_OUTPUT = (
    *("target", "build", "_build", "dist", "out", "lib", "bin", "obj", ".next", ".nuxt", ".svelte-kit", ".gradle"),
    *("generated", "__generated__", "*.egg-info", "*.so", "*.dylib", "*.node", "_version.py", "*_pb2*.py"),
    *("Cargo.lock", "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "uv.lock", "poetry.lock", "Gemfile.lock"),
)
_BUILD_MARKS = ("CMakeCache.txt", "build.ninja")
_CACHES = ("__pycache__", "*.pyc", ".*_cache", ".hypothesis", ".coverage", ".DS_Store", "*.log", "*.swp", ".idea")


class Ignored(Struct, frozen=True):
    """The ignored paths, by what becomes of them. Caches are in none of the lists."""

    packages: list[str] = []
    """Installed dependencies, which tools mostly read."""
    products: list[str] = []
    """Build output, and what the user has named, which tools may write."""
    left_out: list[str] = []

    @property
    def provided(self) -> list[str]:
        return [*self.packages, *self.products]


def is_installed_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or any((folder / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))


def is_cache(path: str) -> bool:
    return any(_matches(part, _CACHES) for part in path.split("/"))


def sort_ignored(root: Path, paths: Iterable[str], include: Sequence[str]) -> Ignored:
    """Sort ignored paths into packages, build output, and those that a copy does not get.

    `include` has the user's patterns for further paths to provide: each is a name, or a path from the root.
    """
    patterns = [pattern.strip("/") for pattern in include]
    ignored = Ignored()
    provided: set[str] = set()
    for path in sorted(set(paths)):
        if any(str(parent) in provided for parent in Path(path).parents):
            continue
        name = path.rpartition("/")[2]
        if _matches(name, patterns) or _matches(path, patterns) or _is_build_output(root / path):
            ignored.products.append(path)
        elif _matches(name, _PACKAGES) or is_installed_packages(root / path):
            ignored.packages.append(path)
        else:
            inside = [each for each in patterns if each.startswith(f"{path}/") and ".." not in Path(each).parts]
            ignored.products.extend(str(found.relative_to(root)) for each in inside for found in root.glob(each))
            if not inside and not is_cache(path):
                ignored.left_out.append(path)
            continue
        provided.add(path)
    objects = loose_objects(root, ignored.left_out)
    left_out = [path for path in ignored.left_out if path not in objects]
    return Ignored(ignored.packages, [*ignored.products, *sorted(objects)], left_out)


def _is_build_output(path: Path) -> bool:
    return _matches(path.name, _BUILD_OUTPUT) or any(os.path.exists(f"{path}/{mark}") for mark in _BUILD_MARKS)  # noqa: PTH110


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
