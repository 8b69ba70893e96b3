"""The `panels` capability."""

from parley_daemon.features.meetings.service import MeetingService
from parley_daemon.features.panels.service import PanelService
from parley_daemon.features.review.service import ReviewService
from parley_daemon.handlers.starting import Starter
from parley_daemon.jobs.started import StartedJob
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.errors import Code
from parley_protocol.jobs import JobParams
from parley_protocol.panels import AskPanelParams, Meeting, MeetParams, Panel, PanelAnswers
from parley_protocol.reviews import Dismissals, DismissalsParams, DismissParams, Review, ReviewParams


def register(
    rpc: Dispatcher, starter: Starter, panels: PanelService, meetings: MeetingService, reviews: ReviewService
) -> None:
    @rpc.handles(methods.PANELS_ASK)
    async def ask(call: Call, params: AskPanelParams) -> PanelAnswers:
        job = await starter.start(call, params, panels.start)
        answers = (await wait(call, job, detach=params.detach)).answers
        assert answers
        return answers

    @rpc.handles(methods.PANELS_MEET)
    async def meet(call: Call, params: MeetParams) -> Meeting:
        job = await starter.start_in_context(call, params, meetings.start)
        meeting = (await wait(call, job, detach=params.detach)).meeting
        assert meeting
        return meeting

    @rpc.handles(methods.PANELS_REVIEW)
    async def review(call: Call, params: ReviewParams) -> Review:
        job = await starter.start_in_context(call, params, reviews.start)
        result = job if isinstance(job, Review) else (await wait(call, job, detach=params.detach)).review
        assert result
        return result

    @rpc.handles(methods.PANELS_DISMISS)
    async def dismiss(call: Call, params: DismissParams) -> Dismissals:
        return await reviews.dismiss(call.caller, params)

    @rpc.handles(methods.PANELS_DISMISSALS)
    async def dismissals(call: Call, params: DismissalsParams) -> Dismissals:
        return await reviews.dismissals(call.caller, params.cwd)

    @rpc.handles(methods.PANELS_GET)
    async def get(_call: Call, params: JobParams) -> Panel:
        return panels.get(params.job_id)

    async def wait(call: Call, job: StartedJob, *, detach: bool) -> Panel:
        """Wait for the job, and raise if it was stopped. Where its agents failed it has a result, which says how."""
        if detach:
            await starter.wait_for_acceptance(call, job)
        else:
            await starter.wait_for_end(call, job)
            if job.error and job.error.code != Code.EXECUTION:
                starter.jobs.raise_if_failed(job)
        return panels.get(job.id)
