"""The work of a delegation's own job: the snapshot, the candidates, and their ranking."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Sequence
from functools import partial

from parley_common import delegation_report
from parley_daemon.features.delegation import ranking
from parley_daemon.features.delegation.baseline import Baseline
from parley_daemon.features.delegation.candidate import Assignment, outcome_of, try_task
from parley_daemon.features.delegation.judging import ask_judge
from parley_daemon.jobs.record import JobRecord
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.editing import Delegate
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.steps import Steps
from parley_daemon.steps.workflow import Workflow, WorkflowRequest
from parley_daemon.system.tasks import together
from parley_daemon.workspaces.patches.patch import Edit
from parley_protocol.delegation import Candidate, Check, Delegation
from parley_protocol.errors import Code, ParleyError


class DelegationRequest(WorkflowRequest, frozen=True, kw_only=True):
    """A delegation's request. The task is the question's prompt, and `agents` has one entry for each candidate."""

    check: str | None
    check_timeout: float
    retries: int
    judge: str | None
    continue_from: str | None


class DelegationRun(Workflow[DelegationRequest, Delegation]):
    """Has each agent try the task in a copy of its own, checks the patches, and ranks them."""

    kind = "delegation"
    request_type = DelegationRequest
    result_type = Delegation

    def __init__(
        self, request: DelegationRequest, result: Delegation, source: CopySource, earlier_edits: Sequence[Edit]
    ) -> None:
        super().__init__(request, result)
        self.has_begun = asyncio.Event()
        """Set once the snapshot is taken, when the user may go on editing."""
        self._source = source
        self._earlier_edits = earlier_edits
        self._task = request.question.params.prompt
        self._members: list[JobRecord] = []

    async def run(self, steps: Steps) -> None:
        result = self.result
        preferred: list[str] = []
        try:
            steps.set_stage("taking a snapshot")
            async with steps.snapshot(self._source) as copies:
                await self._run_candidates(steps, copies)
                ranking.update_from_jobs(result, steps.jobs)
                tied = ranking.tied_for_first(result)
                if self.request.judge and len(tied) > 1:
                    steps.set_stage("judging")
                    result.judgement, preferred = await ask_judge(steps, self.request.judge, self._task, tied)
        finally:
            if result.candidates:  # one that is cut short still ranks what it has
                self._conclude(steps, preferred)
        if all(candidate.error for candidate in result.candidates):
            raise ParleyError.failure(Code.EXECUTION, result.message, "See each agent's own error.")

    async def _run_candidates(self, steps: Steps, copies: Copies) -> None:
        request = self.request
        result = self.result
        check_runner = await steps.check_runner(copies, request.check) if request.check else None
        assignment = Assignment(
            task=self._task, check_runner=check_runner, retries=request.retries, earlier_edits=self._earlier_edits
        )
        candidates = {each.job_id: each for each in result.candidates}

        def save() -> None:
            result.baseline = check_runner.baseline if check_runner else None
            steps.save()

        baseline = Baseline(steps, copies, check_runner, result, save) if check_runner else None

        async def work(delegate: Delegate) -> None:
            if baseline and delegate.job.id == self._members[0].job_id:
                await baseline.leave_copy_to(delegate.workspace)
            await try_task(assignment, delegate, candidates[delegate.job.id], save)

        async def follow(label: str, member: JobRecord) -> None:
            outcome = partial(outcome_of, candidates[member.job_id], has_check=check_runner is not None)
            await steps.follow(label, member, outcome)

        for number, agent in enumerate(request.agents, 1):
            name = f"candidate {number}"
            member = steps.start_delegate(name, agent, copies, work, task=self._task, command=request.check or "")
            candidates.setdefault(member.job_id, Candidate(job_id=member.job_id, agent=agent, check=Check()))
            self._members.append(member)
            result.candidates = [candidates[each.job_id] for each in self._members]
        steps.set_stage("")
        save()
        self.has_begun.set()
        async with baseline.running() if baseline else contextlib.nullcontext():
            await together(*map(follow, _labels(request.agents), self._members))
            if baseline and not all(member.error for member in self._members):
                await baseline.wait()

    def _conclude(self, steps: Steps, preferred: Sequence[str]) -> None:
        result = self.result
        warnings = [f"{member.job_id}: {warning}" for member in self._members for warning in member.warnings]
        result.warnings = list(dict.fromkeys((*result.warnings, *warnings)))
        ranking.update_from_jobs(result, steps.jobs)
        ranking.choose_best(result, steps.patches, preferred)
        steps.say(delegation_report.markdown(result))


def _labels(agents: Sequence[str]) -> list[str]:
    """Return a name for each candidate's live line: its agent, with a number if that agent tries more than once."""
    seen: Counter[str] = Counter()
    labels = []
    for agent in agents:
        seen[agent] += 1
        labels.append(f"{agent} {seen[agent]}" if agents.count(agent) > 1 else agent)
    return labels
