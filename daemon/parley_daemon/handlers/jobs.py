"""The `jobs` capability."""

import asyncio
from collections.abc import Callable

from parley_daemon.jobs.deletion import Deleter
from parley_daemon.jobs.inputs.intake import Intake
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.resuming import Resumer
from parley_daemon.jobs.service import JobService, Observer
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.agents import RunParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import (
    Deleted,
    EventPage,
    EventsParams,
    GetParams,
    Job,
    JobList,
    JobListParams,
    JobPage,
    JobParams,
)


def register(
    rpc: Dispatcher,
    jobs: JobService,
    intake: Intake,
    deleter: Deleter,
    resumer: Resumer,
    warnings: Callable[[], list[str]],
) -> None:
    @rpc.handles(methods.JOBS_START)
    async def start(call: Call, params: RunParams) -> Job:
        job = jobs.submit(await intake.request(call.caller, params))
        await wait_for_acceptance(call, job)
        return job.describe()

    @rpc.handles(methods.JOBS_RESUME)
    async def resume(call: Call, params: JobParams) -> Job:
        job = await resumer.resume(call.caller, params.job_id)
        await wait_for_acceptance(call, job)
        return job.describe()

    @rpc.handles(methods.JOBS_GET)
    async def get(call: Call, params: GetParams) -> JobPage:
        return await jobs.get(params, _reporter(call) if call.wants_progress else None)

    @rpc.handles(methods.JOBS_LIST)
    async def list_jobs(_call: Call, params: JobListParams) -> JobList:
        return JobList(jobs.newest(params), warnings())

    @rpc.handles(methods.JOBS_DELETE)
    async def delete(call: Call, params: JobParams) -> Deleted:
        return await deleter.delete(call.caller, [params.job_id])

    @rpc.handles(methods.JOBS_CANCEL)
    async def cancel(_call: Call, params: JobParams) -> Job:
        return await jobs.cancel(params.job_id)

    @rpc.handles(methods.JOBS_WATCH)
    async def watch(call: Call, params: JobParams) -> Job:
        job_id = jobs.describe(params.job_id).job_id
        await jobs.follow(job_id, _reporter(call), with_text=True)
        return jobs.describe(job_id)

    @rpc.handles(methods.JOBS_EVENTS)
    async def events(_call: Call, params: EventsParams) -> EventPage:
        return jobs.events(params)


async def wait_for_acceptance(call: Call, job: ActiveJob) -> None:
    """Wait until the job that `call` started is stored. Cancelling the request ends the job; hanging up does not."""
    call.on_cancel = job.cancel
    await job.accepted()


async def wait_for_job(jobs: JobService, call: Call, job: ActiveJob) -> None:
    """Wait until the job that `call` started has ended, and report its progress if the client asked for that."""
    try:
        await wait_for_acceptance(call, job)
    except ParleyError as error:
        if error.code == Code.STORAGE:
            raise
        return  # it was stopped first, which is its outcome
    if call.wants_progress:
        await jobs.follow(job.id, _reporter(call))
    await job.ended()


def _reporter(call: Call) -> Observer:
    return lambda update: call.report(*update)


async def wait_until_begun(call: Call, job: ActiveJob, has_begun: asyncio.Event) -> None:
    """Wait until the job is accepted, and then until the event is set or the job has ended."""
    await wait_for_acceptance(call, job)
    waits = [asyncio.ensure_future(has_begun.wait()), asyncio.ensure_future(job.ended())]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
