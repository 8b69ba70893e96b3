"""A checkout, fixed at one moment. Each copy is made from this, so the user can go on editing."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from parley_daemon.system.disk.files import remove_folder, replace_file
from parley_daemon.system.sandbox.policy import Backend
from parley_daemon.system.tasks import in_thread
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.checkout import Checkout
from parley_daemon.workspaces.git import PARLEY_AS_AUTHOR, Git
from parley_daemon.workspaces.patches.patch import differences
from parley_daemon.workspaces.provided.frozen import Frozen, freeze
from parley_daemon.workspaces.recording import record_files_in_use
from parley_daemon.workspaces.store import STORE_NAME, Store

UNSAVED = "unsaved.json"
"""A copy has a file of this name for as long as it may hold edits that are stored nowhere else."""

_FROZEN = "frozen"
_SAVED = "snapshot.json"


class Snapshot(Struct, frozen=True):
    """A checkout's files at one moment, as `tree` in `store`.

    `commit` has those files as git would commit them, and is HEAD or a child of it.
    """

    folder: Path
    checkout: Checkout
    store: Store
    tree: str
    commit: str
    backend: Backend | None
    frozen: Frozen
    times: dict[str, int] = {}
    """When each file and folder was last changed in the checkout. It is empty unless a build could ask."""


MakeTree = Callable[[Store, Git, Checkout], Awaitable[str]]
"""Puts a version of the checkout in the store, by way of the index of the `Git` that it is given."""


async def files_as_they_are(store: Store, git: Git, checkout: Checkout) -> str:
    """Put the checkout's files in the store as they are on the disk, and return their tree."""
    return await record_files_in_use(git, checkout.files, (), store.path.with_name("in-use"))


class _Saved(Struct, frozen=True):
    """What is needed, besides its store, to open a snapshot again. It is written into the store once that is whole."""

    head: str
    tree: str
    commit: str
    other_objects: list[bytes]


async def take_snapshot(
    checkout: Checkout, git: Git, folder: Path, backend: Backend | None, make_tree: MakeTree = files_as_they_are
) -> Snapshot:
    """Take a snapshot in the new `folder`, where its copies will be too. Always call `put_away` afterwards."""
    store = _store_in(folder, git)
    store.create(checkout.history, checkout.ignored.provided)
    folder = store.path.parent
    # The order matters: a file that is edited meanwhile must count as newer than what was built from it.
    frozen = await in_thread(freeze, checkout, folder / _FROZEN)
    tree = await make_tree(store, store.working_in(checkout.root, folder / "index"), checkout)
    is_checked_out = make_tree is files_as_they_are
    times = await asyncio.to_thread(_times_of, checkout) if is_checked_out and checkout.ignored.products else {}
    committed = await _as_git_would_commit(store, checkout, tree) if is_checked_out else tree
    commit = await _commit(store, checkout.history.head, committed)
    saved = _Saved(checkout.history.head, tree, commit, list(map(os.fsencode, store.other_objects)))
    replace_file(store.path / _SAVED, msgspec.json.encode(saved), mode=0o600)
    return Snapshot(folder, checkout, store, tree, commit, backend, frozen, times)


def reopen_snapshot(checkout: Checkout, git: Git, folder: Path, backend: Backend | None, kept: Path) -> Snapshot:
    """Move a snapshot that `put_away` has kept back into `folder`. Its files are as they were when it was taken."""
    saved = _read_saved(kept)
    store = _store_in(folder, git)
    shutil.move(kept, store.path)
    store.create(checkout.history, checkout.ignored.provided)
    if saved.other_objects:
        store.borrow_from(list(map(os.fsdecode, saved.other_objects)))
    # The build output is today's. With no `times`, every source counts as newer than it.
    frozen = freeze(checkout, store.path.parent / _FROZEN)
    return Snapshot(store.path.parent, checkout, store, saved.tree, saved.commit, backend, frozen)


async def check_can_reopen(git: Git, kept: Path) -> None:
    """Raise if a kept snapshot rests on a commit that the user's repository no longer has."""
    head = _read_saved(kept).head if kept.exists() else ""
    if head and not await git.line("rev-parse", "--verify", "--quiet", f"{head}^{{commit}}"):
        message = f"The repository at {git.cwd} no longer has the commit {head[:12]}, on which this job began."
        raise refusal(message, "Fetch that commit, or start the job anew.", "not_resumable")


def put_away(folder: Path, keep_at: Path | None) -> None:
    """Remove a snapshot's folder, and move the snapshot itself to `keep_at`, if that is given.

    Nothing is done while a copy in it has edits that are not stored.
    """
    if any(folder.glob(f"*/{UNSAVED}")):
        return
    try:
        if keep_at and (folder / STORE_NAME / _SAVED).exists():
            keep_at.parent.mkdir(mode=0o700, exist_ok=True)
            shutil.move(folder / STORE_NAME, keep_at)
    finally:
        remove_folder(folder)


def _store_in(folder: Path, git: Git) -> Store:
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700)
    return Store(folder.resolve(), git)


def _read_saved(store: Path) -> _Saved:
    return msgspec.json.decode((store / _SAVED).read_bytes(), type=_Saved)


def _times_of(checkout: Checkout) -> dict[str, int]:
    parents = {Path(parent) for parent in {file.rpartition("/")[0] for file in checkout.files}}
    folders = {str(folder) for parent in parents for folder in (parent, *parent.parents)}
    times = {}
    for path in (*checkout.files, *folders):
        with contextlib.suppress(OSError):
            times[path] = os.lstat(f"{checkout.root}/{path}").st_mtime_ns
    return times


async def _as_git_would_commit(store: Store, checkout: Checkout, tree: str) -> str:
    """Return the tree with the line endings that git stores, so that a copy's git shows only real changes."""
    history = checkout.history
    has_attributes = any(file.endswith(".gitattributes") for file in checkout.files)
    if not history.head or not (has_attributes or any(key == "core.autocrlf" for key, _ in history.config)):
        return tree
    changes = await differences(store, history.head, tree)
    git = store.converting(checkout.root, store.path.with_name("converted-index"))
    await git.read("read-tree", history.head)
    present = {each.after.path for each in changes if each.after.exists}
    absent = {each.before.path for each in changes if each.before.exists} - present
    return await record_files_in_use(git, sorted(present), absent, store.path.with_name("converted-in-use"))


async def _commit(store: Store, head: str, tree: str) -> str:
    """Return a commit that has `tree`: HEAD, or a new one on top of it.

    Uncommitted work becomes a commit so that, in a copy, `git diff` shows only the agent's own.
    """
    if head and await store.git.line("rev-parse", f"{head}^{{tree}}") == tree:
        return head
    parent = ("-p", head) if head else ()
    git = store.git.at(store.git.cwd, **PARLEY_AS_AUTHOR)
    return (await git.read("commit-tree", *parent, "-m", "Uncommitted work", tree)).decode().strip()
