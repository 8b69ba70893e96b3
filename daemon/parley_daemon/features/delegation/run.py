"""The work of a delegation's own job: the snapshot, the candidates, and their ranking."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from parley_common import delegation_report
from parley_daemon.agents.base import Agent
from parley_daemon.features.delegation import ranking
from parley_daemon.features.delegation.candidate import Assignment, CandidateRun
from parley_daemon.features.delegation.checking import Checker
from parley_daemon.features.delegation.workspaces import Site, Workspaces
from parley_daemon.features.panels.run import PanelRun
from parley_daemon.jobs.inputs.request import JobRequest
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.jobs.service import JobService
from parley_daemon.system.tasks import together
from parley_daemon.workspaces.patches.patch import Edit
from parley_protocol.delegation import Candidate, Check, Delegation
from parley_protocol.errors import Code, ParleyError

_SUMMARY_CHARACTERS = 2000


class DelegationPlan(Struct, frozen=True):
    """A request that has been found to be sound. `agents` has one entry for each candidate."""

    request: JobRequest
    site: Site
    agents: list[str]
    retries: int
    judge: Agent | None
    earlier_edits: Sequence[Edit]


class DelegationRun:
    """Fills in `result`. `has_begun` is set once the snapshot is taken, when the user may go on editing."""

    def __init__(
        self, workspaces: Workspaces, jobs: JobService, executor: Executor, plan: DelegationPlan, result: Delegation
    ) -> None:
        self.has_begun = asyncio.Event()
        self._workspaces = workspaces
        self._jobs = jobs
        self._executor = executor
        self._plan = plan
        self._result = result
        self._checker: Checker | None = None

    async def work(self, panel: PanelRun) -> None:
        plan = self._plan
        result = self._result
        panel.set_stage("taking a snapshot")
        async with self._workspaces.snapshot(plan.site, result.job_id) as snapshot:
            outside_code = await self._workspaces.outside_code(plan.site, snapshot, result.check_command or "")
            if result.check_command:
                self._checker = Checker(result.check_command, plan.site.commands, outside_code.warning)

            def save() -> None:
                result.baseline = self._checker.baseline if self._checker else None
                panel.save()

            shared = plan.request, plan.site, snapshot, outside_code, self._checker, plan.retries, plan.earlier_edits
            try:
                members = [self._start(panel, Assignment(*shared, save), agent) for agent in plan.agents]
                panel.set_stage("")
                save()
                self.has_begun.set()
                await together(*map(panel.follow, _labels(plan.agents), members))
            finally:
                await panel.close()  # each stores its patch, which it takes from the snapshot's folder
        for candidate in result.candidates:
            take_jobs_state(candidate, self._jobs)
        result.warnings += [f"{member.id}: {warning}" for member in members for warning in member.record.warnings]
        await self._rank(panel)
        panel.say(delegation_report.markdown(result))
        if all(candidate.error for candidate in result.candidates):
            raise ParleyError.failure(Code.EXECUTION, result.message, "See each agent's own error.")

    def _start(self, panel: PanelRun, assignment: Assignment, agent: str) -> ActiveJob:
        record = JobRecord.new("candidate", agent, assignment.site.commands.cwd)
        candidate = Candidate(job_id=record.job_id, agent=agent, check=Check())
        run = CandidateRun(self._workspaces, self._executor, assignment, candidate)
        member = panel.start(record, assignment.request.params.prompt, run.work)
        self._result.candidates.append(candidate)
        return member

    async def _rank(self, panel: PanelRun) -> None:
        result = self._result
        has_check = self._checker is not None
        tied = ranking.tied_for_first(result.candidates, has_check=has_check)
        preferred: list[str] = []
        if self._plan.judge and len(tied) > 1:
            panel.set_stage("judging")
            task = self._plan.request.params.prompt
            judged = await ranking.ask_judge(panel, self._workspaces.patches, self._plan.judge, task, tied)
            result.judgement, preferred = judged
        result.candidates = ranking.ranked(result.candidates, preferred, has_check=has_check)
        if tied:
            result.best = result.candidates[0].job_id
            self._workspaces.patches.mark_wanted(result.best, result.job_id)
        result.message = _conclusion(result)


def take_jobs_state(candidate: Candidate, jobs: JobService) -> None:
    """Does nothing once the candidate's job has expired."""
    try:
        job = jobs.describe(candidate.job_id)
    except ParleyError:
        return
    candidate.agent = job.agent
    candidate.status = job.status
    candidate.usage = job.usage
    candidate.duration = round(job.duration, 3)
    candidate.error = job.error
    candidate.error_type = job.error_type
    candidate.suggestion = job.suggestion
    candidate.summary = jobs.start_of_answer(job.job_id, _SUMMARY_CHARACTERS) if job.ended else ""


def _labels(agents: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    labels = []
    for agent in agents:
        seen[agent] += 1
        labels.append(f"{agent} {seen[agent]}" if agents.count(agent) > 1 else agent)
    return labels


def _conclusion(result: Delegation) -> str:
    first = result.candidates[0]
    if result.best is None:
        if all(candidate.error for candidate in result.candidates):
            return "No agent finished."
        if not any(candidate.files for candidate in result.candidates):
            return "No candidate changed anything that a patch can hold."
        return "No candidate passed the check." if result.check_command else "No agent that finished changed anything."
    evidence = {
        "passed": "It passes the check.",
        "passed_with_changed_tests": "It passes the check only with its own changes to the tests, so read those first.",
    }
    return (
        f"The best is {first.job_id}, by {first.agent}. {evidence.get(first.check.status, 'No check was run on it.')}"
    )
