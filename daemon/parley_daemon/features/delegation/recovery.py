"""Settles what a killed daemon left of delegated work: edits in copies, and an apply or an undo half done."""

import contextlib
import os
from pathlib import Path

import msgspec

from parley_common.home import Home
from parley_daemon.features.delegation.applying import put_back
from parley_daemon.features.panels.results import Results
from parley_daemon.jobs.job import MOST_CHANGED_FILES
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.files import remove_folder
from parley_daemon.system.log import explain
from parley_daemon.workspaces.copy import Origin, take_edits
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.patch import Patch
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_daemon.workspaces.snapshot import UNSAVED
from parley_daemon.workspaces.store import Store
from parley_protocol.delegation import Check, Delegation
from parley_protocol.errors import ParleyError


async def recover_delegations(home: Home, jobs: JobStore, results: Results, patches: PatchStore) -> None:
    """The old daemon's processes must have been ended. What cannot be settled stays, with a warning."""
    warnings = jobs.database.warnings
    for journal in (*patches.folder.glob("*.applying"), *patches.folder.glob("*.undoing")):
        try:
            edited = put_back(journal)
        except (OSError, msgspec.MsgspecError):
            warnings.append(f"A crash left the patch of {journal.stem} half applied. Check its files by hand.")
        else:
            but = f", but for {', '.join(edited)}, which had been edited since" if edited else ""
            warnings.append(f"A crash cut short work on the patch of {journal.stem}. The files are without it{but}.")
    for folder in home.workspaces.resolve().glob("*"):
        for mark in folder.glob(f"*/{UNSAVED}"):
            try:
                await _note_patch(mark.parent.name, await _store_patch(mark, home, patches), jobs, results)
                mark.unlink()
            except Exception as error:  # one odd copy must not keep the daemon from starting
                warnings.append(f"The edits in {mark.parent / 'files'} could not be stored: {explain(error).message}")
        if not any(folder.glob(f"*/{UNSAVED}")):
            remove_folder(folder)


async def _store_patch(mark: Path, home: Home, patches: PatchStore) -> Patch:
    origin = msgspec.json.decode(mark.read_bytes(), type=Origin)
    copy = mark.parent
    (copy / "index.lock").unlink(missing_ok=True)
    git = Git(copy, {**os.environ, "PATH": f"{origin.git_folder}:{os.environ.get('PATH', '')}"}, home.runs)
    edits = await take_edits(Store(copy.parent, git), copy, origin.base, list(map(os.fsdecode, origin.provided)))
    patches.save(copy.name, Path(os.fsdecode(origin.root)), edits.patch)
    return edits.patch


async def _note_patch(job_id: str, patch: Patch, jobs: JobStore, results: Results) -> None:
    record = jobs.find(job_id)
    record.changed_files = sorted(file.path for file in patch.files)[:MOST_CHANGED_FILES]
    await jobs.save_end(jobs.open(record))
    with contextlib.suppress(ParleyError):
        parent = jobs.find(record.parent or "")
        if parent.kind == "delegation" and (stored := results.read(parent.job_id)):
            result = msgspec.json.decode(stored, type=Delegation)
            for candidate in result.candidates:
                if candidate.job_id == job_id:
                    candidate.files = patch.files
                    candidate.check = Check()
            await jobs.database.wait_unless_locked(results.save(parent, result))
