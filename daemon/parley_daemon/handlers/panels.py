"""The `panels` capability."""

from parley_daemon.features.panels.service import PanelService, Result, StartedPanel
from parley_daemon.features.review.service import ReviewService
from parley_daemon.handlers.jobs import wait_for_acceptance, wait_for_job
from parley_daemon.jobs.service import JobService
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.errors import Code
from parley_protocol.jobs import JobParams
from parley_protocol.panels import AskPanelParams, Meeting, MeetParams, Panel, PanelAnswers
from parley_protocol.reviews import Dismissals, DismissalsParams, DismissParams, Review, ReviewParams


def register(rpc: Dispatcher, jobs: JobService, panels: PanelService, reviews: ReviewService) -> None:
    @rpc.handles(methods.PANELS_ASK)
    async def ask(call: Call, params: AskPanelParams) -> PanelAnswers:
        return await outcome(call, await panels.ask(call.caller, params), detach=params.detach)

    @rpc.handles(methods.PANELS_MEET)
    async def meet(call: Call, params: MeetParams) -> Meeting:
        meeting = await outcome(call, panels.meet(call.caller, params), detach=params.detach)
        return panels.get(meeting.meeting_id).meeting or meeting

    @rpc.handles(methods.PANELS_REVIEW)
    async def review(call: Call, params: ReviewParams) -> Review:
        result = await outcome(call, await reviews.start(call.caller, params), detach=params.detach)
        return (result.job_id and panels.get(result.job_id).review) or result

    @rpc.handles(methods.PANELS_DISMISS)
    async def dismiss(call: Call, params: DismissParams) -> Dismissals:
        return await reviews.dismiss(call.caller, params)

    @rpc.handles(methods.PANELS_DISMISSALS)
    async def dismissals(call: Call, params: DismissalsParams) -> Dismissals:
        return await reviews.dismissals(call.caller, params.cwd)

    @rpc.handles(methods.PANELS_GET)
    async def get(_call: Call, params: JobParams) -> Panel:
        return panels.get(params.job_id)

    async def outcome(call: Call, panel: StartedPanel[Result], *, detach: bool) -> Result:
        """Where its agents failed, a panel still has a result, which says how. One that was stopped has an error."""
        if panel.job and detach:
            await wait_for_acceptance(call, panel.job)
        elif panel.job:
            await wait_for_job(jobs, call, panel.job)
            if panel.job.error and panel.job.error.code != Code.EXECUTION:
                jobs.answer(panel.job)
        return panel.result
