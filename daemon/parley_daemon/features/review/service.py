"""Starts reviews, and keeps their dismissals."""

import asyncio
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from parley_daemon.config.caller import Caller
from parley_daemon.config.projects import Project
from parley_daemon.features.review.changes import describing
from parley_daemon.features.review.findings.memory import Memory
from parley_daemon.features.review.gate import gate_failures
from parley_daemon.features.review.plan import ReviewRequest
from parley_daemon.features.review.planning import Material, Planner, folder_of
from parley_daemon.features.review.run import ReviewRun
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.groups.results import Results
from parley_daemon.jobs.inputs.request import Question, bounds_of
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.steps.asking import agents_to_ask
from parley_daemon.steps.steps import Steps, StepServices
from parley_daemon.steps.workflow import Workflows
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.git import Git, repository_root
from parley_daemon.workspaces.patches.given import patch_bytes
from parley_daemon.workspaces.snapshot import check_can_reopen
from parley_daemon.workspaces.subject import Choice, find_subject
from parley_protocol.agents import RunParams
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import GetParams, Job
from parley_protocol.reviews import Dismissals, DismissParams, Review, ReviewParams

_OTHER_CHANGES = ("staged", "commit", "range", "base", "patch")


class ReviewService:
    """Answers `panels.review`, `panels.dismiss` and `panels.dismissals`."""

    def __init__(
        self, workflows: Workflows, services: StepServices, results: Results, find_candidate: Callable[[str], Job]
    ) -> None:
        """`find_candidate` returns the job that has the patch which an id stands for."""
        self._workflows = workflows
        self._services = services
        self._results = results
        self._find_candidate = find_candidate
        self._planner = Planner(services.sources)
        workflows.register(ReviewRun, self._restore)

    async def start(self, context: JobContext, params: ReviewParams) -> ActiveJob | Review:
        """Start a review, and return its job. With no changes there is no job, and this returns the result."""
        prepared = await self._prepare(context, params)
        if isinstance(prepared, Review):
            return prepared
        record, run = prepared
        return self._workflows.start(context, record, run)

    async def run_as_member(self, parent: Steps, params: ReviewParams) -> Review:
        """Run a review as a step of another job, and return its result. Raises if it cannot begin."""

        async def prepare() -> tuple[JobRecord, ReviewRun]:
            prepared = await self._prepare(parent.context, params)
            if isinstance(prepared, Review):
                raise refusal(prepared.message, "Read the patch yourself.")
            return prepared

        record = await self._workflows.run_as_member(parent, "review", prepare)
        review = self._results.require(record.job_id, Review)
        review.message = record.error or review.message
        return review

    async def dismissals(self, caller: Caller, cwd: str) -> Dismissals:
        return Dismissals((await self._memory(await self._git_at_root(caller, cwd))).dismissed())

    async def dismiss(self, caller: Caller, request: DismissParams) -> Dismissals:
        caller.check_access("write")  # it opens the gate
        memory = await self._memory(await self._git_at_root(caller, request.cwd))
        await memory.set_dismissal(request.finding, None if request.restore else request.reason)
        return Dismissals(memory.dismissed())

    async def _prepare(self, context: JobContext, params: ReviewParams) -> tuple[JobRecord, ReviewRun] | Review:
        """Return a review that is ready to start, or else the result of one that has nothing to review."""
        _check_params(params)
        folder = folder_of(context, params)
        params = _with_defaults(params, context.in_project(folder).project)
        named = [context.catalog.find(name).label for name in params.agents]
        context.catalog.check_names(params.fallback)
        git = await self._git_at_root(context.caller, str(folder))
        context = context.in_project(git.cwd)
        subject = await find_subject(git, msgspec.convert(params, Choice, from_attributes=True))
        patch = patch_bytes(params.patch or "")
        if params.job:
            params, patch = await self._of_candidate(params, params.job, git)
            subject = subject._replace(words=f"the patch of {params.job}", target="patch", series=None)
        material = await self._planner.gather(context, git, subject, params, patch)
        if not material.changes.parts:
            return await _nothing_to_review(material, params)

        if not params.intent:
            params = replace(params, intent=await describing.commit_messages(git, subject))
        memory = await self._memory(git, subject.series)
        prompt = f"Review {subject.words}"
        run_params = RunParams(
            prompt=prompt, cwd=str(git.cwd), timeout=params.timeout, fallback=params.fallback, **bounds_of(params)
        )
        request = ReviewRequest(
            # With the project's notes, a change could rewrite the rules that it is judged by.
            question=Question(params=run_params, with_notes=False),
            agents=agents_to_ask(context, named, prefer_read_only=True),
            params=replace(params, patch=None),
            patch=patch,
            subject=subject,
            digest=material.digest,
            last_ids=memory.last_ids,
        )
        record = ReviewRun.new_record(context, request)
        material.review.job_id = record.job_id
        return record, ReviewRun(request, material.review, await self._planner.plan(context, request, material, memory))

    async def _restore(self, context: JobContext, request: ReviewRequest, earlier: Review) -> ReviewRun:
        git = await self._git_at_root(context.caller, str(folder_of(context, request.params)))
        context = context.in_project(git.cwd)
        await check_can_reopen(git, self._services.patches.path(str(earlier.job_id), "snapshot"))
        material = await self._planner.gather(context, git, request.subject, request.params, request.patch)
        if material.digest != request.digest:
            message = f"The changes that {earlier.job_id} was reviewing have been edited since."
            raise refusal(
                message, "Start a new review, since its findings so far are about the old ones.", "not_resumable"
            )
        material.review.job_id = earlier.job_id
        material.review.fix = earlier.fix
        memory = await self._memory(git, request.subject.series)
        memory.last_ids = request.last_ids
        return ReviewRun(request, material.review, await self._planner.plan(context, request, material, memory))

    async def _of_candidate(self, params: ReviewParams, job_id: str, git: Git) -> tuple[ReviewParams, bytes]:
        """Return the parameters with the candidate's own id and its task, and its patch."""
        patches = self._services.patches
        job = self._find_candidate(job_id)
        if not job.changed_files:
            raise refusal(f"{job.job_id} changed nothing.", "Name a candidate that has a patch.", "no_patch")
        root, _ = await asyncio.to_thread(patches.edits, job.job_id)
        if root != git.cwd:
            raise refusal(f"The patch of {job.job_id} was made for another checkout.", f"Review it in {job.cwd}.")
        task = (await self._services.jobs.get(GetParams(job.job_id, limit=0, with_prompt=True))).prompt
        params = replace(params, job=job.job_id, intent=params.intent or task or "")
        return params, await asyncio.to_thread(patches.path(job.job_id, "diff").read_bytes)

    async def _git_at_root(self, caller: Caller, cwd: str) -> Git:
        git = Git(caller.folder(cwd), caller.env, self._services.sources.runs)
        git = git.at_root(caller.folder(str(await repository_root(git))))
        await git.disarm_filters()
        return git

    async def _memory(self, git: Git, series: str | None = None) -> Memory:
        repository = await git.line("rev-parse", "--path-format=absolute", "--git-common-dir")
        return Memory(self._results.database, repository, series)


def _check_params(params: ReviewParams) -> None:
    if params.cwd is None:
        raise ParleyError.invalid_params("a review needs a `cwd` inside a git repository.")
    if (params.reproduced_only or params.prover or params.check) and not (params.prove or params.fix):
        raise ParleyError.invalid_params("`reproduced_only`, `prover` and `check` need `prove` or `fix`.")
    if params.check is not None and (not params.check.strip() or "\0" in params.check):
        raise ParleyError.invalid_params("the check is no command. Give the one that runs your tests, or leave it out.")
    if params.job and (other := [name for name in _OTHER_CHANGES if getattr(params, name)]):
        raise ParleyError.invalid_params(f"`{other[0]}` and `job` are two different changes; choose one.")


def _with_defaults(params: ReviewParams, project: Project | None) -> ReviewParams:
    """Return the parameters with what they imply, and with the project's agents and check where they name none."""
    params = replace(params, prove=params.prove or params.fix)
    if params.reproduced_only and not params.fail_on:
        params = replace(params, fail_on="info")
    if project is None:
        return params
    check = (params.check or project.default_check()) if params.prove else None
    return replace(params, agents=params.agents or project.default_agents(), check=check)


async def _nothing_to_review(material: Material, params: ReviewParams) -> Review:
    review = material.review
    review.message = f"There are no changes {'that can be reviewed' if review.left_out else 'to review'}."
    names_a_change = params.job or any(getattr(params, name) for name in _OTHER_CHANGES)
    if not (names_a_change or review.left_out):
        review.message = f"{review.message} {await describing.advice_for_a_branch(material.git)}".rstrip()
    review.gate_failures = gate_failures(review, params)
    return review
