"""The `panels` capability."""

from parley_daemon.handlers.jobs import attend
from parley_daemon.jobs.board import Board
from parley_daemon.panels.convener import Convened, Convener, Result
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods, panels
from parley_protocol.errors import Code
from parley_protocol.jobs import JobParams


def register(rpc: Dispatcher, board: Board, convener: Convener) -> None:
    @rpc.handles(methods.PANELS_ASK)
    async def ask(call: Call, params: panels.AskPanelParams) -> panels.PanelAnswers:
        return await outcome(call, params, convener.ask(call.caller, params))

    @rpc.handles(methods.PANELS_MEET)
    async def meet(call: Call, params: panels.MeetParams) -> panels.Meeting:
        meeting = await outcome(call, params, convener.meet(call.caller, params))
        return convener.get(meeting.meeting_id).meeting or meeting

    @rpc.handles(methods.PANELS_REVIEW)
    async def review(call: Call, params: panels.ReviewParams) -> panels.Review:
        return await outcome(call, params, await convener.review(call.caller, params))

    @rpc.handles(methods.PANELS_GET)
    async def get(_call: Call, params: JobParams) -> panels.Panel:
        return convener.get(params.job_id)

    async def outcome(call: Call, params: panels.PanelParams, convened: Convened[Result]) -> Result:
        """Where its agents failed, a panel still has a result, which says how. One that was stopped has an error."""
        if convened.live and not params.detach:
            await attend(board, call, convened.live)
            if convened.live.error and convened.live.error.code != Code.EXECUTION:
                board.answer(convened.live)
        return convened.result
