"""Takes a candidate's patch into the user's checkout, and takes it back.

Both are merges with the files as they are now. `workspaces/patches/journal.py` makes each happen wholly or not at all.
"""

import asyncio
import os
import stat
from pathlib import Path

from msgspec.structs import replace

from parley_daemon.config.caller import Caller
from parley_daemon.features.delegation.service import DelegationService
from parley_daemon.jobs.service import JobService
from parley_daemon.system.processes.inheritance import UMASK_VARIABLE
from parley_daemon.system.tasks import in_thread
from parley_daemon.system.wording import refusal, some_of
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.checkout_files import FileUpdate, names_of, parents_of
from parley_daemon.workspaces.patches.journal import Journal, Journals
from parley_daemon.workspaces.patches.merging import Merger, conflict
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_daemon.workspaces.patches.transaction import Transaction
from parley_protocol.codec import repair
from parley_protocol.delegation import Applied
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Job

_ELSEWHERE = "If it is in a stash or on another branch, bring that back and undo it again."


class Applier:
    """Answers `delegation.apply` and `delegation.undo`, one at a time."""

    def __init__(self, delegations: DelegationService, jobs: JobService, patches: PatchStore, runs: Path) -> None:
        self._delegations = delegations
        self._jobs = jobs
        self._patches = patches
        self._journals = Journals(patches)
        self._runs = runs
        self._lock = asyncio.Lock()

    async def apply(self, caller: Caller, job_id: str) -> Applied:
        """Merge a candidate's patch into the checkout that it was made from: all of it, or on a conflict nothing."""
        caller.check_access("write")
        job = self._delegations.candidate(job_id)
        if not job.changed_files:
            raise refusal(f"{job.job_id} changed nothing.", "Take another candidate.")
        root, edits = await asyncio.to_thread(self._patches.edits, job.job_id)
        git = self._git_in(root, caller)
        merger = Merger(root, git, self._runs, int(caller.env.get(UMASK_VARIABLE, "022"), 8))
        async with self._lock:
            warnings = await in_thread(self._journals.settle, root)
            if steps := await merger.plan(edits):
                await _check_not_sparse(git, steps)
                warnings += await in_thread(self._apply, job.job_id, root, steps)
        warnings += self._warnings_about(job) if steps else ["The checkout has all of this patch already."]
        self._patches.unmark(job.job_id, *self._delegation_job_ids(job))
        return Applied(job_id=job.job_id, root=repair(str(root)), files=_names(steps), warnings=warnings)

    async def undo(self, caller: Caller, job_id: str) -> Applied:
        """Take back a candidate's applied patch. For a delegation, take back the one that was applied last."""
        caller.check_access("write")
        job = self._jobs.describe(job_id)
        ids = [job.job_id] if job.kind != "delegation" else self._delegation_job_ids(job)
        async with self._lock:
            warnings = []
            if half_done := next(filter(self._journals.is_half_done, ids), None):
                root, _ = await asyncio.to_thread(self._patches.edits, half_done)
                self._git_in(root, caller)
                warnings = await in_thread(self._journals.settle, root)
                if not self._journals.is_applied(half_done):
                    return Applied(job_id=half_done, root=repair(str(root)), files=[], warnings=warnings)
            latest = await asyncio.to_thread(self._journals.latest, ids)
            if latest is None:
                raise refusal(f"{job.job_id} has no patch that is applied now.", "There is nothing to undo.")
            candidate, journal = latest
            git = self._git_in(journal.folder, caller)
            warnings += await in_thread(self._journals.settle, journal.folder)
            steps = await self._plan_undo(git, candidate, journal)
            warnings += await in_thread(self._undo, candidate, journal, steps)
        return Applied(job_id=candidate, root=repair(str(journal.folder)), files=_names(steps), warnings=warnings)

    def _git_in(self, root: Path, caller: Caller) -> Git:
        """Return git in the checkout, or raise if that is gone, or is not one of the caller's folders."""
        if not (root / ".git").exists():
            cure = "Move it back, or give what `parley jobs diff` prints to `git apply` in its new place."
            raise refusal(f"The checkout at {repair(str(root))} is gone.", cure)
        return Git(caller.folder(str(root)), caller.env, self._runs)

    def _apply(self, job_id: str, root: Path, steps: list[FileUpdate]) -> list[str]:
        """Write the files, and add the changes to the patch's journal. Return any warnings."""
        emptied = parents_of(step.old_name for step in steps if step.after is None or step.moved_from)
        modes = {os.fsencode(folder): stat.S_IMODE((root / folder).stat().st_mode) for folder in emptied}
        transaction = Transaction.of(root, steps, spare_folders=list(modes))
        earlier = self._journals.read(job_id, "applied") or Journal(bytes(root), [], [], {})
        journal = Journal(
            root=bytes(root),
            steps=[*earlier.steps, *steps],
            new_folders=[*earlier.new_folders, *transaction.new_folders],
            folder_modes=modes | earlier.folder_modes,
        )
        return self._journals.carry_out(job_id, transaction, "applied", journal)

    async def _plan_undo(self, git: Git, job_id: str, journal: Journal) -> list[FileUpdate]:
        """Return the changes that take the patch out of the files. Raise if that would lose an edit, or do nothing."""
        edits = [step.taken_back() for step in reversed(journal.steps)]
        merge = await Merger(journal.folder, git, self._runs, umask=None).merge(edits)
        if merge.conflicts:
            cure = "Take those edits back first, or reverse what `parley jobs diff` prints by hand."
            raise conflict("Undoing it would lose later edits, so nothing was changed", merge.conflicts, cure)
        if not merge.steps and self._journals.is_applied(job_id):
            raise conflict("These files do not have the patch now", _names(journal.steps), _ELSEWHERE)
        if not merge.steps:
            raise refusal(f"{job_id} has no patch that is applied now.", "There is nothing to undo.")
        return merge.steps

    def _undo(self, job_id: str, journal: Journal, steps: list[FileUpdate]) -> list[str]:
        """Write the files, and keep the journal of those that did not have the patch. Return any warnings."""
        written = names_of(steps)
        rest = [step for step in journal.steps if not names_of([step]) & written]
        transaction = Transaction.of(journal.folder, steps, journal.new_folders, journal.folder_modes)
        warnings = self._journals.carry_out(job_id, transaction, "undone", replace(journal, steps=rest))
        if rest:
            warnings.append(f"These files did not have the patch: {some_of(_names(rest))}. {_ELSEWHERE}")
        return warnings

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
    if added := {step.name for step in steps if step.before is None or step.moved_from}:
        hidden = {entry[2:] for entry in await git.files("-t") if entry.startswith("S")}
        if clashes := sorted(added & hidden):
            cure = "Add their folders with `git sparse-checkout add`, and delegate the task again."
            raise conflict("The patch would replace files that your sparse checkout leaves out", clashes, cure)


def _names(steps: list[FileUpdate]) -> list[str]:
    return sorted(map(repair, names_of(steps)))
