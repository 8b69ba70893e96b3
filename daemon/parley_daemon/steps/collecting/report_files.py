"""Finds the reports that one run of a check has written, among those that the checkout had before."""

import contextlib
import glob
import posixpath
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from parley_daemon.steps.collecting.runner import Injection
from parley_daemon.steps.collecting.untrusted_files import TooMuchToRead, UntrustedFolder
from parley_daemon.system.sandbox.view import WorkspaceView


class ReportFiles:
    """The files in a copy that match a project's `reports`. Every method reads the disk."""

    def __init__(self, patterns: Sequence[str], view: WorkspaceView, build_output: Sequence[str]) -> None:
        """The patterns, and the ignored paths in `build_output`, are from the repository's root."""
        self._patterns = patterns
        self._view = view
        self._build_output = build_output
        self._old: dict[str, tuple[int, int] | None] = {}

    def set_aside_old_ones(self, injection: Injection) -> None:
        """Note the reports that are in the copy, and have the check begin by removing those in its build output.

        Gradle runs no test while it finds its reports up to date. Only the sandbox shows the build output in the copy.
        """
        with contextlib.suppress(TooMuchToRead):  # `new_ones` then says so
            self._old = {path: folder.stamp(name) for path, folder, name in self._matches()}
            if stale := "".join(f"{injection.root}/{path}\0" for path in self._in_build_output()):
                injection.files["old-reports"] = stale
                listing = shlex.quote(str(injection.folder / "old-reports"))
                injection.command = f"/usr/bin/xargs -0 /bin/rm -f <{listing} 2>/dev/null; {injection.command}"

    def new_ones(self) -> Iterator[tuple[str, bytes]]:
        """Yield the path and the contents of each report that has been written since."""
        for path, folder, name in self._matches():
            if folder.stamp(name) != self._old.get(path) and (data := folder.read(name)):
                yield path, data

    def _in_build_output(self) -> Iterator[str]:
        for top in self._build_output:
            folder = UntrustedFolder(self._view.original / top)
            names = self._names(folder, top)
            yield from (f"{top}/{name}" for name in names if name.isprintable() and b"<testsuite" in folder.read(name))

    def _matches(self) -> Iterator[tuple[str, UntrustedFolder, str]]:
        """Yield each file's path from the root, the folder that really holds it, and its path from there.

        What a check writes in a large folder of build output goes to the upper layer of an overlay, not to the copy.
        """
        view = self._view
        layers = {mount.target: mount.upper for mount in view.mounts if mount.upper}
        for target, upper in ({view.original: view.copy} | layers).items():
            top = target.relative_to(view.original)
            folder = UntrustedFolder(upper)
            yield from ((str(top / name), folder, name) for name in self._names(folder, str(top)))

    def _names(self, folder: UntrustedFolder, top: str) -> list[str]:
        """Return the matching files in a folder, whose path from the root is `top`."""
        patterns = {rest for pattern in self._patterns for rest in _below(Path(pattern).parts, Path(top).parts)}
        return sorted({name for pattern in patterns for name in folder.names(pattern)})


def from_root(patterns: Sequence[str], folder: Path) -> list[str]:
    """Return patterns that start in a folder of the repository, as from its root. None may lead out of it."""
    joined = (posixpath.normpath(f"{glob.escape(str(folder))}/{pattern}") for pattern in patterns)
    return [pattern for pattern in joined if not f"{pattern}/".startswith("../")]


def _below(pattern: Sequence[str], folder: Sequence[str]) -> Iterator[str]:
    """Yield the patterns that match, from a folder, what the pattern matches there from the root."""
    if not pattern:
        return
    if not folder:
        yield "/".join(pattern)
    elif pattern[0] == "**":
        yield from _below(pattern[1:], folder)
        yield from _below(pattern, folder[1:])
    elif fnmatchcase(folder[0], pattern[0]):
        yield from _below(pattern[1:], folder[1:])
