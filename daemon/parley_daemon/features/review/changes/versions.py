"""Reads the version under review: its text, for verifying quotes, and its tree, for a copy that reviewers can read."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path

from parley_daemon.features.review.changes import diffs
from parley_daemon.features.review.changes.gathering import MOST_FILE_BYTES
from parley_daemon.workspaces.checkout import Checkout
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.given import APPLY, GivenPatch
from parley_daemon.workspaces.snapshot import MakeTree, files_as_they_are
from parley_daemon.workspaces.store import Store
from parley_daemon.workspaces.subject import Subject
from parley_daemon.workspaces.versions import index_entries, submodules
from parley_protocol.errors import ParleyError
from parley_protocol.limits import MIB

TextOf = Callable[[str], Awaitable[str | None]]
"""A function that returns a file's text in the version under review, given its path from the root."""

_MOST_KEPT_CHARACTERS = 16 * MIB


async def text_in_checkout(root: Path, changed: Iterable[str]) -> TextOf:
    """Return a reader of the checkout's files.

    The changed files are read at once, as they may be edited during the review.
    """
    kept: dict[str, str | None] = {}

    def keep() -> None:
        room = _MOST_KEPT_CHARACTERS
        for file in changed:
            if room > 0:
                kept[file] = _read(root, file)
                room -= len(kept[file] or "")

    async def text_of(file: str) -> str | None:
        return kept.get(file) or await asyncio.to_thread(_read, root, file)

    await asyncio.to_thread(keep)
    return text_of


def text_in_tree(store: Store, tree: str) -> TextOf:
    """Return a reader of a tree's files."""

    async def text_of(file: str) -> str | None:
        with contextlib.suppress(ParleyError):
            for blob in (await store.git.blobs([f"{tree}:{file}"], MOST_FILE_BYTES)).values():
                return diffs.as_text(blob)
        return None

    return text_of


def text_in_patches(patches: Mapping[str, str]) -> TextOf:
    """Return a reader that rebuilds files from their patches alone, with the lines that those do not show left blank.

    It is for a patch that applies to no version here.
    """

    async def text_of(file: str) -> str | None:
        shown = {line.new: line.text for line in diffs.lines_of(patches.get(file, "")) if line.sign != "-"}
        last = min(max(shown, default=0), MOST_FILE_BYTES // 10)
        return "\n".join(shown.get(number, "") for number in range(1, last + 1)) or None

    return text_of


async def diff_between(store: Store, old: str, new: str) -> bytes:
    """Return the diff from one tree to another, for reading."""
    options = ("--find-renames", "--no-ext-diff", "--no-textconv", f"--unified={diffs.CONTEXT_LINES}")
    return await store.git.read("diff-tree", "-r", "--patch", *options, old, new)


async def is_checked_out(git: Git, subject: Subject, patch: GivenPatch) -> bool:
    """Return whether the user's files are the version under review, so that reviewers need no copy."""
    if subject.target == "working tree":
        return True
    if subject.target == "patch":
        fitting = [direction for direction in patch.directions if await _applies(git, patch, *direction)]
        return fitting[:1] == [("--reverse",)]
    has_submodules = bool(submodules(await git.read("ls-files", "-z", "--stage")))
    differs = (
        await git.run("diff", "--quiet", "--no-ext-diff", "--no-textconv", *subject.commit.split(), "--")
    ).exit_code
    return not (has_submodules or differs or await git.files("--others"))


async def tree_maker(git: Git, subject: Subject, patch: GivenPatch) -> MakeTree | None:
    """Return the function that builds the tree of a version which is not checked out.

    Return None for a patch that applies neither to the files nor to the index.
    """

    async def committed(store: Store, index: Git, _checkout: Checkout) -> str:
        objects: list[str] = []
        version = subject.base if subject.target == "patch" else subject.commit
        await index.read("update-index", "-z", "--index-info", stdin=await index_entries(git, version, "", objects))
        store.borrow_from(objects)
        return await index.record(())

    async def patched(store: Store, index: Git, checkout: Checkout) -> str:
        await (files_as_they_are if fits_the_files else committed)(store, index, checkout)
        await index.read(*APPLY, "--cached", stdin=patch.data)
        return await index.record(())

    if subject.target != "patch":
        return committed
    fits_the_files = await _applies(git, patch)
    return patched if fits_the_files or await _applies(git, patch, "--cached") else None


async def _applies(git: Git, patch: GivenPatch, *options: str) -> bool:
    return not (await git.run(*APPLY, "--check", *options, stdin=patch.data)).exit_code


def _read(root: Path, file: str) -> str | None:
    """Return a file's text, or None if it is missing, binary, too large or outside `root`."""
    try:
        path = (root / file).resolve()
        fits = path.is_relative_to(root) and path.is_file() and path.stat().st_size <= MOST_FILE_BYTES
        return diffs.as_text(path.read_bytes()) if fits else None
    except (OSError, ValueError, RuntimeError):
        return None
