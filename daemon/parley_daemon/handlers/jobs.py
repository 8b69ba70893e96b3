"""The `jobs` capability."""

from collections.abc import Callable

from parley_daemon.handlers.starting import Starter, reporter
from parley_daemon.handlers.subscriptions import Subscriptions
from parley_daemon.jobs.deletion import Deleter
from parley_daemon.jobs.resuming import Resumer
from parley_daemon.jobs.running.steerer import Steerer
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.agents import RunParams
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
    SteerParams,
    WatchParams,
)


def register(
    rpc: Dispatcher,
    starter: Starter,
    deleter: Deleter,
    resumer: Resumer,
    steerer: Steerer,
    subscriptions: Subscriptions,
    warnings: Callable[[], list[str]],
) -> None:
    jobs = starter.jobs
    rpc.handles(methods.JOBS_SUBSCRIBE)(subscriptions.subscribe)

    @rpc.handles(methods.JOBS_START)
    async def start(call: Call, params: RunParams) -> Job:
        job = await starter.start_question(call, params)
        await starter.wait_for_acceptance(call, job)
        return job.describe()

    @rpc.handles(methods.JOBS_RESUME)
    async def resume(call: Call, params: JobParams) -> Job:
        job = await starter.start(call, params.job_id, resumer.resume)
        await starter.wait_for_acceptance(call, job)
        return job.describe()

    @rpc.handles(methods.JOBS_GET)
    async def get(call: Call, params: GetParams) -> JobPage:
        return await jobs.get(params, reporter(call) if call.wants_progress else None)

    @rpc.handles(methods.JOBS_LIST)
    async def list_jobs(call: Call, params: JobListParams) -> JobList:
        return JobList(jobs.newest(call.caller, params), [] if call.caller.own_jobs_only else warnings())

    @rpc.handles(methods.JOBS_DELETE)
    async def delete(call: Call, params: JobParams) -> Deleted:
        return await deleter.delete(call.caller, [params.job_id])

    @rpc.handles(methods.JOBS_CANCEL)
    async def cancel(_call: Call, params: JobParams) -> Job:
        return await jobs.cancel(params.job_id)

    @rpc.handles(methods.JOBS_STEER)
    async def steer(call: Call, params: SteerParams) -> Job:
        return await steerer.steer(call.caller, params)

    @rpc.handles(methods.JOBS_WATCH)
    async def watch(call: Call, params: WatchParams) -> Job:
        job_id = jobs.describe(params.job_id).job_id
        await jobs.follow(job_id, reporter(call), text_from=params.offset)
        return jobs.describe(job_id)

    @rpc.handles(methods.JOBS_EVENTS)
    async def events(_call: Call, params: EventsParams) -> EventPage:
        return jobs.events(params)
