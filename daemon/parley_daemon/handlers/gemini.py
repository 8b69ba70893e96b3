"""The `gemini` capability."""

from functools import partial

from msgspec.structs import replace

from parley_daemon.features.consult.automatic import AutoConsultant
from parley_daemon.features.consult.consultant import Consultant
from parley_daemon.handlers.own_jobs import OwnJobs
from parley_daemon.handlers.starting import Starter
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import gemini, methods


def register(
    rpc: Dispatcher, starter: Starter, own_jobs: OwnJobs, consultant: Consultant, automatic: AutoConsultant
) -> None:
    @rpc.handles(methods.GEMINI_CONSULT)
    async def consult(call: Call, params: gemini.ConsultParams) -> gemini.Consultation:
        started = await starter.start(call, params, consultant.start)
        return await consultant.outcome(started, partial(starter.wait_for_end, call))

    @rpc.handles(methods.GEMINI_STATUS)
    async def status(call: Call, params: gemini.StatusParams) -> gemini.GeminiStatus:
        found = await consultant.status(call.caller, params)
        visible = [each for each in found.consultations if own_jobs.may_see(call.caller, each.id)]
        return replace(found, consultations=visible)

    @rpc.handles(methods.GEMINI_SET_AUTO_CONSULT)
    async def set_auto_consult(call: Call, params: gemini.AutoConsultParams) -> gemini.AutoConsult:
        return await consultant.set_auto_consult(call.caller, params)

    @rpc.handles(methods.GEMINI_DETECT)
    async def detect(_call: Call, params: gemini.DetectParams) -> gemini.Detection:
        return await automatic.detect(params.text)

    @rpc.handles(methods.GEMINI_AUTO_CONSULT)
    async def auto_consult(call: Call, params: gemini.ReplyParams) -> gemini.AutoConsultation:
        return await automatic.consult(call.caller, params, partial(starter.wait_for_end, call))
