"""Finds the tests that a change has inside Rust's source files."""

import asyncio
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from parley_daemon.workspaces.patches.patch import Difference, Entry
from parley_daemon.workspaces.store import Store
from parley_protocol.limits import MIB

if TYPE_CHECKING:
    from parley_daemon.steps.evidence.rust_source import RustFile

_MOST_FILE_BYTES = 2 * MIB
_MOST_BYTES = 32 * MIB
_ROOTS = ("lib.rs", "main.rs", "mod.rs")


class MixedFile(NamedTuple):
    """A source file whose tests have changed. Its code may have too."""

    difference: Difference
    tests_before: str
    tests_after: str
    without_code: Entry
    """The base's code with the change's tests."""
    old_form: Entry
    """The change's code with the base's tests."""


class RustTests(NamedTuple):
    """The changed files that are compiled only for tests, and those that have tests beside their code."""

    whole: list[Difference]
    mixed: list[MixedFile]


async def rust_tests_in(store: Store, base: str, change: str, changes: Sequence[Difference]) -> RustTests:
    """Return the tests in those changed files. A file that cannot be parsed, or is very large, is code."""
    found = RustTests([], [])
    changes = [each for each in changes if each.after.path.endswith(".rs") and all(map(_is_no_link, each[1:]))]
    if not changes:
        return found
    old = await _Crates.read(store, base, [each.before.path for each in changes if each.before.exists])
    new = await _Crates.read(store, change, [each.after.path for each in changes if each.after.exists])
    for each in changes:
        sides = [(crates, side.path) for crates, side in ((old, each.before), (new, each.after)) if side.exists]
        if all(crates.is_only_for_tests(path) for crates, path in sides):
            found.whole.append(each)
        elif all(path in crates.files for crates, path in sides):
            before, after = old.files.get(each.before.path), new.files.get(each.after.path)
            if mixed := await _split(store, each, before, after):
                found.mixed.append(mixed)
    return found


async def _split(
    store: Store, difference: Difference, old: "RustFile | None", new: "RustFile | None"
) -> MixedFile | None:
    """Return a file's two further versions, or None if its tests are as they were."""
    _, without_code, old_form = difference
    if old and new:
        old.agree_with(new)
    before, after = ((file.tests if file else b"").decode(errors="replace") for file in (old, new))
    if before == after:
        return None
    if old and new and old.code == new.code:  # the very bytes, so that trees which are the same have one name
        without_code, old_form = without_code._replace(blob=old_form.blob), old_form._replace(blob=without_code.blob)
    elif old and new:
        without_code = without_code._replace(blob=await store.add_blob(old.with_tests_of(new)))
        old_form = old_form._replace(blob=await store.add_blob(new.with_tests_of(old)))
    return MixedFile(difference, before, after, without_code, old_form)


class _Crates:
    """Some Rust files of one tree, and those that may declare them as modules."""

    def __init__(self, sources: dict[str, bytes]) -> None:
        # Imported here, since loading the parser takes a tenth of a second.
        from parley_daemon.steps.evidence.rust_source import RustFile, Unreadable

        self.files: dict[str, RustFile] = {}
        for path, source in sources.items():
            try:
                self.files[path] = RustFile(source)
            except Unreadable:
                continue
        self._test_modules = {module for path, file in self.files.items() for module in _test_modules(path, file)}

    @classmethod
    async def read(cls, store: Store, tree: str, paths: Sequence[str]) -> "_Crates":
        modes = await store.files_of(tree)
        wanted = dict.fromkeys((*paths, *(parent for path in paths for parent in _parents(path))))
        names = {
            f"{tree}:{path}": path for path in wanted if modes.get(path, "").startswith("100") and "\n" not in path
        }
        sizes = await store.sizes(names) if names else {}
        room = _MOST_BYTES
        small = [name for name, size in sizes.items() if size <= _MOST_FILE_BYTES and (room := room - size) > 0]
        sources = {names[name]: source for name, source in (await store.git.blobs(small)).items()}
        return await asyncio.to_thread(cls, sources)

    def is_only_for_tests(self, path: str) -> bool:
        modules = {path.removesuffix(".rs"), *map(str, PurePosixPath(path).parents)}
        return bool(modules & self._test_modules) or (path in self.files and self.files[path].is_all_tests)


def _parents(path: str) -> Iterator[str]:
    """Yield the files that may declare a file, or a folder above it, as a module."""
    for folder in PurePosixPath(path).parents:
        yield f"{folder}.rs"
        yield from (str(folder / name) for name in _ROOTS)


def _test_modules(path: str, file: "RustFile") -> Iterator[str]:
    """Yield the path, without `.rs`, of each module that a file has only for tests."""
    folder, name = posixpath.split(path)
    own_folder = folder if name in _ROOTS else path.removesuffix(".rs")
    for item in file.test_items:
        if item.module_path:
            yield posixpath.normpath(posixpath.join(folder, item.module_path)).removesuffix(".rs")
        elif all(heading.startswith(b"mod ") for heading in item.key):
            yield posixpath.join(own_folder, *(heading[4:].decode(errors="replace") for heading in item.key))


def _is_no_link(entry: Entry) -> bool:
    return not entry.exists or entry.mode.startswith("100")
