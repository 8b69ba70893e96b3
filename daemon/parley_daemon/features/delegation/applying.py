"""Takes a candidate's patch into the user's checkout, and takes it back.

Before the first file is written, a journal is stored with each file as it was and as it will be. Its name says how far
things have come, so that after a crash the files can be put back as they were:

    JOB.applying --> JOB.applied --> JOB.undoing --> gone
"""

import asyncio
import os
import stat
from pathlib import Path

import msgspec
from msgspec import Struct

from parley_daemon.config.caller import Caller
from parley_daemon.features.delegation.service import DelegationService
from parley_daemon.jobs.service import JobService
from parley_daemon.system.processes.inheritance import UMASK_VARIABLE
from parley_daemon.system.tasks import in_thread
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches import checkout_files
from parley_daemon.workspaces.patches.checkout_files import FileUpdate
from parley_daemon.workspaces.patches.merging import Merger, blocked_paths, conflict
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.codec import repair
from parley_protocol.delegation import Applied
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Job


class _Journal(Struct):
    """What applying one patch does to a checkout, with enough to take it back. It is stored under these field names."""

    root: bytes
    steps: list[FileUpdate]
    new_folders: list[bytes]
    folder_modes: dict[bytes, int]
    """The permissions of the folders that may be removed for being empty, so that an undo can restore them."""

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(self.root))

    @property
    def undo_steps(self) -> list[FileUpdate]:
        return [step.reversed() for step in self.steps]

    def on_top_of(self, earlier: "_Journal") -> "_Journal":
        """Return one journal that undoes both this and an earlier application of the same patch.

        A patch is applied again when the user has taken a part of it out by hand.
        """
        steps = {step.path: step for step in (*earlier.steps, *self.steps)}
        folders = [*earlier.new_folders, *self.new_folders]
        return _Journal(
            root=self.root,
            steps=list(steps.values()),
            new_folders=folders,
            folder_modes=earlier.folder_modes | self.folder_modes,
        )


class Applier:
    """Answers `delegation.apply` and `delegation.undo`, one at a time."""

    def __init__(self, delegations: DelegationService, jobs: JobService, patches: PatchStore, runs: Path) -> None:
        self._delegations = delegations
        self._jobs = jobs
        self._patches = patches
        self._runs = runs
        self._lock = asyncio.Lock()

    async def apply(self, caller: Caller, job_id: str) -> Applied:
        """Merge a candidate's patch into the checkout that it was made from: all of it, or on a conflict nothing."""
        caller.check_access("write")
        job = self._delegations.candidate(job_id)
        if not job.changed_files:
            raise refusal(f"{job.job_id} changed nothing.", "Take another candidate.")
        root, edits = await asyncio.to_thread(self._patches.edits, job.job_id)
        if not (root / ".git").exists():
            raise refusal(f"The checkout at {repair(str(root))} is gone.", "Take what `parley jobs diff` prints.")
        git = Git(caller.folder(str(root)), caller.env, self._runs)
        merger = Merger(root, git, self._runs, int(caller.env.get(UMASK_VARIABLE, "022"), 8))
        async with self._lock:
            if steps := await merger.plan(edits):
                await _check_not_sparse(git, steps)
                await in_thread(self._apply, job.job_id, root, steps)
        warnings = self._warnings_about(job) if steps else ["The checkout has all of this patch already."]
        self._patches.unmark(job.job_id, *self._delegation_job_ids(job))
        return Applied(job_id=job.job_id, root=repair(str(root)), files=_names(steps), warnings=warnings)

    async def undo(self, caller: Caller, job_id: str) -> Applied:
        """Take back a candidate's applied patch. For a delegation, take back the one that was applied last."""
        caller.check_access("write")
        job = self._jobs.describe(job_id)
        async with self._lock:
            ids = [job.job_id] if job.kind != "delegation" else self._delegation_job_ids(job)
            journals = [path for each in ids if (path := self._patches.path(each, "applied")).exists()]
            if not journals:
                raise refusal(f"{job.job_id} has no patch that is applied now.", "There is nothing to undo.")
            path = max(journals, key=lambda each: each.stat().st_mtime_ns)
            journal = await asyncio.to_thread(_read, path)
            caller.folder(str(journal.folder))
            await in_thread(_undo, path, journal)
        return Applied(job_id=path.stem, root=repair(str(journal.folder)), files=_names(journal.steps))

    def _apply(self, job_id: str, root: Path, steps: list[FileUpdate]) -> None:
        """Store the journal, and then write the files. If one cannot be written or was just edited, put all back."""
        emptied = {parent for step in steps if step.after is None for parent in Path(step.name).parents[:-1]}
        modes = {bytes(folder): stat.S_IMODE((root / folder).stat().st_mode) for folder in emptied}
        journal = _Journal(
            root=bytes(root), steps=steps, new_folders=checkout_files.missing_folders(root, steps), folder_modes=modes
        )
        self._patches.write(job_id, "applying", msgspec.msgpack.encode(journal))
        path = self._patches.path(job_id, "applying")
        with path.open("rb") as file:
            os.fsync(file.fileno())
        try:
            edited_meanwhile = checkout_files.carry_out(root, steps)
        except OSError as error:
            put_back(path)
            raise _write_error(error) from None
        if edited_meanwhile:
            put_back(path)
            raise conflict("These were edited just now, so nothing was changed", edited_meanwhile, "Apply it again.")
        if (applied := path.with_suffix(".applied")).exists():
            self._patches.write(job_id, "applied", msgspec.msgpack.encode(journal.on_top_of(_read(applied))))
            path.unlink()
        else:
            path.rename(applied)
        checkout_files.remove_if_empty(root, modes)

    def _delegation_job_ids(self, job: Job) -> list[str]:
        """Return the ids of the job's delegation and of all its candidates, or none if that delegation is not found."""
        try:
            result = self._delegations.get(job.job_id)
        except ParleyError:
            return []
        return [result.job_id, *(each.job_id for each in result.candidates)]

    def _warnings_about(self, job: Job) -> list[str]:
        """Return a warning if the candidate's agent did not finish, or if its patch did not pass the check."""
        if job.error:
            return [f"Its agent did not finish: {job.error}"]
        if not self._delegation_job_ids(job):
            return []
        result = self._delegations.get(job.job_id)
        check = next(each.check for each in result.candidates if each.job_id == job.job_id)
        return [check.note or "It did not pass the check."] if result.check_command and check.status != "passed" else []


async def _check_not_sparse(git: Git, steps: list[FileUpdate]) -> None:
    """Raise if the patch adds a file that a sparse checkout leaves out.

    Such a file looks new to an agent, which has not seen what it holds.
    """
    if added := {step.name for step in steps if step.before is None}:
        hidden = {entry[2:] for entry in await git.files("-t") if entry.startswith("S")}
        if clashes := sorted(added & hidden):
            cure = "Add their folders with `git sparse-checkout add`, and delegate the task again."
            raise conflict("The patch would replace files that your sparse checkout leaves out", clashes, cure)


def put_back(path: Path) -> list[str]:
    """Restore the files of the journal at `path` to what they were before, and delete the journal.

    Return the files that were left alone because someone has edited them since.
    """
    journal = _read(path)
    modes = {journal.folder / os.fsdecode(folder): mode for folder, mode in journal.folder_modes.items()}
    removed = [folder for folder in modes if not folder.is_dir()]
    left_alone = checkout_files.carry_out(journal.folder, journal.undo_steps) if journal.folder.is_dir() else []
    for folder in removed:
        if folder.is_dir() and folder.resolve() == folder:
            folder.chmod(modes[folder])
    checkout_files.remove_if_empty(journal.folder, journal.new_folders)
    path.unlink()
    return left_alone


def _undo(path: Path, journal: _Journal) -> None:
    """Take back an applied journal. Raise, with nothing changed, if that would lose a later edit."""
    root = journal.folder
    edited = [
        step.name for step in journal.steps if checkout_files.read(root, step.name) not in (step.after, step.before)
    ]
    if edited := edited or blocked_paths(root, journal.undo_steps):
        cure = "Take those edits back first, or reverse what `parley jobs diff` prints by hand."
        raise conflict("Undoing it would lose later edits, so nothing was changed", edited, cure)
    undoing = path.rename(path.with_suffix(".undoing"))
    try:
        put_back(undoing)
    except OSError as error:
        checkout_files.carry_out(root, journal.steps)
        undoing.rename(path)
        raise _write_error(error) from None


def _read(path: Path) -> _Journal:
    return msgspec.msgpack.decode(path.read_bytes(), type=_Journal)


def _names(steps: list[FileUpdate]) -> list[str]:
    return sorted(repair(step.name) for step in steps)


def _write_error(error: OSError) -> ParleyError:
    message = repair(f"{error.filename or 'A file'} could not be written ({error.strerror}), so nothing was changed.")
    return ParleyError.failure(Code.STORAGE, message, "Check its folder's permissions, and the disk's free space.")
