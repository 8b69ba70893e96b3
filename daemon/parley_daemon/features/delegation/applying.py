"""Takes a candidate's patch into the user's checkout, and takes it back.

Both are merges with the files as they are now. `workspaces/patches/journal.py` makes each happen wholly or not at all.
"""

import asyncio
import os
import stat
from pathlib import Path

from msgspec.structs import replace

from parley_daemon.config.caller import Caller
from parley_daemon.features.delegation.diffs import Diffs
from parley_daemon.features.delegation.service import DelegationService
from parley_daemon.system.processes.inheritance import UMASK_VARIABLE
from parley_daemon.system.tasks import in_thread
from parley_daemon.system.wording import refusal, some_of
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.branching import make_branch, read_base
from parley_daemon.workspaces.patches.checkout_files import FileUpdate, names_of, parents_of
from parley_daemon.workspaces.patches.journal import Journal, Journals
from parley_daemon.workspaces.patches.merging import Merger, conflict
from parley_daemon.workspaces.patches.patch import Edit
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_daemon.workspaces.patches.transaction import Transaction
from parley_protocol.codec import repair
from parley_protocol.delegation import Applied, ApplyParams, Branch, BranchParams
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Job

_ELSEWHERE = "If it is in a stash or on another branch, bring that back and undo it again."
_ON_A_BRANCH = "Set your own edits to those aside, or put the patch on a branch with `parley jobs branch`."
_WITH_MARKERS = "`parley jobs apply --markers` writes the conflicts into the files, for you to resolve."


class Applier:
    """Answers `delegation.apply`, `delegation.undo` and `delegation.branch`."""

    def __init__(self, delegations: DelegationService, diffs: Diffs, patches: PatchStore, runs: Path) -> None:
        self._delegations = delegations
        self._diffs = diffs
        self._patches = patches
        self._journals = Journals(patches)
        self._runs = runs
        self._lock = asyncio.Lock()

    async def apply(self, caller: Caller, params: ApplyParams) -> Applied:
        """Merge a candidate's patch into the checkout that it was made from: all of it, or on a conflict nothing."""
        job, git, all_edits = await self._patch(caller, params.job_id)
        root = git.cwd
        edits = _edits_under(params.paths, root, all_edits) if params.paths else all_edits
        merger = Merger(root, git, self._runs, int(caller.env.get(UMASK_VARIABLE, "022"), 8), markers=params.markers)
        async with self._lock:
            warnings = await in_thread(self._journals.settle, root)
            merge = await merger.merge(edits)
            if merge.conflicts:
                problem = "The patch conflicts with the files as they are now, so none was changed"
                raise conflict(problem, merge.conflicts, _ON_A_BRANCH if params.markers else _WITH_MARKERS)
            if merge.steps:
                await _check_not_sparse(git, merge.steps)
                warnings += await in_thread(self._apply, job.job_id, root, merge.steps)
        if merge.steps:
            warnings += self._warnings_about(job)
        elif not merge.marked:
            warnings.append("The checkout has all of this patch already.")
        if len(edits) == len(all_edits):
            self._patches.unmark(job.job_id, *self._delegation_job_ids(job))
        files = _names(merge.steps)
        return Applied(job.job_id, repair(str(root)), files, warnings, conflicts=list(map(repair, merge.marked)))

    async def branch(self, caller: Caller, params: BranchParams) -> Branch:
        """Make a branch whose last commit is a candidate's patch. The files, the index and HEAD stay as they are."""
        job, git, edits = await self._patch(caller, params.job_id)
        name = params.name or f"parley/{job.job_id.removeprefix('job_')[:8]}"
        base = await asyncio.to_thread(read_base, self._patches, job.job_id, job.parent)
        message = f"{job.summary or 'Apply a patch'}\n\nWritten by {job.agent}, as {job.job_id}.\n"
        made = await make_branch(git, name, base, edits, message)
        self._patches.unmark(job.job_id, *self._delegation_job_ids(job))
        return Branch(
            job_id=job.job_id,
            root=repair(str(git.cwd)),
            name=name,
            commit=made.commit,
            uncommitted=list(map(repair, made.uncommitted)),
            warnings=[*made.warnings, *self._warnings_about(job)],
        )

    async def undo(self, caller: Caller, job_id: str) -> Applied:
        """Take back a candidate's applied patch. For a delegation, take back the one that was applied last."""
        caller.check_access("write")
        job = self._delegations.describe(job_id)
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
                raise _nothing_to_undo(job.job_id)
            candidate, journal = latest
            git = self._git_in(journal.folder, caller)
            warnings += await in_thread(self._journals.settle, journal.folder)
            steps = await self._plan_undo(git, candidate, journal)
            warnings += await in_thread(self._undo, candidate, journal, steps)
        return Applied(job_id=candidate, root=repair(str(journal.folder)), files=_names(steps), warnings=warnings)

    async def _patch(self, caller: Caller, job_id: str) -> tuple[Job, Git, list[Edit]]:
        """Return the job that has the patch, git in its checkout, and its edits. Raises if the caller may not write."""
        caller.check_access("write")
        job = await self._diffs.candidate(job_id)
        if not job.changed_files:
            raise refusal(f"{job.job_id} changed nothing.", "Take another candidate.", "no_patch")
        root, edits = await asyncio.to_thread(self._patches.edits, job.job_id)
        return job, self._git_in(root, caller), edits

    def _git_in(self, root: Path, caller: Caller) -> Git:
        """Return git in the checkout, or raise if that is gone, or is not one of the caller's folders."""
        if not (root / ".git").exists():
            cure = "Move it back, or give what `parley jobs diff` prints to `git apply` in its new place."
            raise refusal(f"The checkout at {repair(str(root))} is gone.", cure, "not_found")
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
            raise _nothing_to_undo(job_id)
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
        mended = [result.fix.job_id] if result.fix and result.fix.job_id else []
        return [result.job_id, *mended, *(each.job_id for each in result.candidates)]

    def _warnings_about(self, job: Job) -> list[str]:
        """Return a warning if the candidate's agent did not finish, or if its patch did not pass the check."""
        if job.error:
            return [f"Its {'review' if job.kind == 'review' else 'agent'} did not finish: {job.error}"]
        if job.kind == "review" or not self._delegation_job_ids(job):
            return []
        result = self._delegations.get(job.job_id)
        check = next(each.check for each in result.candidates if each.job_id == job.job_id)
        return [check.note or "It did not pass the check."] if result.check_command and check.status != "passed" else []


def _edits_under(paths: list[str], root: Path, edits: list[Edit]) -> list[Edit]:
    """Return the edits to those files and folders. Raises if one of them has none."""
    chosen: set[int] = set()
    for given in paths:
        absolute = Path(os.path.normpath(root / given.replace("\0", "")))
        path = absolute if absolute.is_relative_to(root) else absolute.parent.resolve() / absolute.name
        found = {
            number
            for number, edit in enumerate(edits)
            if any((root / os.fsdecode(name)).is_relative_to(path) for name in (edit.old_path, edit.path))
        }
        if not found:
            names = some_of([os.fsdecode(edit.path) for edit in edits], 20)
            raise refusal(f"The patch changes nothing in {repair(given[:500])}.", f"It changes {names}.")
        chosen |= found
    return [edits[number] for number in sorted(chosen)]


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


def _nothing_to_undo(job_id: str) -> ParleyError:
    return refusal(f"{job_id} has no patch that is applied now.", "There is nothing to undo.", "nothing_to_undo")
