"""Starts verifications, and finds their results."""

import asyncio
from collections.abc import Callable

import msgspec

from parley_daemon.features.verification.run import VerificationRequest, VerificationRun
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.groups.results import Results
from parley_daemon.jobs.inputs.request import Question, working_folder
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.steps import StepServices
from parley_daemon.steps.workflow import Workflows
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.patches.given import patch_bytes
from parley_daemon.workspaces.snapshot import check_can_reopen
from parley_daemon.workspaces.subject import Choice, find_subject
from parley_protocol.agents import RunParams
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Job
from parley_protocol.verification import Verification, VerifyParams

_CHANGES = ("staged", "commit", "range", "base", "patch", "job")


class VerificationService:
    """Answers `verification.start` and `verification.get`."""

    def __init__(
        self, workflows: Workflows, services: StepServices, results: Results, find_candidate: Callable[[str], Job]
    ) -> None:
        """`find_candidate` returns the job that has the patch which an id stands for."""
        self._workflows = workflows
        self._services = services
        self._results = results
        self._find_candidate = find_candidate
        workflows.register(VerificationRun, self._restore)

    async def start(self, context: JobContext, params: VerifyParams) -> ActiveJob:
        """Start a verification, or raise if it is bound to fail. It has begun once the change is fixed."""
        chosen = [name for name in _CHANGES if getattr(params, name) not in (None, False)]
        if len(chosen) > 1:
            raise ParleyError.invalid_params(f"`{chosen[0]}` and `{chosen[1]}` are two different changes; choose one.")
        context = context.in_project(context.caller.folder(params.cwd))
        check = _check(context, params)
        source = await self._source(context, params.cwd, params.check_timeout)
        choice = Choice(
            staged=params.staged,
            commit=params.commit,
            range=params.range,
            base=params.base,
            with_uncommitted=bool(params.base),
            patch=params.patch,
        )
        subject = await find_subject(source.git, choice)
        candidate = await self._candidate(params.job, source) if params.job else None
        words = f"the patch of {candidate}" if candidate else subject.words
        request = VerificationRequest(
            question=Question(params=RunParams(prompt=f"Verify {words}", cwd=params.cwd)),
            agents=[],
            check=check,
            check_timeout=params.check_timeout,
            subject=subject,
            patch=None if params.patch is None else patch_bytes(params.patch),
            candidate=candidate,
        )
        record = VerificationRun.new_record(context, request)
        result = Verification(job_id=record.job_id, message="The verification is under way.", check_command=check)
        run = VerificationRun(request, result, source)
        return self._workflows.start(context, record, run)

    def get(self, job_id: str) -> Verification:
        job = self._services.jobs.describe(job_id)
        stored = self._results.read(job.job_id) if job.kind == VerificationRun.kind else None
        if stored is None:
            raise ParleyError.invalid_params(f"{job_id} is not a verification; `jobs.get` has its answer.")
        result = msgspec.json.decode(stored, type=Verification)
        result.status = job.status
        result.message = job.error or result.message
        return result

    async def _restore(
        self, context: JobContext, request: VerificationRequest, result: Verification
    ) -> VerificationRun:
        kept = self._services.patches.path(result.job_id, "snapshot")
        if not kept.exists():
            raise refusal(
                f"{result.job_id} has no snapshot to go on from.", "Run `parley verify` again.", "not_resumable"
            )
        cwd = working_folder(context, request.question.params)
        source = await self._source(context.in_project(cwd), str(cwd), request.check_timeout)
        await check_can_reopen(source.git, kept)
        return VerificationRun(request, result, source)

    async def _source(self, context: JobContext, cwd: str, check_timeout: float) -> CopySource:
        sources = self._services.sources
        source = await sources.examine(context, context.caller.folder(cwd), command_timeout=check_timeout)
        await sources.check_commands_may_run(context, source, "A check")
        return source

    async def _candidate(self, job_id: str, source: CopySource) -> str:
        """Return the id of the job that has the patch. Raises if that was made for another repository."""
        job = self._find_candidate(job_id)
        if not job.changed_files:
            raise refusal(f"{job.job_id} changed nothing.", "Name a candidate that has a patch.", "no_patch")
        root, _ = await asyncio.to_thread(self._services.patches.edits, job.job_id)
        if root not in (source.checkout.root, *source.checkout.other_worktrees):
            raise refusal(f"The patch of {job.job_id} was made for another repository.", f"Verify it in {job.cwd}.")
        return job.job_id


def _check(context: JobContext, params: VerifyParams) -> str:
    """Return the command to run: the request's, or else the project's."""
    if params.check is not None and (not params.check.strip() or "\0" in params.check):
        raise ParleyError.invalid_params("the check is no command. Give the one that runs your tests.")
    if check := params.check or (context.project and context.project.default_check()):
        return check
    cure = "Name the command with --check, or run `parley init` once to save it for this project."
    raise refusal("Parley does not know how this project's tests are run.", cure, "no_check")
