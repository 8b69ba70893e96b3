"""Splits a change into its code and its tests, and makes the four trees on which a check may run."""

from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import Struct

from parley_daemon.steps.evidence.dev_dependencies import added_for_tests
from parley_daemon.steps.evidence.harness import belongs_to_tests, is_harness
from parley_daemon.steps.evidence.rules import Tree
from parley_daemon.steps.evidence.rust_tests import rust_tests_in
from parley_daemon.steps.evidence.scripts import Scripts, called_scripts
from parley_daemon.workspaces.patches.patch import Difference, Entry, differences, reverting, tree_with
from parley_daemon.workspaces.provided.manifests import changes_only_code
from parley_daemon.workspaces.store import Store
from parley_protocol.limits import MIB

_MOST_FILE_BYTES = 4 * MIB
_MOST_BYTES = 48 * MIB


class ChangedFile(NamedTuple):
    """A file's text on the base and with the change. It is "" where there is no such file, or it is very large."""

    difference: Difference
    before: str
    after: str


class SplitChange(Struct, frozen=True, kw_only=True):
    """A change, as its tests and its code. A file that holds both is in both lists, each time with only that part."""

    trees: dict[Tree, str]
    tests: list[ChangedFile]
    code: list[ChangedFile]
    changes_harness: bool
    """Whether it changes how tests are run, so that any test may come out otherwise."""
    scripts: str
    """The text of the command, and of the scripts that it calls."""


async def split_change(
    store: Store,
    base: str,
    change: str,
    command: str,
    folder: PurePosixPath,
    scratch: Path,
    named: Collection[str] = (),
) -> SplitChange:
    """Split the change from one tree to another. The command runs in `folder`, and `scratch` is a file to write.

    The `named` files are tests, whatever they are called.
    """
    old_scripts = await called_scripts(store, base, command, folder)
    new_scripts = await called_scripts(store, change, command, folder)
    scripts = Scripts(old_scripts.files | new_scripts.files, f"{old_scripts.text}\n{new_scripts.text}")
    changes = await differences(store, base, change)
    of_tests = [
        each
        for each in changes
        if each.after.path in named
        or (belongs_to_tests(each, scripts.files, command, folder) and not await changes_only_code(store, each))
    ]
    test_paths = {each.after.path for each in of_tests}
    of_code = [each for each in changes if each.after.path not in test_paths]
    rust = await rust_tests_in(store, base, change, of_code)
    of_tests += rust.whole
    tests = await _changed_files(store, of_tests)
    tests += [ChangedFile(each.difference, each.tests_before, each.tests_after) for each in rust.mixed]
    new_tests = _making(of_tests) + [each.without_code for each in rust.mixed if each.without_code.exists]
    old_tests = reverting(of_tests) + [each.old_form for each in rust.mixed if each.old_form.exists]
    packages = await added_for_tests(store, of_code) if tests else []
    without_code = await _changed(store, base, new_tests + packages, scratch)
    old_form = await _changed(store, change, old_tests, scratch)
    paths = {side.path for each in of_tests for side in (each.before, each.after)}
    return SplitChange(
        trees={"base": base, "change": change, "without_code": without_code, "old_form": old_form},
        tests=tests,
        code=await _changed_files(store, await differences(store, base, old_form) if old_form != base else []),
        changes_harness=any(path in scripts.files or is_harness(path) for path in paths),
        scripts=scripts.text,
    )


def _making(chosen: list[Difference]) -> list[Entry]:
    """Return the entries that make those differences."""
    return [entry for each in chosen for entry in (each.before._replace(mode="0"), each.after)]


async def _changed(store: Store, tree: str, entries: list[Entry], scratch: Path) -> str:
    return await tree_with(store, tree, entries, scratch) if entries else tree


async def _changed_files(store: Store, found: list[Difference]) -> list[ChangedFile]:
    if not found:
        return []
    sizes = await store.sizes(side.blob for each in found for side in (each.before, each.after) if side.exists)
    room = _MOST_BYTES
    small = [name for name, size in sizes.items() if size <= _MOST_FILE_BYTES and (room := room - size) > 0]
    texts = {name: data.decode(errors="replace") for name, data in (await store.git.blobs(small)).items()}
    return [ChangedFile(each, texts.get(each.before.blob, ""), texts.get(each.after.blob, "")) for each in found]
