"""The work of a review's own job: reviewers read the version under review, and provers test what they find."""

import contextlib
from pathlib import Path

from msgspec import Struct

from parley_common import review_report
from parley_daemon.features.review.changes.parts import Changes
from parley_daemon.features.review.changes.selection import Selection
from parley_daemon.features.review.changes.versions import TextOf, text_in_snapshot
from parley_daemon.features.review.findings.memory import Memory
from parley_daemon.features.review.findings.merging import rank
from parley_daemon.features.review.findings.quotes import QuoteVerifier
from parley_daemon.features.review.gate import gate_failures
from parley_daemon.features.review.proving import prove
from parley_daemon.features.review.reviewers import Brief, Reviewing
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.steps import Steps
from parley_daemon.steps.workflow import Workflow, WorkflowRequest
from parley_daemon.system.tasks import together, uninterrupted
from parley_daemon.workspaces.snapshot import MakeTree
from parley_daemon.workspaces.subject import Subject
from parley_protocol.errors import Code, ParleyError
from parley_protocol.reviews import Finding, Proof, Review, ReviewParams


class ReviewRequest(WorkflowRequest, frozen=True, kw_only=True):
    """A review's request, with what a resumed review needs in order to be of the same changes."""

    params: ReviewParams
    subject: Subject
    digest: str
    """Of the changes."""
    last_ids: list[str] | None
    """The findings that were open before this review."""


class Copying(Struct, frozen=True):
    """How to make copies of the version under review."""

    source: CopySource
    make_tree: MakeTree


class ReviewPlan(Struct, frozen=True, kw_only=True):
    """What a review reads from the repository and the settings before it starts."""

    root: Path
    changes: Changes
    selection: Selection
    brief: Brief
    memory: Memory
    text_of: TextOf | None
    """None where reviewers need a copy, because the version under review is not checked out."""
    copying: Copying | None
    provers: dict[str, str]
    """The vendor of each agent that may prove, the preferred first."""
    vendors: dict[str, str]


class ReviewRun(Workflow[ReviewRequest, Review]):
    """Has the reviewers read the changes, and then has provers test what they found."""

    kind = "review"
    request_type = ReviewRequest
    result_type = Review

    def __init__(self, request: ReviewRequest, result: Review, plan: ReviewPlan) -> None:
        super().__init__(request, result)
        self._plan = plan

    async def run(self, steps: Steps) -> None:
        plan = self._plan
        reviewing = Reviewing(steps, self.result, plan.changes, plan.brief, plan.memory)
        try:
            async with self._snapshot(steps) as copies:
                await self._review(steps, reviewing, copies)
                if copies and self.request.params.prove:
                    await self._prove(steps, copies)
        finally:
            await uninterrupted(self._conclude(steps, reviewing))
        if self.result.unreviewed:
            cure = "See what was left out, and each agent's reply."
            raise ParleyError.failure(Code.EXECUTION, self.result.message, cure)

    def _snapshot(self, steps: Steps) -> contextlib.AbstractAsyncContextManager[Copies | None]:
        copying = self._plan.copying
        return steps.snapshot(copying.source, copying.make_tree) if copying else contextlib.nullcontext()

    async def _review(self, steps: Steps, reviewing: Reviewing, copies: Copies | None) -> None:
        """Ask the reviewers, in the checkout if that has the version under review, and else in a copy."""
        plan = self._plan
        if plan.text_of:
            await reviewing.run(QuoteVerifier(plan.text_of, plan.changes.patches, [plan.root]), None)
            return
        assert copies
        async with copies.new("reviewers") as workspace:
            await workspace.reset(copies.snapshot.tree)
            roots = [workspace.view.copy, plan.root]
            verifier = QuoteVerifier(text_in_snapshot(copies.snapshot), plan.changes.patches, roots)
            try:
                await reviewing.run(verifier, workspace.view)
            finally:
                await steps.end_members()  # before their copy goes

    async def _prove(self, steps: Steps, copies: Copies) -> None:
        budget = self.request.params.max_proofs
        findings = [each for each in self.result.findings if not each.dismissed]
        for finding in findings:
            finding.proof = Proof("not_tried", f"It is beyond the budget of {budget} proofs.")

        async def prove_one(finding: Finding) -> None:
            finding.proof = Proof("not_tried", "Its proof has not ended.")
            finding.proof = await prove(steps, copies, finding, self._prover_of(finding))
            steps.save()

        steps.set_stage("proving")
        await together(*map(prove_one, findings[:budget]))

    def _prover_of(self, finding: Finding) -> str:
        """Return who is to prove a finding: if possible, an agent of another vendor than those who reported it."""
        provers = self._plan.provers
        vendors = {self._plan.vendors.get(agent) for agent in finding.agents}
        return min(provers, key=lambda agent: (agent in finding.agents, provers[agent] in vendors))

    async def _conclude(self, steps: Steps, reviewing: Reviewing) -> None:
        plan = self._plan
        review = self.result
        unread = {*review.unreviewed, *review.left_out}

        def was_read(file: str) -> bool:
            return plan.selection.covers(file) and file not in unread

        review.findings.sort(key=rank)
        review.gone = plan.memory.gone(reviewing.findings, was_read)
        review.gate_failures = gate_failures(review, self.request.params)
        review.message = review_report.summary(review, len(plan.changes.patches))
        steps.say(review_report.markdown(review))
        await plan.memory.store(reviewing.findings, was_read, steps.context.config.keep_days)
