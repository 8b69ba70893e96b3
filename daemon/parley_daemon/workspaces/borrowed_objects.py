"""Keeps the objects that a store borrows, so that moving or pruning the user's repository loses no patch."""

import contextlib
import os
from pathlib import Path

from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.store import Store


async def keep_borrowed_objects(store: Store, source: Path, tree: str) -> None:
    """Make the store able to read `tree` without `source`, which is the user's folder of objects.

    Hard links take no space or time. Where they cannot be made, as on another disk, the tree's objects are copied.
    """
    (store.borrowed / "pack").mkdir(exist_ok=True)
    if not (source / "info/alternates").exists():
        with contextlib.suppress(OSError):
            await in_thread(_link_objects, source, store.borrowed)
            return
    packing = ("pack-objects", "--quiet", "--revs", "--window=0", "--missing=allow-any")
    await store.git.read(*packing, str(store.borrowed / "pack/pack"), stdin=f"{tree}\n".encode())


def _link_objects(source: Path, target: Path) -> None:
    """Link the loose objects, and then the packs, since a `git gc` that is running moves objects into packs."""
    for folder in source.glob("[0-9a-f][0-9a-f]"):
        (target / folder.name).mkdir(exist_ok=True)
        for file in folder.iterdir():
            os.link(file, target / folder.name / file.name)
    for index in source.glob("pack/*.idx"):
        for file in (index.with_suffix(".pack"), index):
            os.link(file, target / "pack" / file.name)
