"""A patch: the difference between two trees of a store, as text and as the whole files on both sides."""

import asyncio
import contextlib
import itertools
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from parley_daemon.system.disk.files import private_folder, unused_folder
from parley_daemon.system.disk.ownership import Attributes
from parley_daemon.workspaces.git import entries_of
from parley_daemon.workspaces.recording import record_contents
from parley_daemon.workspaces.store import Store, literal_pattern
from parley_protocol.codec import repair
from parley_protocol.delegation import Change, FileChange
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS, MIB

_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv")
_CHANGES: dict[str, Change] = {"A": "added", "D": "deleted", "R": "renamed"}
_LINK = "120000"
_MOST_SIDES_BYTES = 4 * LIMITS.patch_bytes


class Content(Struct, frozen=True):
    """A file or a link. `mode` is as `lstat` gives it, and a link's `data` is its target."""

    mode: int
    data: bytes


class Edit(Struct, frozen=True):
    """What a patch does to one file. The paths differ for a rename, and are bytes since they need not be UTF-8."""

    old_path: bytes
    path: bytes
    before: Content | None
    after: Content | None
    keeps_data: bool = False
    """Whether the file is only moved, or given another mode. Both sides then have no `data`, so any size will do."""
    attributes: Attributes | None = None
    """For a file that an undo brings back, those that it had."""

    def taken_back(self) -> "Edit":
        return Edit(self.path, self.old_path, self.after, self.before, self.keeps_data)


class Patch(Struct, frozen=True):
    """`text` is what `git apply` takes, and is always UTF-8. `edits` is what a merge needs."""

    text: bytes = b""
    edits: list[Edit] = []
    files: list[FileChange] = []


class Entry(NamedTuple):
    """A path in a tree. Where a side has no file, its mode is all zeros."""

    mode: str
    blob: str
    path: str

    @property
    def exists(self) -> bool:
        return int(self.mode) != 0


class Difference(NamedTuple):
    """One file in two trees."""

    change: Change
    before: Entry
    after: Entry

    @property
    def keeps_data(self) -> bool:
        """Whether it is a plain file that is only moved, or given another mode."""
        return self.before.blob == self.after.blob and _LINK not in (self.before.mode, self.after.mode)


async def differences(store: Store, base: str, tree: str) -> list[Difference]:
    """Return the files that differ between two trees, with renames found."""
    fields = iter(entries_of(await store.git.read(*_DIFF, "-z", "--raw", base, tree)))
    found = []
    for facts in fields:
        old_mode, mode, old_blob, blob, letter = facts.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if letter.startswith("R") else old_path
        change = _CHANGES.get(letter[0], "modified")
        found.append(Difference(change, Entry(old_mode, old_blob, old_path), Entry(mode, blob, path)))
    return found


async def tree_with(store: Store, tree: str, entries: Iterable[Entry], index: Path) -> str:
    """Return `tree` with those paths set or removed. `index` is a scratch file."""
    git = store.git.at(store.git.cwd, GIT_INDEX_FILE=index)
    lines = "".join(f"{mode} {blob}\t{path}\0" for mode, blob, path in sorted(entries))  # the removals first
    await git.read("read-tree", tree)
    await git.read("update-index", "-z", "--index-info", stdin=os.fsencode(lines))
    return await git.record(())


def reverting(chosen: Iterable[Difference]) -> list[Entry]:
    """Return the entries that take those differences back."""
    return [entry for each in chosen for entry in (each.after._replace(mode="0"), each.before)]


async def make_patch(store: Store, base: str, tree: str) -> Patch:
    """Return the patch from `base` to `tree`, or raise `too_large`."""
    if tree == base:
        return Patch()
    found = await differences(store, base, tree)
    try:
        edits = await edits_of(store, found)
        async with private_folder(unused_folder(store.path.parent, "patch")) as scratch:
            text = await _text_for_git_apply(store, base, tree, edits, scratch)
    except ParleyError as error:
        raise too_large() if error.code == Code.TOO_LARGE else error from None
    counts = _line_counts(await store.git.read(*_DIFF, "-z", "--numstat", base, tree))
    files = [_file_change(each, *count) for each, count in zip(found, counts, strict=True)]
    return Patch(text, edits, files)


async def edits_of(store: Store, found: list[Difference]) -> list[Edit]:
    """Return those differences with the contents of their files."""
    blobs = await store.git.blobs(_blob_names(found), most=_MOST_SIDES_BYTES)
    return [_edit(each, blobs) for each in found]


async def lines_changed(store: Store, base: str, tree: str) -> int:
    """Return how many lines are added and removed from one tree to another."""
    return sum(map(sum, _line_counts(await store.git.read(*_DIFF, "-z", "--numstat", base, tree))))


async def within_limit(store: Store, found: list[Difference]) -> tuple[list[Difference], list[Difference]]:
    """Return the differences that are sure to fit in a patch, and the largest, which must go for that."""
    sizes = await store.sizes(_blob_names(found))

    def weight(each: Difference) -> int:
        return 2 * sum(sizes[name] for name in _blob_names([each])) + 1000

    by_weight = sorted(found, key=weight)
    fitting = sum(total <= LIMITS.patch_bytes for total in itertools.accumulate(map(weight, by_weight)))
    return by_weight[:fitting], by_weight[fitting:]


def too_large() -> ParleyError:
    message = f"The patch is larger than {LIMITS.patch_bytes // MIB} MiB."
    return ParleyError.failure(Code.TOO_LARGE, message, "Add generated files to .gitignore.", limit="patch_bytes")


def _blob_names(found: list[Difference]) -> list[str]:
    return [side.blob for each in found if not each.keeps_data for side in (each.before, each.after) if side.exists]


def _edit(difference: Difference, blobs: dict[str, bytes]) -> Edit:
    _, before, after = difference

    def content(side: Entry) -> Content | None:
        return Content(int(side.mode, 8), b"" if difference.keeps_data else blobs[side.blob]) if side.exists else None

    paths = os.fsencode(before.path), os.fsencode(after.path)
    return Edit(*paths, content(before), content(after), difference.keeps_data)


async def _text_for_git_apply(store: Store, base: str, tree: str, edits: list[Edit], scratch: Path) -> bytes:
    """Return the patch as text. A file that is not UTF-8 is in it as binary, so that it travels in JSON unchanged."""
    binary = await asyncio.to_thread(lambda: [edit for edit in edits if not _is_utf8(edit)])
    paths = [os.fsdecode(path) for edit in binary for path in (edit.old_path, edit.path)]
    attributes = scratch / "attributes"
    attributes.write_bytes(os.fsencode("".join(f"/{literal_pattern(path)} -diff\n" for path in paths)))
    trees = [
        await _converted(store, base, {edit.old_path: edit.before for edit in binary}, scratch / "before"),
        await _converted(store, tree, {edit.path: edit.after for edit in binary}, scratch / "after"),
    ]
    # Git writes nothing below the old place of a link that is renamed. So such a link is removed, and then added.
    moved = [edit for edit in edits if edit.path != edit.old_path and edit.before and stat.S_ISLNK(edit.before.mode)]
    if removals := [Entry("0", "0" * len(base), os.fsdecode(edit.old_path)) for edit in moved]:
        trees.insert(1, await tree_with(store, trees[0], removals, scratch / "index"))
    diff = ("-c", f"core.attributesFile={attributes}", "-c", "core.quotePath=true", *_DIFF, "--binary", "--full-index")
    return b"".join([await store.git.read(*diff, *pair, most=LIMITS.patch_bytes) for pair in itertools.pairwise(trees)])


async def _converted(store: Store, tree: str, files: dict[bytes, Content | None], folder: Path) -> str:
    """Return `tree` with those files in the encoding, and with the line endings, in which git would commit them.

    `git apply` converts a file in that way before it compares it with a binary patch.
    """
    contents = {os.fsdecode(path): (file.mode, file.data) for path, file in files.items() if file}
    if not contents:
        return tree
    folder.mkdir()
    git = store.converting(folder, folder.with_suffix(".index"))
    with contextlib.suppress(ParleyError):  # a file is not in the encoding that its attributes name
        await git.read("read-tree", tree)
        return await record_contents(git, contents)
    return tree


def _is_utf8(edit: Edit) -> bool:
    """Return whether both sides are UTF-8 text. UTF-16 can pass for that, but for its zero bytes."""
    try:
        return all("\0" not in side.data.decode() for side in (edit.before, edit.after) if side)
    except UnicodeDecodeError:
        return False


def _line_counts(output: bytes) -> list[tuple[int, int]]:
    fields = iter(entries_of(output))
    counts = []
    for field in fields:
        added, removed, path = field.split("\t", 2)
        if not path:  # the two paths of a rename follow
            next(fields)
            next(fields)
        counts.append((0, 0) if added == "-" else (int(added), int(removed)))
    return counts


def _file_change(difference: Difference, added: int, removed: int) -> FileChange:
    old_path = repair(difference.before.path) if difference.change == "renamed" else None
    return FileChange(repair(difference.after.path), difference.change, added, removed, old_path)
