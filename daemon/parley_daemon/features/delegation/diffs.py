"""Finds the patch that a user means, and hands it out in pages."""

from parley_daemon.features.delegation.service import DelegationService
from parley_daemon.steps.salvage import Salvage
from parley_daemon.system.tasks import in_thread
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.codec import repair
from parley_protocol.delegation import DiffParams, PatchPage
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Job


class Diffs:
    """Answers `delegation.diff`."""

    def __init__(self, delegations: DelegationService, patches: PatchStore, salvage: Salvage) -> None:
        self._delegations = delegations
        self._patches = patches
        self._salvage = salvage

    async def page(self, params: DiffParams) -> PatchPage:
        """Return a page of a candidate's patch, or of its edits so far if it is running."""
        job = self._delegations.describe(params.job_id)
        if not job.ended and job.kind in ("delegation", "candidate"):
            return await self._page_so_far(self._only_candidate(job), params)
        job = await self.candidate(job.job_id)
        if not job.changed_files:
            return PatchPage(job.job_id, "", None)
        return PatchPage(job.job_id, *self._patches.page(job.job_id, params.offset, params.limit))

    async def candidate(self, job_id: str) -> Job:
        """Return the job that has the patch. Raises if some of its edits are not stored, and still cannot be."""
        job = self._delegations.candidate(job_id)
        if job.parent and self._salvage.unsaved_copy(job):
            await self._salvage.store_edits_of(job.parent)
        if copy := self._salvage.unsaved_copy(job):
            message = f"The edits of {job.job_id} could not be stored. They are in {repair(str(copy))}/files."
            raise ParleyError.failure(Code.STORAGE, message, f"Try it again once {job.parent} has ended.")
        return self._delegations.describe(job.job_id)

    async def _page_so_far(self, job: Job, params: DiffParams) -> PatchPage:
        """Return a page of what a candidate has done. The first page fixes the text for the later ones."""
        if params.offset == 0:
            patch = await self._salvage.patch_so_far(job)
            stored = self._patches.path(job.job_id, "diff")
            text = patch.text if patch else stored.read_bytes() if stored.exists() else b""
            await in_thread(self._patches.write, job.job_id, "sofar", text)
        return PatchPage(job.job_id, *self._patches.page(job.job_id, params.offset, params.limit, "sofar"))

    def _only_candidate(self, job: Job) -> Job:
        """Return the job itself, or the candidate of a running delegation that has just one."""
        if job.kind == "candidate":
            return job
        candidates = self._delegations.get(job.job_id).candidates
        if len(candidates) != 1:
            names = ", ".join(f"{each.job_id} ({each.agent})" for each in candidates)
            cure = f"For the edits so far, name a candidate: {names}." if names else "Ask again in a moment."
            raise refusal(
                f"{job.job_id} is still {job.status}, so it has no best candidate yet.", cure, "still_running"
            )
        return self._delegations.describe(candidates[0].job_id)
