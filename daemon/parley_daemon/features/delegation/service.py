"""Starts delegations, and finds their results and patches."""

import asyncio
import contextlib
import itertools

import msgspec
from msgspec.structs import replace

from parley_common.delegation_report import patch_to_take
from parley_common.markdown import quoted
from parley_daemon.config.projects import Project
from parley_daemon.features.delegation import ranking
from parley_daemon.features.delegation.reviewing import RunReview
from parley_daemon.features.delegation.run import DelegationRequest, DelegationRun
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.groups.results import Results
from parley_daemon.jobs.inputs.request import JobRequest, Question, bounds_of, resolve, working_folder
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import CUT_SHORT
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.steps import StepServices
from parley_daemon.steps.workflow import Workflows
from parley_daemon.system.wording import refusal, some_of, still_running
from parley_daemon.workspaces.patches.merging import Merger
from parley_daemon.workspaces.patches.patch import Edit
from parley_daemon.workspaces.snapshot import check_can_reopen
from parley_protocol.agents import RunParams
from parley_protocol.codec import repair
from parley_protocol.delegation import DelegateParams, Delegation
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import GetParams, Job
from parley_protocol.limits import LIMITS

_UNDER_WAY = "The delegation is under way."
_FOLLOW_UP = """\
{task}

An earlier go at this task is in place already. Its author said:
{summary}

Go on from it, with these remarks:

{remarks}"""
_SUMMARY_CHARACTERS = 4000


class DelegationService:
    """Answers `delegation.start` and `delegation.get`."""

    def __init__(self, workflows: Workflows, services: StepServices, results: Results, run_review: RunReview) -> None:
        self._run_review = run_review
        self._workflows = workflows
        self._jobs = services.jobs
        self._executor = services.executor
        self._sources = services.sources
        self._patches = services.patches
        self._results = results
        workflows.register(DelegationRun, self._restore)

    async def start(self, context: JobContext, params: DelegateParams) -> ActiveJob:
        """Start a delegation, or raise if it is bound to fail. It has begun once the snapshot has been taken."""
        request = await self._request(context, params)
        record = DelegationRun.new_record(context, request)
        source, earlier_edits = await self._prepare(context, request)
        result = Delegation(
            job_id=record.job_id,
            root=repair(str(source.checkout.root)),
            message=_UNDER_WAY,
            check_command=request.check,
            at_least=params.at_least,
            warnings=[*_left_out(source), *self._patches.warnings()],
        )
        run = DelegationRun(request, result, source, earlier_edits, self._run_review)
        return self._workflows.start(context, record, run)

    def get(self, job_id: str) -> Delegation:
        """Return the result so far of a delegation, or of the one that a candidate belongs to."""
        job = self.describe(job_id)
        if job.kind in ("candidate", "review") and job.parent:
            job = self._jobs.describe(job.parent)
        stored = self._results.read(job.job_id) if job.kind == "delegation" else None
        if stored is None:
            raise ParleyError.invalid_params(f"{job_id} is not a delegation; `jobs.get` has its answer.")
        result = msgspec.json.decode(stored, type=Delegation)
        result.status = job.status
        if not job.ended:  # it may have been ranked before it was resumed
            result.best = result.decided_by = None
            result.message = _UNDER_WAY
        elif job.error:
            result.message = f"{job.error} {result.message}" if result.best else job.error
        ranking.update_from_jobs(result, self._jobs)
        for candidate in result.candidates:
            taken_as = (candidate.job_id, patch_to_take(result) if candidate.job_id == result.best else None)
            candidate.applied = any(self._patches.path(each, "applied").exists() for each in taken_as if each)
        return result

    def candidate(self, job_id: str) -> Job:
        """Return the job with the patch that an id stands for. Raises if it has not ended.

        That is a candidate, or a review with fixes. A delegation stands for its best patch, with any fixes.
        """
        job = self.describe(job_id)
        if not job.ended:
            raise still_running(job.job_id, job.status)
        if job.kind == "candidate" or (job.kind == "review" and job.changed_files):
            return job
        if job.kind != "delegation":
            raise refusal(
                f"{job.job_id} has no patch.",
                "Name a delegation, a proof, or a review that mended something.",
                "no_patch",
            )
        result = self.get(job.job_id)
        if result.best is None:
            others = ", ".join(each.job_id for each in result.candidates if each.files)
            cure = f"To take one all the same, name it: {others}." if others else "Delegate the task again."
            raise refusal(f"{job.job_id} has no best candidate. {result.message}", cure, "no_best_candidate")
        return self._jobs.describe(patch_to_take(result) or result.best)

    def describe(self, job_id: str) -> Job:
        """Return a job. `last` is the last delegation, and a job that checks one again stands for that one."""
        job = self._jobs.describe(job_id, with_patch=True)
        if job.kind == "recheck":
            return self._jobs.describe(self._results.require(job.job_id, Delegation).job_id)
        return job

    async def _request(self, context: JobContext, params: DelegateParams) -> DelegationRequest:
        if not params.task.strip():
            raise ParleyError.invalid_params("the task is empty.")
        if params.check is not None and (not params.check.strip() or "\0" in params.check):
            raise ParleyError.invalid_params("the check is no command. Give one, such as your tests, or leave it out.")
        if params.no_check and params.check is not None:
            raise ParleyError.invalid_params("give `check` or `no_check`, not both.")
        earlier = self.candidate(params.continue_from) if params.continue_from else None
        params = await self._going_on_from(earlier, params) if earlier else params
        run_params = RunParams(
            prompt=params.task, cwd=params.cwd, timeout=params.timeout, fallback=params.fallback, **bounds_of(params)
        )
        params = _with_project_defaults(context.in_project(working_folder(context, run_params)).project, params)
        context.catalog.check_names(params.fallback)
        agents = _agents(context, params)
        if params.retries and params.check is None:
            raise ParleyError.invalid_params("`retries` needs a `check`, whose failure is what goes back to the agent.")
        if params.at_least and params.check is None:
            raise ParleyError.invalid_params("`at_least` needs a `check`, whose tests are what a verdict rests on.")
        return DelegationRequest(
            question=Question(params=run_params),
            agents=agents,
            check=params.check,
            check_timeout=params.check_timeout,
            retries=params.retries,
            judge=context.catalog.find(params.judge).label if params.judge else None,
            continue_from=earlier.job_id if earlier and earlier.changed_files else None,
            no_cross=params.no_cross,
            first=params.first,
            reviewers=[context.catalog.find(name).label for name in params.review],
            rounds=params.rounds,
        )

    async def _going_on_from(self, earlier: Job, params: DelegateParams) -> DelegateParams:
        """Return the parameters with the earlier candidate's task and folder, and by default its agent and check."""
        if earlier.kind == "review" and earlier.parent:  # its patch is the best candidate's, with the fixes
            earlier = self._jobs.describe(self.get(earlier.parent).best or earlier.job_id)
        task = (await self._jobs.get(GetParams(earlier.job_id, limit=0, with_prompt=True))).prompt
        if params.check is None and not params.no_check:
            with contextlib.suppress(ParleyError):  # its delegation may have expired
                check = self.get(earlier.job_id).check_command
                params = replace(params, check=check, no_check=check is None)
        summary = quoted(self._jobs.start_of_answer(earlier.job_id, _SUMMARY_CHARACTERS) or "(nothing)")
        remarks = _FOLLOW_UP.format(task=task or "", summary=summary, remarks=params.task).lstrip()
        return replace(params, task=remarks, cwd=earlier.cwd, agents=params.agents or earlier.agent.split(",")[:1])

    async def _restore(self, context: JobContext, request: DelegationRequest, result: Delegation) -> DelegationRun:
        kept = self._patches.path(result.job_id, "snapshot")
        ranking.update_from_jobs(result, self._jobs)
        if not kept.exists() and any(each.error_type in CUT_SHORT for each in result.candidates):
            message = f"The snapshot that {result.job_id} was working on is gone from {self._patches.folder}."
            raise refusal(
                message, "Send a candidate on with `parley delegate --continue`, or start anew.", "not_resumable"
            )
        if result.candidates and all(self._patches.path(each.job_id, "edits").exists() for each in result.candidates):
            request = replace(request, continue_from=None)  # each has those edits in its own patch
        source, earlier_edits = await self._prepare(context, request, has_snapshot=kept.exists())
        await check_can_reopen(source.git, kept)
        return DelegationRun(request, result, source, earlier_edits, self._run_review)

    async def _prepare(
        self, context: JobContext, request: DelegationRequest, *, has_snapshot: bool = False
    ) -> tuple[CopySource, list[Edit]]:
        """Return the checkout to copy, and the edits to go on from. Raises if the caller may not have this run."""
        await self._check_agents(context, request)
        cwd = working_folder(context, request.question.params)
        context = context.in_project(cwd)
        source = await self._sources.examine(context, cwd, command_timeout=request.check_timeout)
        if request.check is not None or request.reviewers:
            await self._sources.check_commands_may_run(context, source, "A check" if request.check else "A proof")
        if request.continue_from is None:
            return source, []
        _, edits = await asyncio.to_thread(self._patches.edits, request.continue_from)
        if not has_snapshot:
            await _check_edits_merge(edits, source)
        return source, edits

    async def _check_agents(self, context: JobContext, request: DelegationRequest) -> None:
        """Raise if the only agent cannot run, or if any would edit with less of a sandbox than the caller needs."""
        names = list(dict.fromkeys(request.agents))
        delegate = JobRequest(context=context, params=request.question.params, is_delegate=True)
        for name in names:
            try:
                resolved = resolve(delegate.with_params(agent=name))
            except ParleyError:
                if len(names) == 1:  # else it is one candidate's failure
                    raise
            else:
                await self._executor.check_delegate(context, resolved)


def _with_project_defaults(project: Project | None, params: DelegateParams) -> DelegateParams:
    """Return the parameters with the project's check and agents, where they name none.

    With a `best_of` below the number of the project's agents, only the first of them try.
    """
    if project is None:
        return params
    check = None if params.no_check else params.check or project.default_check()
    return replace(params, check=check, agents=params.agents or project.default_agents()[: params.best_of])


def _agents(context: JobContext, params: DelegateParams) -> list[str]:
    """Return the agent of each candidate. The named agents take turns until there are `best_of`."""
    catalog = context.catalog
    named = [catalog.find(name).label for name in params.agents] or [catalog.default(context.caller.env).name]
    count = params.best_of or len(named)
    if count > LIMITS.candidates:
        message = f"A delegation can have at most {LIMITS.candidates} candidates."
        raise ParleyError.failure(Code.TOO_LARGE, message, "Lower `best_of`.", limit="candidates")
    if count < len(named):
        raise ParleyError.invalid_params(f"`best_of` is {count}, so some of the {len(named)} agents would not try.")
    return list(itertools.islice(itertools.cycle(named), count))


async def _check_edits_merge(edits: list[Edit], source: CopySource) -> None:
    try:
        await Merger(source.checkout.root, source.git, source.commands.runs).plan(edits)
    except ParleyError as error:
        error.data["suggestion"] = "Delegate the task anew."
        raise


def _left_out(source: CopySource) -> list[str]:
    paths = source.checkout.ignored.left_out
    warning = (
        f"These ignored files are not in the copies: {some_of(paths)}. "
        "If the work needs one, add it to `workspace_include` in config.toml."
    )
    return [warning] if paths else []
