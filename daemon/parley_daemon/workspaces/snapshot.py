"""A checkout, fixed at one moment. Each copy is made from this, so the user can go on editing."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from msgspec import Struct

from parley_daemon.system.files import remove_folder
from parley_daemon.system.sandbox.policy import Backend
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.checkout import Checkout
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.store import Store

UNSAVED = "unsaved.json"
"""A copy has a file of this name for as long as it may hold edits that are stored nowhere else."""

_IDENTITY = {f"GIT_{who}_NAME": "Parley" for who in ("AUTHOR", "COMMITTER")} | {
    f"GIT_{who}_EMAIL": "parley@localhost" for who in ("AUTHOR", "COMMITTER")
}


class Snapshot(Struct, frozen=True):
    """A checkout's files at one moment, as `tree` in `store`. `commit` has that tree, and is HEAD or a child of it."""

    folder: Path
    checkout: Checkout
    store: Store
    tree: str
    commit: str
    backend: Backend | None


MakeTree = Callable[[Store, Git, Checkout], Awaitable[str]]
"""Puts a version of the checkout in the store, by way of the index of the `Git` that it is given."""


async def files_as_they_are(store: Store, git: Git, checkout: Checkout) -> str:
    """Put the checkout's files in the store as they are on the disk, and return their tree."""
    return await store.record(git, checkout.files)


@contextlib.asynccontextmanager
async def snapshot_of(
    checkout: Checkout, git: Git, folder: Path, backend: Backend | None, make_tree: MakeTree = files_as_they_are
) -> AsyncIterator[Snapshot]:
    """Take a snapshot in `folder`, which also holds its copies.

    The folder is removed when the block ends, unless a copy has edits that are not stored.
    """
    try:
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(mode=0o700)
        folder = folder.resolve()
        store = Store(folder, git)
        store.create(checkout.history, checkout.ignored.provided)
        tree = await make_tree(store, store.working_in(checkout.root, folder / "index"), checkout)
        yield Snapshot(folder, checkout, store, tree, await _commit(store, checkout.history.head, tree), backend)
    finally:
        if not any(folder.glob(f"*/{UNSAVED}")):
            await in_thread(remove_folder, folder)


async def _commit(store: Store, head: str, tree: str) -> str:
    """Return a commit that has `tree`: HEAD, or a new one on top of it.

    Uncommitted work becomes a commit so that, in a copy, `git diff` shows only the agent's own.
    """
    if head and await store.git.line("rev-parse", f"{head}^{{tree}}") == tree:
        return head
    parent = ("-p", head) if head else ()
    git = store.git.at(store.git.cwd, **_IDENTITY)
    return (await git.read("commit-tree", *parent, "-m", "Uncommitted work", tree)).decode().strip()
