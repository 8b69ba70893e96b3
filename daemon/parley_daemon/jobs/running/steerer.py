"""Answers `jobs.steer`."""

from parley_daemon.config.caller import Caller
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.request import JobRequest, resolve
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.jobs.service import JobService
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.wording import refusal, some_of
from parley_protocol.agents import RunParams
from parley_protocol.codec import repair
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Job, SteerParams

_SHOWN_CHARACTERS = 2000


class Steerer:
    """Sends a remark to the agent of a job, if the caller could have started that job."""

    def __init__(self, store: JobStore, jobs: JobService, executor: Executor) -> None:
        self._store = store
        self._jobs = jobs
        self._executor = executor

    async def steer(self, caller: Caller, params: SteerParams) -> Job:
        if params.text.isspace():
            raise ParleyError.invalid_params("the remark is empty.")
        context = self._jobs.context_for(caller)
        record = self._store.find(params.job_id)
        for job in self._listeners(record):
            await self._check_may_steer(context, job.record)
        listeners = self._listeners(record)  # anew, since one may have finished meanwhile
        for job in listeners:
            _tell(job, repair(params.text), may_store=context.config.store_prompts)
        for job in listeners:
            await job.save_now()
        return self._jobs.describe(record.job_id)

    def _listeners(self, record: JobRecord) -> list[ActiveJob]:
        """Return the job, or a delegation's candidates, as far as a remark would reach their agents. Raises if none."""
        if record.ended:
            cure = "Ask a follow-up question, or send a candidate back with `parley delegate --continue`."
            raise refusal(f"{record.job_id} has ended already.", cure, "not_running")
        members = [each for each in self._store.members(record) if each.step]
        found = self._at_work(members if record.kind == "delegation" else [record])
        if found:
            return found
        if others := [each.id for each in self._at_work(members)]:
            raise refusal(
                f"{record.job_id} has no agent of its own.", f"Name a member: {some_of(others)}.", "not_running"
            )
        activity = self._jobs.describe(record.job_id).activity
        message = f"No agent of {record.job_id} is at work now ({activity})."
        raise refusal(message, f"Wait for its end with `parley jobs watch {record.job_id}`.", "not_running")

    def _at_work(self, records: list[JobRecord]) -> list[ActiveJob]:
        jobs = (self._jobs.running(each.job_id) for each in records)
        return [job for job in jobs if job and job.steering.is_open and not (job.error or job.record.ended)]

    async def _check_may_steer(self, context: JobContext, record: JobRecord) -> None:
        """Raise if the caller could make the agent do what its own session may not."""
        caller = context.caller
        caller.check_access(record.access or "read")
        if record.cwd != str(context.home.real_empty):
            caller.folder(record.cwd)
        if record.kind == "candidate" and caller.max_access == "read":
            params = RunParams(agent=record.agent, prompt="A remark", cwd=record.cwd)
            resolved = resolve(JobRequest(context=context, params=params, is_delegate=True))
            await self._executor.check_delegate(context, resolved)


def _tell(job: ActiveJob, remark: str, *, may_store: bool) -> None:
    job.trail.add(len(job.record.attempts), "steer", target=remark[:_SHOWN_CHARACTERS] if may_store else None)
    if may_store:
        job.record.remarks.append(remark)
    job.steering.add(remark)
