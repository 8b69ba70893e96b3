"""The rounds of the fix loop, and why it stops.

It ends because only a reproduced finding causes an edit, a finding that is mended stays mended, and a later round
reviews nothing but the edits of the round before.
"""

import asyncio

from parley_daemon.features.review.changes.gathering import from_patch
from parley_daemon.features.review.changes.parts import Changes
from parley_daemon.features.review.changes.versions import diff_between
from parley_daemon.features.review.findings.quotes import LocatedFinding
from parley_daemon.features.review.fixing.mending import Mending
from parley_daemon.features.review.plan import ProofPlan, ReviewPlan
from parley_daemon.features.review.proofs.proving import Proving, Reproduced
from parley_daemon.features.review.proofs.testing import ProofTester
from parley_daemon.features.review.reviewers import Reviewing
from parley_daemon.features.review.version import Version
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.steps import Steps
from parley_daemon.system.tasks import in_thread, uninterrupted
from parley_daemon.workspaces.patches.branching import keep_base
from parley_daemon.workspaces.patches.given import GivenPatch
from parley_daemon.workspaces.patches.patch import make_patch
from parley_daemon.workspaces.snapshot import files_as_they_are
from parley_protocol.reviews import Fix, Review, Stopped


class FixLoop:
    """Fills in `fix`. The patch is stored as the review's own after each fix, so a loop that is stopped keeps it."""

    def __init__(
        self, steps: Steps, copies: Copies, plan: ReviewPlan, proofs: ProofPlan, tester: ProofTester, fix: Fix
    ) -> None:
        self.findings: list[LocatedFinding] = []
        """Those of all rounds."""
        self._steps = steps
        self._copies = copies
        self._plan = plan
        self._proofs = proofs
        self._tester = tester
        self._fix = fix

    async def run(self, version: Version, reviewing: Reviewing, reproduced: list[Reproduced], most_rounds: int) -> None:
        """Go on from a first round that has been reviewed and proved."""
        fix = self._fix
        async with self._copies.new("fixes", self._proofs.check or "") as workspace:
            await workspace.reset(version.tree)
            mending = Mending(self._steps, self._copies, self._tester, workspace, version.tree)
            while True:
                fix.rounds = version.round
                self.findings += reviewing.findings
                self._show(mending)
                self._steps.set_stage(f"round {version.round} of {most_rounds}: mending")
                await self._mend(mending, reproduced)
                if stopped := _reason_to_stop(version, reviewing, reproduced, mending.tree, most_rounds):
                    break
                if not self._steps.job.budget.allows_another_turn():
                    stopped = "budget"
                    break
                version = await self._next_version(version, mending.tree)
                reviewing, reproduced = await self._review_and_prove(version, most_rounds)
            if mending.tree != self._copies.snapshot.tree:
                weighed = await self._tester.weigh_with_project(workspace, self._copies.snapshot.tree, mending.tree)
                fix.evidence = weighed.evidence if weighed else None
        fix.stopped = stopped

    async def _mend(self, mending: Mending, reproduced: list[Reproduced]) -> None:
        for each in reproduced:
            if _is_the_changes_fault(each) and not each.proof.fix_problem:
                each.proof.fix_problem = await mending.take(each)
                if not each.proof.fix_problem:
                    await uninterrupted(self._store_patch(mending))

    async def _next_version(self, version: Version, tree: str) -> Version:
        """Return the version for the next round, whose changes are only this round's edits."""
        diff = await diff_between(self._copies.snapshot.store, version.tree, tree)
        changes = await asyncio.to_thread(lambda: Changes(from_patch(GivenPatch(diff, self._plan.root))))
        return Version(changes=changes, round=version.round + 1, tree=tree, base=version.base)

    async def _review_and_prove(self, version: Version, most_rounds: int) -> tuple[Reviewing, list[Reproduced]]:
        steps = self._steps
        plan = self._plan
        self._fix.rounds = version.round
        review = Review(root=str(plan.root), message="")
        reviewing = Reviewing(steps, review, plan.brief, plan.memory, {each.finding.id for each in self.findings})
        steps.set_stage(f"round {version.round} of {most_rounds}: reviewing the fixes", forgets_members=True)
        await reviewing.run_in_a_copy(version, self._copies)
        for reviewer in review.reviewers:
            if reviewer.status != "ok":
                problem = reviewer.error or "Its reply could not be read."
                steps.job.warn(f"{reviewer.agent} gave no review in round {version.round}. {problem}")
        steps.set_stage(f"round {version.round} of {most_rounds}: proving")
        return reviewing, await Proving(steps, self._copies, self._proofs, self._tester, version, reviewing).run()

    async def _store_patch(self, mending: Mending) -> None:
        """Store the fixes so far as the job's patch, unless a run before a resume has come as far."""
        steps = self._steps
        job = steps.job
        snapshot = self._copies.snapshot
        name = f"stored {mending.tree}"
        if not steps.journal.result(name, bool):
            patch = await make_patch(snapshot.store, snapshot.tree, mending.tree)
            if self._plan.copying and self._plan.copying.make_tree is files_as_they_are:
                await keep_base(steps.patches, job.id, snapshot, self._copies.source.git)
            await in_thread(steps.patches.save, job.id, snapshot.checkout.root, patch)
            await in_thread(steps.patches.mark_wanted, job.id, job.id)
            job.record.changed_files = []
            job.note_changed_files(file.path for file in patch.files)
            steps.journal.keep(name, True)
            await job.save_now()
        self._fix.job_id = job.id
        self._show(mending)

    def _show(self, mending: Mending) -> None:
        fix = self._fix
        fix.fixed = [each.located.finding for each in mending.mended]
        left = [each.finding for each in self.findings if not (each.finding.dismissed or each.finding in fix.fixed)]
        fix.open = list({(each.file, each.title, each.quote): each for each in left}.values())
        self._steps.save()


def _is_the_changes_fault(reproduced: Reproduced) -> bool:
    """Return whether the change brought the defect in. Where the base cannot say, as for new code, the diff tells."""
    origin = reproduced.proof.origin
    return origin == "introduced" or (origin is None and reproduced.located.finding.in_diff)


def _reason_to_stop(
    version: Version, reviewing: Reviewing, reproduced: list[Reproduced], tree: str, most_rounds: int
) -> Stopped | None:
    """Return why a round that has led to `tree` is the last, or None if another follows."""
    if tree != version.tree:
        return "rounds" if version.round == most_rounds else None
    proofs = [each.finding.proof for each in reviewing.findings if each.finding.proof]
    if any(map(_is_the_changes_fault, reproduced)) or not reviewing.is_whole or any(p.error_type for p in proofs):
        return "stuck"
    return "budget" if any(proof.status == "not_tried" for proof in proofs) else "clean"
