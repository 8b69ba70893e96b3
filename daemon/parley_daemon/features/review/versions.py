"""The version under review: its text for checking quotes, and its tree for a copy that reviewers can read."""

import asyncio
import contextlib
import os
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path

from parley_daemon.features.review import diffs
from parley_daemon.features.review.gathering import MOST_FILE_BYTES, submodules
from parley_daemon.features.review.subject import Subject
from parley_daemon.workspaces.checkout import Checkout
from parley_daemon.workspaces.git import Git, entries_of
from parley_daemon.workspaces.snapshot import MakeTree, Snapshot, files_as_they_are
from parley_daemon.workspaces.store import Store
from parley_protocol.errors import ParleyError
from parley_protocol.limits import MIB

TextOf = Callable[[str], Awaitable[str | None]]
"""Gives a file of the version under review, by its path from the root."""

_MOST_KEPT_CHARACTERS = 16 * MIB
_UNMERGED = re.compile(r"\d+ \w+ [123]\t")


async def text_in_checkout(root: Path, changed: Iterable[str]) -> TextOf:
    """The changed files are read now, as they may be edited during the review."""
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


def text_in_snapshot(snapshot: Snapshot) -> TextOf:
    async def text_of(file: str) -> str | None:
        with contextlib.suppress(ParleyError):
            for blob in (await snapshot.store.git.blobs([f"{snapshot.tree}:{file}"], MOST_FILE_BYTES)).values():
                return diffs.as_text(blob)
        return None

    return text_of


def text_in_patches(patches: Mapping[str, str]) -> TextOf:
    """For a patch that fits no version here. The lines that it does not show are blank."""

    async def text_of(file: str) -> str | None:
        shown = {line.new: line.text for line in diffs.lines_of(patches.get(file, "")) if line.sign != "-"}
        last = min(max(shown, default=0), MOST_FILE_BYTES // 10)
        return "\n".join(shown.get(number, "") for number in range(1, last + 1)) or None

    return text_of


async def is_checked_out(git: Git, subject: Subject, patch: str) -> bool:
    """Whether the user's files are the version under review, so that reviewers need no copy."""
    if subject.target == "working tree":
        return True
    if subject.target == "patch":
        return await _applies(git, patch, "--reverse")
    has_submodules = bool(submodules(await git.read("ls-files", "-z", "--stage")))
    differs = (
        await git.run("diff", "--quiet", "--no-ext-diff", "--no-textconv", *subject.commit.split(), "--")
    ).exit_code
    return not (has_submodules or differs or await git.files("--others"))


async def tree_maker(git: Git, subject: Subject, patch: str) -> MakeTree | None:
    """For a version that is not checked out. None for a patch that fits neither the files nor HEAD."""

    async def committed(store: Store, index: Git, _checkout: Checkout) -> str:
        objects: list[str] = []
        version = subject.base if subject.target == "patch" else subject.commit
        await index.read("update-index", "-z", "--index-info", stdin=await _entries(git, version, "", objects))
        store.borrow_from(objects)
        return await store.record(index, ())

    async def patched(store: Store, index: Git, checkout: Checkout) -> str:
        await (files_as_they_are if fits_the_files else committed)(store, index, checkout)
        await index.read("apply", "--cached", "--ignore-whitespace", stdin=_encoded(patch))
        return await store.record(index, ())

    if subject.target != "patch":
        return committed
    fits_the_files = await _applies(git, patch)
    return patched if fits_the_files or await _applies(git, patch, "--cached") else None


async def _applies(git: Git, patch: str, *options: str) -> bool:
    return not (await git.run("apply", "--check", "--ignore-whitespace", *options, stdin=_encoded(patch))).exit_code


async def _entries(git: Git, commit: str, prefix: str, objects: list[str]) -> bytes:
    """The files of a commit, or of the index, with those of its submodules, for `update-index --index-info`."""
    listing = await git.read(*(("ls-tree", "-r", "-z", commit) if commit else ("ls-files", "-z", "--stage")))
    inner = submodules(listing)
    parts = (entry.partition("\t") for entry in entries_of(listing) if not _UNMERGED.match(entry))
    own = [f"{facts}\t{prefix}{path}\0" for facts, _, path in parts if path not in inner]
    entries = os.fsencode("".join(own))
    for path, its_commit in inner.items():
        if (git.cwd / path / ".git").exists():
            submodule = git.at(git.cwd / path)
            with contextlib.suppress(ParleyError):  # that commit has not been fetched
                entries += await _entries(submodule, its_commit, f"{prefix}{path}/", objects)
                objects.append(await submodule.line("rev-parse", "--path-format=absolute", "--git-path", "objects"))
    return entries


def _encoded(patch: str) -> bytes:
    return (patch if patch.endswith("\n") else f"{patch}\n").encode(errors="replace")


def _read(root: Path, file: str) -> str | None:
    try:
        path = (root / file).resolve()
        fits = path.is_relative_to(root) and path.is_file() and path.stat().st_size <= MOST_FILE_BYTES
        return diffs.as_text(path.read_bytes()) if fits else None
    except (OSError, ValueError, RuntimeError):
        return None
