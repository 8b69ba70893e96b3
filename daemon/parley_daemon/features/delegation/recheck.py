"""`parley jobs check`: weighs a delegation's stored patches again, on the checkout as it is now. It asks no agent."""

import asyncio

from msgspec.structs import replace

from parley_common import delegation_report
from parley_daemon.features.delegation import ranking
from parley_daemon.features.delegation.candidate import outcome_of, weigh
from parley_daemon.features.delegation.cross import cross_examine
from parley_daemon.features.delegation.service import DelegationService
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.groups.results import Results
from parley_daemon.jobs.inputs.request import Question, working_folder
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.store import JobStore
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.steps import Steps, StepServices
from parley_daemon.steps.workflow import Workflow, WorkflowRequest, Workflows
from parley_daemon.system.tasks import together
from parley_daemon.system.wording import refusal, still_running
from parley_daemon.workspaces.copy import Workspace
from parley_protocol.agents import RunParams
from parley_protocol.delegation import Candidate, Check, Delegation, RecheckParams
from parley_protocol.errors import Code, ParleyError


class RecheckRequest(WorkflowRequest, frozen=True, kw_only=True):
    """A request to check a delegation's patches again."""

    check: str
    check_timeout: float
    no_cross: bool


class RecheckRun(Workflow[RecheckRequest, Delegation]):
    """Fills in a copy of the delegation's result, which takes the place of the old one only once it is whole."""

    kind = "recheck"
    request_type = RecheckRequest
    result_type = Delegation

    def __init__(
        self, request: RecheckRequest, result: Delegation, source: CopySource, store: JobStore, results: Results
    ) -> None:
        super().__init__(request, result)
        self._source = source
        self._store = store
        self._results = results

    async def run(self, steps: Steps) -> None:
        result = self.result
        command = self.request.check
        steps.set_stage("taking a snapshot")
        async with steps.snapshot(self._source) as copies:
            async with copies.new("baseline", command) as workspace:
                base = await self._without_applied_patch(steps, copies, workspace)
                runner = await steps.check_runner(copies, command, untouched=base)
                steps.set_stage("checking the untouched checkout")
                result.baseline = await runner.take_baseline(workspace)

            async def check(candidate: Candidate) -> None:
                async with copies.new(f"check-{candidate.job_id}", command) as workspace:
                    if tree := await _merged(steps, copies, workspace, candidate, base):
                        await weigh(candidate, runner, steps.journal, workspace, tree)
                steps.set_state(candidate.job_id, outcome_of(candidate, has_check=True))

            steps.set_stage("checking the patches")
            await together(*(check(each) for each in result.candidates if each.files))
            if not self.request.no_cross:
                await cross_examine(steps, copies, runner, result)
        ranking.choose_best(result, steps.patches)
        self._results.save(self._store.find(result.job_id), result)
        steps.say(delegation_report.markdown(result))

    async def _without_applied_patch(self, steps: Steps, copies: Copies, workspace: Workspace) -> str:
        """Return the snapshot's tree, but without the candidate's patch that it has already, if there is one."""
        for candidate in self.result.candidates:
            if (
                candidate.files
                and await _merged(steps, copies, workspace, replace(candidate), "") == copies.snapshot.tree
            ):
                _, edits = await asyncio.to_thread(steps.patches.edits, candidate.job_id)
                return await copies.tree_with_edits(workspace, [each.taken_back() for each in edits])
        return copies.snapshot.tree


class RecheckService:
    """Answers `delegation.check`."""

    def __init__(
        self,
        workflows: Workflows,
        services: StepServices,
        delegations: DelegationService,
        store: JobStore,
        results: Results,
    ) -> None:
        self._workflows = workflows
        self._services = services
        self._delegations = delegations
        self._store = store
        self._results = results
        workflows.register(RecheckRun, self._prepare)

    async def start(self, context: JobContext, params: RecheckParams) -> ActiveJob:
        earlier = self._delegations.get(params.job_id)
        job = self._services.jobs.describe(earlier.job_id)
        if not job.ended:
            raise still_running(job.job_id, job.status)
        if not any(each.files for each in earlier.candidates):
            raise refusal(f"No candidate of {job.job_id} has a patch.", "Delegate the task again.", "no_patch")
        if params.check is not None and (not params.check.strip() or "\0" in params.check):
            raise ParleyError.invalid_params("the check is no command. Give one, such as your tests, or leave it out.")
        project = context.in_project(context.caller.folder(job.cwd)).project
        check = params.check or earlier.check_command or (project.default_check() if project else None)
        if not check:
            raise refusal(
                f"{job.job_id} had no check, and its project has none.", "Name the command with --check.", "no_check"
            )
        request = RecheckRequest(
            question=Question(params=RunParams(prompt=f"Check {job.job_id} again", cwd=job.cwd)),
            agents=[],
            check=check,
            check_timeout=params.check_timeout,
            no_cross=params.no_cross,
        )
        unchecked = [replace(each, check=Check(), evidence=None, cross=None) for each in earlier.candidates]
        result = Delegation(
            job_id=earlier.job_id,
            root=earlier.root,
            message=earlier.message,
            best=earlier.best,
            check_command=check,
            candidates=unchecked,
            at_least=params.at_least or earlier.at_least,
        )
        run = await self._prepare(context, request, result)
        return self._workflows.start(context, RecheckRun.new_record(context, request), run)

    async def _prepare(self, context: JobContext, request: RecheckRequest, result: Delegation) -> RecheckRun:
        cwd = working_folder(context, request.question.params)
        context = context.in_project(cwd)
        sources = self._services.sources
        source = await sources.examine(context, cwd, command_timeout=request.check_timeout)
        await sources.check_commands_may_run(context, source, "A check")
        return RecheckRun(request, result, source, self._store, self._results)


async def _merged(steps: Steps, copies: Copies, workspace: Workspace, candidate: Candidate, onto: str) -> str | None:
    """Return a tree with the candidate's patch merged in. Where that cannot be made, its check says why."""
    try:
        _, edits = await asyncio.to_thread(steps.patches.edits, candidate.job_id)
        return await copies.tree_with_edits(workspace, edits, onto)
    except ParleyError as error:
        if error.code not in (Code.CONFLICT, Code.FORBIDDEN) and steps.patches.path(candidate.job_id, "edits").exists():
            raise
        candidate.check = Check(note=error.message)
        return None
