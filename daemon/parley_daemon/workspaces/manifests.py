"""The files that say which packages a project needs."""

import fnmatch
import re
from collections.abc import Iterable
from pathlib import Path

from parley_daemon.workspaces.patches.checkout_files import read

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
_MANIFEST = re.compile("|".join(map(fnmatch.translate, _MANIFESTS)))


def changed_manifests(paths: Iterable[str], original: Path, copy: Path) -> list[str]:
    """Return the manifests and lock files, among those paths, that are not in the copy as they are in the checkout."""

    def contents(root: Path, path: str) -> bytes | None:
        found = read(root, path)
        return found.data if found else None

    return sorted(
        path for path in set(paths) if _is_manifest(path) and contents(original, path) != contents(copy, path)
    )


def _is_manifest(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return folder.endswith("requirements") or _MANIFEST.match(name) is not None
