"""The work of a review's own job: reviewers read a version, provers test what they find, and the fixes are gathered."""

import contextlib
from functools import partial

from parley_common import review_report
from parley_daemon.features.review.findings.history import PassesNow, follow_up
from parley_daemon.features.review.findings.quotes import LocatedFinding, QuoteVerifier
from parley_daemon.features.review.fixing.loop import FixLoop
from parley_daemon.features.review.gate import gate_failures, gate_warnings
from parley_daemon.features.review.plan import ProofPlan, ReviewPlan, ReviewRequest
from parley_daemon.features.review.proofs.proving import Proving
from parley_daemon.features.review.proofs.testing import ProofTester
from parley_daemon.features.review.reviewers import Reviewing
from parley_daemon.features.review.version import Version
from parley_daemon.jobs.running.budget import OverBudget
from parley_daemon.steps import ends
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.steps import Steps
from parley_daemon.steps.workflow import Workflow
from parley_daemon.system.tasks import uninterrupted
from parley_daemon.workspaces.patches.given import GivenPatch
from parley_daemon.workspaces.snapshot import files_as_they_are
from parley_protocol.errors import Code, ParleyError
from parley_protocol.reviews import Fix, Review


class ReviewRun(Workflow[ReviewRequest, Review]):
    """Has the reviewers read the changes, and then, if asked to, proves and mends what they found."""

    kind = "review"
    request_type = ReviewRequest
    result_type = Review

    def __init__(self, request: ReviewRequest, result: Review, plan: ReviewPlan) -> None:
        super().__init__(request, result)
        self._plan = plan
        self._loop: FixLoop | None = None

    async def run(self, steps: Steps) -> None:
        plan = self._plan
        params = self.request.params
        reviewing = Reviewing(steps, self.result, plan.brief, plan.memory)
        if params.fix:
            self.result.fix = self.result.fix or Fix(job_id=params.job)
            steps.set_stage(f"round 1 of {params.rounds}: reviewing")
        try:
            async with self._snapshot(steps) as copies:
                version = await self._version(steps, copies)
                verifier = await self._review(reviewing, version, copies)
                if copies and plan.proofs:
                    await self._prove_and_mend(steps, copies, plan.proofs, version, reviewing, verifier)
                else:
                    await self._follow_up(reviewing, verifier)
        except OverBudget:
            pass  # it ends with what it has found
        finally:
            await uninterrupted(self._conclude(steps, reviewing))
        if self.result.unreviewed:
            cure = "See what was left out, and each agent's reply."
            raise ParleyError.failure(Code.EXECUTION, self.result.message, cure)

    def _snapshot(self, steps: Steps) -> contextlib.AbstractAsyncContextManager[Copies | None]:
        copying = self._plan.copying
        return steps.snapshot(copying.source, copying.make_tree) if copying else contextlib.nullcontext()

    async def _version(self, steps: Steps, copies: Copies | None) -> Version:
        """Return the version under review. Its base is looked for only if something will be run on it."""
        changes = self._plan.changes
        if copies and (self._plan.proofs or self.request.params.job):
            found = await ends.fixed_ends(steps, copies, partial(self._ends, steps, copies))
            return Version(changes=changes, tree=found.change, base=found.base)
        return Version(changes=changes, tree=copies.snapshot.tree if copies else "")

    async def _ends(self, steps: Steps, copies: Copies) -> ends.Ends:
        request = self.request
        if request.params.job:
            async with copies.new("merging") as workspace:
                return await ends.ends_of_candidate(steps, copies, workspace, request.params.job)
        if request.subject.target == "patch":
            return await ends.ends_of_applied_patch(copies, GivenPatch(request.patch, self._plan.root))
        if self._plan.copying and self._plan.copying.make_tree is files_as_they_are:
            return await ends.ends_of_subject(copies, request.subject._replace(target="working tree"))
        return await ends.ends_since(copies, request.subject.base)

    async def _review(self, reviewing: Reviewing, version: Version, copies: Copies | None) -> QuoteVerifier:
        """Ask the reviewers, in the checkout if that has the version under review, and else in a copy."""
        plan = self._plan
        if plan.text_of is None:
            assert copies
            return await reviewing.run_in_a_copy(version, copies)
        verifier = QuoteVerifier(plan.text_of, plan.changes.patches, [plan.root])
        await reviewing.run(version, verifier, None)
        return verifier

    async def _follow_up(
        self, reviewing: Reviewing, verifier: QuoteVerifier, passes_now: PassesNow | None = None
    ) -> None:
        """Settle the findings of the previous review that no reviewer has repeated."""
        unread = {*self.result.unreviewed, *self.result.left_out}

        def was_read(file: str) -> bool:
            return self._plan.selection.covers(file) and file not in unread

        unrepeated = await follow_up(self._plan.memory, reviewing.findings, verifier, was_read, passes_now)
        self.result.gone = unrepeated.gone
        reviewing.show([*reviewing.findings, *unrepeated.carried_over])

    async def _prove_and_mend(
        self,
        steps: Steps,
        copies: Copies,
        proofs: ProofPlan,
        version: Version,
        reviewing: Reviewing,
        verifier: QuoteVerifier,
    ) -> None:
        fix = self.result.fix
        most_rounds = self.request.params.rounds
        steps.set_stage(f"round 1 of {most_rounds}: proving" if fix else "proving")
        tester = ProofTester(steps, copies, proofs)
        await tester.prepare()
        await self._follow_up(reviewing, verifier, partial(tester.passes_now, tree=version.tree))
        reproduced = await Proving(steps, copies, proofs, tester, version, reviewing).run()
        if fix:
            self._loop = FixLoop(steps, copies, self._plan, proofs, tester, fix)
            await self._loop.run(version, reviewing, reproduced, most_rounds)

    async def _conclude(self, steps: Steps, reviewing: Reviewing) -> None:
        plan = self._plan
        review = self.result
        params = self.request.params
        steps.report_budget(review)
        if review.fix and review.stopped_by:
            review.fix.stopped = "budget"
        review.gate_failures = gate_failures(review, params)
        warnings = (*review.warnings, *steps.job.record.warnings, *gate_warnings(review, params))
        review.warnings = list(dict.fromkeys(warnings))
        review.message = review_report.summary(review, len(plan.changes.patches))
        steps.say(review_report.markdown(review))

        gone = {each.id for each in review.gone}
        earlier = [each.id for each in plan.memory.missing(reviewing.findings) if each.id not in gone]
        open_ids = [*(each.id for each in review.findings), *earlier]
        of_all_rounds: list[LocatedFinding] = [*reviewing.findings, *(self._loop.findings if self._loop else ())]
        await plan.memory.store(of_all_rounds, open_ids, steps.context.config.keep_days)
