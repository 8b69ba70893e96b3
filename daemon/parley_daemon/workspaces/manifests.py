"""The files that say which packages a project needs."""

import fnmatch
import json
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from parley_daemon.workspaces.patches.checkout_files import read
from parley_daemon.workspaces.patches.patch import Difference
from parley_daemon.workspaces.store import Store

_MANIFESTS = (
    *(
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "*requirements*.txt",
        "*requirements*.in",
        "Pipfile",
        "environment.y*ml",
    ),
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", "deno.json*", "*.lock", "*.lockb"),
    *("Cargo.toml", "go.mod", "go.sum", "go.work", "Gemfile", "*.gemspec", "composer.json", "mix.exs", "pubspec.yaml"),
    *(
        "pom.xml",
        "*.gradle",
        "*.gradle.kts",
        "*.versions.toml",
        "*.csproj",
        "Package.swift",
        "vcpkg.json",
        "conanfile.*",
    ),
)
_PARSERS: dict[str, Callable[[str], Any]] = {
    "package.json": json.loads,
    "pyproject.toml": tomllib.loads,
    "Cargo.toml": tomllib.loads,
}
_DEPENDENCIES_KEY = re.compile(r"[\w-]*dependencies|dependency-groups", re.I)
_MANIFEST = re.compile("|".join(map(fnmatch.translate, _MANIFESTS)))


def changed_manifests(paths: Iterable[str], original: Path, copy: Path) -> list[str]:
    """Return the manifests and lock files, among those paths, that are not in the copy as they are in the checkout."""

    def contents(root: Path, path: str) -> bytes | None:
        found = read(root, path)
        return found.data if found else None

    return sorted(
        path for path in set(paths) if _is_manifest(path) and contents(original, path) != contents(copy, path)
    )


async def changes_only_dependencies(store: Store, change: Difference) -> bool:
    """Return whether the change is to a manifest's lists of packages, and not to its scripts or settings."""
    parse = _PARSERS.get(change.after.path.rpartition("/")[2])
    if parse is None or change.change != "modified":
        return False
    blobs = await store.git.blobs([change.before.blob, change.after.blob])
    try:
        before, after = (_without_dependencies(parse(blobs[side.blob].decode("utf-8-sig"))) for side in change[1:])
    except (ValueError, RecursionError):
        return False
    return before == after


def _without_dependencies(value: object) -> object:
    if not isinstance(value, dict):
        return value
    kept = {key: _without_dependencies(each) for key, each in value.items() if not _DEPENDENCIES_KEY.fullmatch(key)}
    return {key: each for key, each in kept.items() if each != {}}


def _is_manifest(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return folder.endswith("requirements") or _MANIFEST.match(name) is not None
