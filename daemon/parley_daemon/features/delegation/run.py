"""The work of a delegation's own job: the snapshot, the candidates, and their ranking."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from functools import partial

from parley_common import delegation_report
from parley_daemon.features.delegation import ranking
from parley_daemon.features.delegation.baseline import Baseline
from parley_daemon.features.delegation.candidate import Assignment, outcome_of, try_task
from parley_daemon.features.delegation.cross import Failures, cross_examine
from parley_daemon.features.delegation.judging import ask_judge
from parley_daemon.features.delegation.reviewing import RunReview, review_best
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.running.budget import OverBudget
from parley_daemon.steps.checking import CheckRunner
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.editing import Delegate
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.steps import Steps
from parley_daemon.steps.workflow import Workflow, WorkflowRequest
from parley_daemon.system.tasks import together
from parley_daemon.workspaces.patches.branching import keep_base
from parley_daemon.workspaces.patches.patch import Edit
from parley_protocol.delegation import Candidate, Check, Delegation
from parley_protocol.errors import Code, ParleyError
from parley_protocol.reviews import ReviewParams


class DelegationRequest(WorkflowRequest, frozen=True, kw_only=True):
    """A delegation's request. The task is the question's prompt, and `agents` has one entry for each candidate."""

    check: str | None
    check_timeout: float
    retries: int
    judge: str | None
    continue_from: str | None
    no_cross: bool
    first: bool
    reviewers: list[str]
    rounds: int


class DelegationRun(Workflow[DelegationRequest, Delegation]):
    """Has each agent try the task in a copy of its own, weighs the patches, and ranks them."""

    kind = "delegation"
    request_type = DelegationRequest
    result_type = Delegation

    def __init__(
        self,
        request: DelegationRequest,
        result: Delegation,
        source: CopySource,
        earlier_edits: Sequence[Edit],
        run_review: RunReview,
    ) -> None:
        super().__init__(request, result)
        self._source = source
        self._run_review = run_review
        self._earlier_edits = earlier_edits
        self._task = request.question.params.prompt
        self._members: list[JobRecord] = []

    async def run(self, steps: Steps) -> None:
        request = self.request
        result = self.result
        try:
            steps.set_stage("taking a snapshot")
            async with steps.snapshot(self._source) as copies:
                await keep_base(steps.patches, result.job_id, copies.snapshot, self._source.git)
                check_runner = await steps.check_runner(copies, request.check) if request.check else None
                await self._run_candidates(steps, copies, check_runner)
                ranking.update_from_jobs(result, steps.jobs)
                failures: Failures = {}
                if check_runner and not request.no_cross:
                    failures = await cross_examine(steps, copies, check_runner, result)
                contenders = ranking.qualifying(result)
                if request.judge and len(contenders) > 1 and steps.job.budget.allows_another_turn():
                    steps.set_stage("judging")
                    result.judgement = await ask_judge(steps, request.judge, self._task, contenders, failures)
            if request.reviewers:
                await self._review(steps)
        except OverBudget:
            pass  # it ends with the best that it has
        finally:
            if result.candidates:  # one that is cut short still ranks what it has
                self._conclude(steps)
        if all(candidate.error for candidate in result.candidates):
            raise ParleyError.failure(Code.EXECUTION, result.message, "See each agent's own error.")

    async def _run_candidates(self, steps: Steps, copies: Copies, check_runner: CheckRunner | None) -> None:
        request = self.request
        result = self.result
        assignment = Assignment(
            task=self._task,
            commands=self._source.commands,
            check_runner=check_runner,
            at_least=result.at_least,
            retries=request.retries,
            earlier_edits=self._earlier_edits,
            journal=steps.journal,
        )
        candidates = {each.job_id: each for each in result.candidates}

        def save() -> None:
            result.baseline = check_runner.baseline if check_runner else None
            steps.save()

        baseline = Baseline(steps, copies, check_runner, result, save) if check_runner else None

        async def work(delegate: Delegate) -> None:
            if baseline:
                delegate.job.report("waiting for the check of the untouched checkout")
                await baseline.wait_briefly(delegate.workspace if delegate.job.id == self._members[0].job_id else None)
            await try_task(assignment, delegate, candidates[delegate.job.id], save)

        async def follow(label: str, member: JobRecord) -> None:
            candidate = candidates[member.job_id]
            await steps.follow(label, member, partial(outcome_of, candidate, has_check=check_runner is not None))
            candidate.status = member.status
            if request.first and ranking.qualifies(candidate, result):
                steps.cancel_members()

        for number, agent in enumerate(request.agents, 1):
            name = f"candidate {number}"
            member = steps.start_delegate(name, agent, copies, work, task=self._task, command=request.check or "")
            candidates.setdefault(member.job_id, Candidate(job_id=member.job_id, agent=agent, check=Check()))
            self._members.append(member)
            result.candidates = [candidates[each.job_id] for each in self._members]
        steps.set_stage("")
        save()
        steps.job.mark_begun()
        async with baseline.running() if baseline else contextlib.nullcontext():
            await together(*map(follow, _labels(request.agents), self._members))
            if baseline and not all(member.error for member in self._members):
                await baseline.wait()

    async def _review(self, steps: Steps) -> None:
        request = self.request
        ranking.choose_best(self.result, steps.patches)
        if self.result.best and steps.job.budget.allows_another_turn():
            asked = request.question.params
            params = ReviewParams(
                cwd=asked.cwd,
                agents=request.reviewers,
                job=self.result.best,
                fix=True,
                rounds=request.rounds,
                check=request.check,
                check_timeout=request.check_timeout,
                timeout=asked.timeout,
                fallback=asked.fallback,
                wait_for_quota=asked.wait_for_quota,
            )
            await review_best(steps, self._run_review, params, self.result)

    def _conclude(self, steps: Steps) -> None:
        result = self.result
        warnings = [f"{member.job_id}: {warning}" for member in self._members for warning in member.warnings]
        result.warnings = list(dict.fromkeys((*result.warnings, *warnings)))
        steps.report_budget(result)
        ranking.update_from_jobs(result, steps.jobs)
        ranking.choose_best(result, steps.patches)
        steps.say(delegation_report.markdown(result))


def _labels(agents: Sequence[str]) -> list[str]:
    """Return a name for each candidate's live line: its agent, with a number if that agent tries more than once."""
    seen: Counter[str] = Counter()
    labels = []
    for agent in agents:
        seen[agent] += 1
        labels.append(f"{agent} {seen[agent]}" if agents.count(agent) > 1 else agent)
    return labels
