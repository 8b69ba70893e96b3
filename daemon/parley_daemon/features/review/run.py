"""The work of a review's own job: reviewers read the version under review, and provers test what they find."""

import contextlib
from pathlib import Path

from msgspec import Struct

from parley_common import review_report
from parley_daemon.features.delegation.workspaces import Site, Workspaces
from parley_daemon.features.panels.run import PanelRun
from parley_daemon.features.review.changes import Changes
from parley_daemon.features.review.gate import gate_failures
from parley_daemon.features.review.memory import Memory
from parley_daemon.features.review.merging import rank
from parley_daemon.features.review.proving import Prover
from parley_daemon.features.review.quotes import QuoteVerifier
from parley_daemon.features.review.reviewers import Brief, Reviewing
from parley_daemon.features.review.selection import Selection
from parley_daemon.features.review.versions import TextOf, text_in_snapshot
from parley_daemon.jobs.inputs.request import JobRequest
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.system.tasks import together, uninterrupted
from parley_daemon.workspaces.outside_code import OutsideCode
from parley_daemon.workspaces.snapshot import MakeTree, Snapshot
from parley_protocol.errors import Code, ParleyError
from parley_protocol.reviews import Finding, Proof, Review, ReviewParams


class Copying(Struct, frozen=True):
    """How to make copies of the version under review."""

    site: Site
    make_tree: MakeTree


class ReviewPlan(Struct, frozen=True, kw_only=True):
    """A review that has been found to be sound."""

    params: ReviewParams
    root: Path
    changes: Changes
    selection: Selection
    brief: Brief
    memory: Memory
    text_of: TextOf | None
    """None where reviewers need a copy, because the version under review is not checked out."""
    copying: Copying | None
    delegate: JobRequest
    provers: dict[str, str]
    """The vendor of each agent that may prove, the preferred first."""
    vendors: dict[str, str]
    keep_days: float


class ReviewRun:
    """Fills in `review`."""

    def __init__(self, workspaces: Workspaces, executor: Executor, plan: ReviewPlan, review: Review) -> None:
        self._workspaces = workspaces
        self._executor = executor
        self._plan = plan
        self._review = review

    async def work(self, panel: PanelRun) -> None:
        plan = self._plan
        review = self._review
        reviewing = Reviewing(panel, review, plan.changes, plan.brief, plan.memory)
        try:
            async with contextlib.AsyncExitStack() as held:
                snapshot = await self._snapshot(held)
                view = None
                text_of = plan.text_of
                if text_of is None:
                    assert snapshot
                    workspace = await held.enter_async_context(
                        self._workspaces.copy(snapshot, "reviewers", OutsideCode())
                    )
                    await workspace.reset(snapshot.tree)
                    view = workspace.view
                    text_of = text_in_snapshot(snapshot)
                held.push_async_callback(panel.close)  # the members end before their copies go
                roots = [view.copy, plan.root] if view else [plan.root]
                await reviewing.run(QuoteVerifier(text_of, plan.changes.patches, roots), view)
                if plan.params.prove:
                    await self._prove(panel, snapshot)
        finally:
            await uninterrupted(self._conclude(panel, reviewing))
        if review.unreviewed:
            raise ParleyError.failure(Code.EXECUTION, review.message, "See what was left out, and each agent's reply.")

    async def _snapshot(self, held: contextlib.AsyncExitStack) -> Snapshot | None:
        if (copying := self._plan.copying) is None:
            return None
        taking = self._workspaces.snapshot(copying.site, str(self._review.job_id), copying.make_tree)
        return await held.enter_async_context(taking)

    async def _prove(self, panel: PanelRun, snapshot: Snapshot | None) -> None:
        plan = self._plan
        findings = [each for each in self._review.findings if not each.dismissed]
        for finding in findings:
            finding.proof = Proof("not_tried", f"It is beyond the budget of {plan.params.max_proofs} proofs.")
        assert snapshot
        assert plan.copying
        prover = Prover(self._workspaces, self._executor, plan.copying.site, snapshot, plan.delegate)

        async def prove(finding: Finding) -> None:
            finding.proof = Proof("not_tried", "Its proof has not ended.")
            finding.proof = await prover.prove(panel, finding, self._prover_of(finding))
            panel.save()

        panel.set_stage("proving")
        await together(*map(prove, findings[: plan.params.max_proofs]))

    def _prover_of(self, finding: Finding) -> str:
        provers = self._plan.provers
        vendors = {self._plan.vendors.get(agent) for agent in finding.agents}
        return min(provers, key=lambda agent: (agent in finding.agents, provers[agent] in vendors))

    async def _conclude(self, panel: PanelRun, reviewing: Reviewing) -> None:
        plan = self._plan
        review = self._review
        unread = {*review.unreviewed, *review.left_out}

        def was_read(file: str) -> bool:
            return plan.selection.covers(file) and file not in unread

        review.findings.sort(key=rank)
        review.gone = plan.memory.gone(reviewing.findings, was_read)
        review.gate_failures = gate_failures(review, plan.params)
        review.message = review_report.summary(review, len(plan.changes.patches))
        panel.say(review_report.markdown(review))
        await plan.memory.store(reviewing.findings, was_read, plan.keep_days)
