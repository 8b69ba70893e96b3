"""Gets at edits that are only in a copy: its daemon was killed, the disk was full, or its agent is still working."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from parley_common.home import Home
from parley_daemon.jobs.job import MOST_CHANGED_FILES
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.disk.files import private_folder, unused_folder
from parley_daemon.system.log import explain
from parley_daemon.system.tasks import in_thread
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.copy import Origin
from parley_daemon.workspaces.edits import Edits, patch_so_far, take_edits
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.patch import Patch
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_daemon.workspaces.snapshot import UNSAVED, put_away
from parley_daemon.workspaces.store import Store
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Job


class Salvage:
    """Turns the edits in leftover copies into patches, and then clears the copies away."""

    def __init__(self, home: Home, store: JobStore, patches: PatchStore) -> None:
        self.on_patch: list[Callable[[JobRecord, Patch], None]] = []
        """Called with each job whose patch was saved, so that a feature can bring its own result up to date."""
        self._home = home
        self._store = store
        self._patches = patches
        self._lock = asyncio.Lock()

    async def store_all_edits(self) -> None:
        """Store the edits of every leftover copy. Those that cannot be stored stay where they are, with a warning."""
        for folder in self._home.workspaces.resolve().glob("*"):
            self._store.database.warnings += await self._store_edits_in(folder)

    async def clear_all_away(self) -> None:
        """Remove the leftover copies, and keep the snapshots of the jobs that can be resumed."""
        for folder in self._home.workspaces.resolve().glob("*"):
            try:
                await self._clear_away(folder)
            except OSError as error:
                explain(error)

    async def store_edits_of(self, job_id: str) -> None:
        """Store any edits that are still in the copies of a job that has ended, or raise."""
        folder = self._home.workspaces.resolve() / job_id
        async with self._lock:
            if not folder.exists() or not self._store.find(job_id).ended:
                return
            if problems := await self._store_edits_in(folder):
                raise ParleyError.failure(Code.STORAGE, problems[0], "Mend that, and try it again.")
            await self._clear_away(folder)

    def unsaved_copy(self, member: Job) -> Path | None:
        """Return the folder of a job's copy, if that may have edits which its patch lacks."""
        folder = self._home.workspaces.resolve() / (member.parent or "") / member.job_id
        return folder if (folder / UNSAVED).exists() else None

    async def patch_so_far(self, member: Job) -> Patch | None:
        """Return the edits of an agent that is working in its copy, or None if it is not."""
        if copy := self.unsaved_copy(member):
            try:
                origin, store = self._open(copy / UNSAVED)
                provided = list(map(os.fsdecode, origin.provided))
                async with private_folder(unused_folder(self._home.runs, "diff")) as scratch:
                    return await patch_so_far(store, copy, origin.base, provided, scratch.resolve())
            except (OSError, ParleyError):
                if self.unsaved_copy(member):  # else it has finished meanwhile
                    raise
        return None

    def _open(self, mark: Path) -> tuple[Origin, Store]:
        origin = msgspec.json.decode(mark.read_bytes(), type=Origin)
        env = {**os.environ, "PATH": f"{origin.git_folder}:{os.environ.get('PATH', '')}"}
        return origin, Store(mark.parent.parent, Git(mark.parent, env, self._home.runs))

    async def _store_edits_in(self, folder: Path) -> list[str]:
        """Store the edits of each copy in a snapshot's folder, and return what went wrong."""
        problems = []
        for mark in folder.glob(f"*/{UNSAVED}"):
            try:
                if self._find(mark.parent.name):  # else the user has deleted it
                    await self._note_patch(mark.parent.name, await self._store_patch(mark))
                mark.unlink()
            except Exception as error:  # one odd copy must not keep the others from being saved
                problems.append(f"The edits in {mark.parent / 'files'} could not be stored: {explain(error).message}")
        return problems

    async def _store_patch(self, mark: Path) -> Edits:
        origin, store = self._open(mark)
        copy = mark.parent
        (copy / "index.lock").unlink(missing_ok=True)
        edits = await take_edits(store, copy, origin.base, list(map(os.fsdecode, origin.provided)))
        self._patches.save(copy.name, Path(os.fsdecode(origin.root)), edits.patch)
        return edits

    async def _note_patch(self, job_id: str, edits: Edits) -> None:
        record = self._store.find(job_id)
        record.changed_files = sorted(file.path for file in edits.patch.files)[:MOST_CHANGED_FILES]
        record.warnings += edits.warnings
        if edits.dropped:
            record.warnings.append(f"The patch was too large, so it lacks {some_of(edits.dropped)}.")
        for tell in self.on_patch:
            tell(record, edits.patch)
        draft = self._store.open(record)
        if record.ended:
            await self._store.save_end(draft)
        else:
            await self._store.database.wait_unless_locked(self._store.save(draft))

    async def _clear_away(self, folder: Path) -> None:
        record = self._find(folder.name)
        keep_at = self._patches.path(folder.name, "snapshot") if record and record.resumable else None
        await in_thread(put_away, folder, keep_at)

    def _find(self, job_id: str) -> JobRecord | None:
        try:
            return self._store.find(job_id)
        except ParleyError as error:
            if error.error_type == "not_found":
                return None
            raise
