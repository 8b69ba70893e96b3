"""Which of the changed files are sent: those that the user has named, less the excluded and the generated ones."""

import contextlib
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from parley_daemon.features.review.changes.filters import git_attribute
from parley_daemon.features.review.changes.gathering import Gathered
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.git import Git
from parley_protocol.errors import ParleyError
from parley_protocol.reviews import ReviewParams

_LOCK_FILES = (
    *("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "deno.lock", "Cargo.lock"),
    *("uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock", "pixi.lock", "Gemfile.lock", "composer.lock", "go.sum"),
    *("flake.lock", "Podfile.lock", "pubspec.lock", "mix.lock", "packages.lock.json", "gradle.lockfile"),
)
_GENERATED = ("*.min.js", "*.min.css", "*.js.map", "*.css.map", "*_pb2.py", "*_pb2_grpc.py", "*.pb.go", "*.pb.cc")
_GENERATED_MARK = re.compile(rb"@generated|generated.{0,100}do not edit", re.I)
_MARKED_WITHIN_BYTES = 300


class Selection:
    """The request's `paths` and `exclude`, as patterns from the repository's root."""

    def __init__(self, root: Path, cwd: Path, request: ReviewParams) -> None:
        self._root = root
        self._paths = [_from_root(root, cwd, path) for path in request.paths]
        self._excluded = [_from_root(root, cwd, path) for path in request.exclude]
        self._excluded += [f"*/{name.rstrip('/')}" for name in request.exclude if "/" not in name.rstrip("/")]

    def covers(self, file: str) -> bool:
        """Return whether the request's `paths` include a file, and its `exclude` does not."""
        return (not self._paths or _matches(file, self._paths)) and not _matches(file, self._excluded)

    async def narrow(self, found: Gathered, git: Git, base: str) -> None:
        """Remove from `found` the files that are not to be reviewed.

        An excluded or generated file is noted under `left_out`. A path that matches nothing is refused.
        """
        everything = [*found.patches, *found.unread, *found.left_out]
        for path in self._paths:
            if not os.path.lexists(self._root / path) and not any(_matches(file, [path]) for file in everything):
                raise refusal(f"{path} is neither in the checkout nor in the change.", "Check its spelling.")
        marked = await _marked_as_generated(git, base, [*found.patches, *found.unread])
        for file in everything:
            is_named = not self._paths or _matches(file, self._paths)
            reason = "excluded" if _matches(file, self._excluded) else self._why_skipped(file, marked)
            if reason or not is_named:
                for files in (found.patches, found.unread, found.left_out):
                    files.pop(file, None)
            if reason and is_named:
                found.left_out[file] = reason

    def _why_skipped(self, file: str, marked: set[str]) -> str | None:
        """Return why a lock file or a generated file is skipped. Any other file, and one that is named, gives None."""
        name = file.rpartition("/")[2]
        if file in self._paths:
            return None
        if name in _LOCK_FILES:
            return "a lock file; name it to have it reviewed"
        is_generated = file in marked or any(fnmatchcase(name, pattern) for pattern in _GENERATED)
        return "generated; name it to have it reviewed" if is_generated else None


async def _marked_as_generated(git: Git, base: str, files: list[str]) -> set[str]:
    """Return the files that a header or `.gitattributes` marks as generated.

    Only a mark that was there before the change counts, or a change could hide itself by adding one.
    """
    marked = set()
    with contextlib.suppress(ParleyError):  # then they are reviewed
        for name, blob in (await git.blobs(f"{base}:{file}" for file in files)).items():
            if _GENERATED_MARK.search(blob[:_MARKED_WITHIN_BYTES]):
                marked.add(name.partition(":")[2])
        if not any(file.endswith(".gitattributes") for file in files):
            marked |= (await git_attribute(git, "linguist-generated", files)).keys()
    return marked


def _from_root(root: Path, cwd: Path, path: str) -> str:
    """Convert a path from `cwd` to one from the repository's root. One outside the repository is refused."""
    absolute = Path(os.path.normpath(cwd / path))
    if not absolute.is_relative_to(root):
        raise refusal(f"{path[:200]} is outside the repository.", "Give paths inside it.")
    return str(absolute.relative_to(root))


def _matches(file: str, patterns: Sequence[str]) -> bool:
    """Return whether any pattern matches the file, or a folder that it is in."""
    return any(
        each in (".", file) or file.startswith(f"{each}/") or fnmatchcase(file, each) or fnmatchcase(file, f"{each}/*")
        for each in patterns
    )
