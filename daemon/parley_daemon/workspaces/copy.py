"""A private copy of a snapshot, in which an agent edits and a check runs.

Whatever is in the copy is untrusted, its `.git` too. Parley's own git commands use the store, and an index beside it.
"""

import contextlib
import os
import shutil
import stat
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.system.disk.files import remove_folder, replace_file
from parley_daemon.system.disk.folder_trees import make_folders
from parley_daemon.system.sandbox.policy import Mount
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.edits import Edits, take_edits
from parley_daemon.workspaces.provided.dependencies import Copied, Dependencies, Overlaid
from parley_daemon.workspaces.provided.ignored import is_cache
from parley_daemon.workspaces.provided.outside_code import OutsideCode
from parley_daemon.workspaces.snapshot import UNSAVED, Snapshot
from parley_daemon.workspaces.store import literal_pattern, write_repository
from parley_protocol.errors import ParleyError

_COPY_CONFIG = (
    "[core]\nhooksPath = /dev/null\n[user]\nname = Parley\nemail = parley@localhost\n"
    "[commit]\ngpgSign = false\n[gc]\nauto = 0\n"
)


class Origin(Struct, frozen=True):
    """All that a later daemon needs in order to take the edits out of a copy."""

    root: bytes
    base: str
    provided: list[bytes]
    git_folder: str


class Workspace:
    """One copy. It can be set to any tree of the store, again and again, at the cost of what differs."""

    def __init__(self, snapshot: Snapshot, name: str, runs: Path, outside_code: OutsideCode) -> None:
        self.snapshot = snapshot
        self.folder = snapshot.folder / name
        self.files = self.folder / "files"
        self._git = snapshot.store.working_in(self.files, self.folder / "index")
        layers = self.folder / "layers"
        backend = snapshot.backend
        self.dependencies: Dependencies
        if backend and backend.overlays:
            self.dependencies = Overlaid(snapshot.frozen, self.files, layers)
        else:
            self.dependencies = Copied(snapshot.frozen, self.files, runs, is_moved=not (backend and backend.can_mount))
        store = snapshot.store
        objects = (
            Mount(store.objects, store.objects, "read"),
            Mount(Path(snapshot.checkout.history.objects), store.borrowed, "read"),
        )
        self.view = WorkspaceView(
            original=snapshot.checkout.root,
            copy=self.files,
            layers=layers,
            mounts=tuple(self.dependencies.mounts()),
            git_objects=objects,
            python_path=outside_code.python_path,
            virtual_env=outside_code.virtual_env,
        )

    async def reset(self, tree: str) -> None:
        """Make the copy as a new copy of `tree` would be."""
        try:
            await self._reset(tree)
        except (ParleyError, OSError):  # a command has made some of it unreadable
            await in_thread(remove_folder, self.files)
            (self.folder / "index").unlink(missing_ok=True)
            await self._reset(tree)

    def take_files_of(self, other: "Workspace") -> None:
        """Take over the files of a copy that is no longer needed, which saves writing them again. Reset it next."""
        self.folder.mkdir(exist_ok=True)
        for name in ("files", "index"):
            (other.folder / name).rename(self.folder / name)

    def begin_editing(self) -> None:
        """Mark the copy as holding unsaved edits, which the next daemon takes out of it after a crash."""
        provided = list(map(os.fsencode, self.snapshot.checkout.ignored.provided))
        origin = Origin(bytes(self.view.original), self.snapshot.tree, provided, str(Path(self._git.program).parent))
        replace_file(self.folder / UNSAVED, msgspec.json.encode(origin), mode=0o600)

    def end_editing(self) -> None:
        """Mark the copy's edits as stored."""
        (self.folder / UNSAVED).unlink(missing_ok=True)

    async def edits(self) -> Edits:
        """Return how the copy now differs from the snapshot."""
        snapshot = self.snapshot
        provided = snapshot.checkout.ignored.provided
        edits = await take_edits(snapshot.store, self.folder, snapshot.tree, provided)
        ignored = [path.removesuffix("/") for path in await self._git.files("--others", "--ignored", "--directory")]
        not_new = {*provided, *(str(parent) for path in provided for parent in Path(path).parents)}
        return replace(edits, ignored=[path for path in ignored if path not in not_new and not is_cache(path)])

    async def _reset(self, tree: str) -> None:
        snapshot = self.snapshot
        is_used = self.files.exists()
        self.files.mkdir(parents=True, exist_ok=True)
        for folder in (self.files / ".git", self.view.layers):
            await in_thread(remove_folder, folder)
        # By way of the snapshot, so that each changed file is written anew: with the present time, and its usual mode.
        await self._git.read("read-tree", "--reset", "-u", snapshot.tree)
        if is_used:
            kept = [f"--exclude=/{literal_pattern(path)}" for path in snapshot.checkout.ignored.provided]
            await self._git.read("clean", "-ffdxq", *kept)
        elif snapshot.times:
            await self._set_old_times()
        if tree != snapshot.tree:
            await self._git.read("read-tree", "--reset", "-u", tree)
        await self.dependencies.provide()
        await in_thread(self._finish)
        # The copy's own index is of the commit, so that the edits so far show as uncommitted.
        own = snapshot.store.working_in(self.files, self.files / ".git/index")
        if await own.line("rev-parse", f"{snapshot.commit}^{{tree}}") != tree:  # writing it reads all new files again
            await own.read("read-tree", "--reset", snapshot.commit)

    async def _set_old_times(self) -> None:
        """Give the files the times that they have in the checkout, so that a build is incremental.

        This is done only once. A file that git writes later has the present time, also when a patch is taken back.
        """

        def set_times() -> None:
            for path, time in self.snapshot.times.items():
                with contextlib.suppress(OSError):
                    os.utime(f"{self.files}/{path}", ns=(time, time), follow_symlinks=False)

        await in_thread(set_times)
        await self._git.read("update-index", "-q", "--refresh")

    def _finish(self) -> None:
        """Add the empty folders and the modes that git does not keep, and a repository of the copy's own."""
        checkout = self.snapshot.checkout
        for path in (self.files / name for name in checkout.folders):
            if path.resolve() == path:
                with contextlib.suppress(OSError):
                    make_folders(path)
        for name, mode in checkout.odd_modes.items():
            path = self.files / name
            if path.resolve() == path and path.is_file() and not (path.stat().st_mode ^ mode) & stat.S_IXUSR:
                path.chmod(mode)
        history = checkout.history
        store = self.snapshot.store
        repository = self.files / ".git"
        excludes = os.fsdecode((store.path / "info/exclude").read_bytes())
        write_repository(
            repository, history, alternate=store.objects, config=_COPY_CONFIG, excludes=excludes, is_raw=False
        )
        (repository / "packed-refs").write_bytes(os.fsencode(history.refs and f"{history.refs}\n"))
        head = repository / (history.branch or "HEAD")
        head.parent.mkdir(parents=True, exist_ok=True)
        head.write_text(f"{self.snapshot.commit}\n")
        shutil.copy2(self.folder / "index", repository / "index")


@contextlib.asynccontextmanager
async def removed_afterwards(workspace: Workspace) -> AsyncIterator[Workspace]:
    """Remove the copy when the block ends, unless it has edits that could not be stored."""
    try:
        yield workspace
    finally:
        if not (workspace.folder / UNSAVED).exists():
            await in_thread(remove_folder, workspace.folder)
