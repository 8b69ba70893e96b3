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
# How to read a manifest, and its keys that have a say in how tests are run.
_HARNESS_KEYS: dict[str, tuple[Callable[[str], Any], tuple[str, ...]]] = {
    "package.json": (json.loads, ("scripts", "workspaces", "jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig")),
    "pyproject.toml": (
        tomllib.loads,
        (
            *("tool.pytest", "tool.tox", "tool.coverage", "tool.mypy", "tool.pyright", "tool.ruff", "tool.poe"),
            *("tool.hatch.envs", "tool.pdm.scripts", "tool.taskipy", "project.entry-points.pytest11"),
        ),
    ),
    "Cargo.toml": (
        tomllib.loads,
        (
            *("test", "lib.test", "lib.doctest", "lib.harness", "package.autotests", "profile.test", "lints"),
            *("features.default", "workspace.default-members", "workspace.exclude", "workspace.lints"),
        ),
    ),
}
_MANIFEST = re.compile("|".join(map(fnmatch.translate, _MANIFESTS)))


def changed_manifests(paths: Iterable[str], original: Path, copy: Path) -> list[str]:
    """Return the manifests and lock files, among those paths, that are not in the copy as they are in the checkout."""

    def contents(root: Path, path: str) -> bytes | None:
        found = read(root, path)
        return found.data if found else None

    return sorted(
        path for path in set(paths) if _is_manifest(path) and contents(original, path) != contents(copy, path)
    )


async def changes_only_code(store: Store, change: Difference) -> bool:
    """Return whether the change is to a manifest, and leaves alone what that says about running tests."""
    name = change.after.path.rpartition("/")[2]
    if name not in _HARNESS_KEYS or change.change != "modified":
        return False
    parse, keys = _HARNESS_KEYS[name]
    blobs = await store.git.blobs([change.before.blob, change.after.blob])
    try:
        before, after = (parse(blobs[side.blob].decode("utf-8-sig")) for side in (change.before, change.after))
    except (ValueError, RecursionError):
        return False
    return all(_value_at(before, key) == _value_at(after, key) for key in keys)


def _value_at(table: object, dotted_key: str) -> object:
    for key in dotted_key.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _is_manifest(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return folder.endswith("requirements") or _MANIFEST.match(name) is not None
