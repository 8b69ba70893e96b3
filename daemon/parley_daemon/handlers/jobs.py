"""The `jobs` capability."""

import os

from parley_daemon.jobs.board import Board
from parley_daemon.jobs.live import LiveJob
from parley_daemon.roster import Roster
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.agents import RunParams
from parley_protocol.jobs import GetParams, Job, JobList, JobListParams, JobPage, JobParams


def register(rpc: Dispatcher, board: Board, roster: Roster, warnings: list[str]) -> None:
    @rpc.handles(methods.JOBS_START)
    async def start(call: Call, params: RunParams) -> Job:
        return board.submit(roster.plan(call.caller, params)).job

    @rpc.handles(methods.JOBS_GET)
    async def get(call: Call, params: GetParams) -> JobPage:
        return await board.get(params, call.report if call.wants_progress else None)

    @rpc.handles(methods.JOBS_LIST)
    async def list_jobs(_call: Call, params: JobListParams) -> JobList:
        cwd = params.cwd and os.path.realpath(params.cwd.replace("\0", ""))
        return JobList(board.newest(params.limit, cwd, params.before), warnings)

    @rpc.handles(methods.JOBS_CANCEL)
    async def cancel(_call: Call, params: JobParams) -> Job:
        return await board.cancel(params.job_id)

    @rpc.handles(methods.JOBS_WATCH)
    async def watch(call: Call, params: JobParams) -> Job:
        await board.follow(params.job_id, call.report, with_text=True)
        return board.describe(params.job_id)


async def attend(board: Board, call: Call, live: LiveJob) -> None:
    """Waits for the job that `call` started. Cancelling the request ends the job; hanging up does not."""
    call.on_cancel = live.cancel
    if call.wants_progress:
        await board.follow(live.job.job_id, call.report)
    await live.ended()
