"""The `gemini` capability."""

from functools import partial

from parley_daemon.features.consult.automatic import AutoConsultant
from parley_daemon.features.consult.consultant import Consultant
from parley_daemon.handlers.jobs import wait_for_job
from parley_daemon.jobs.service import JobService
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import gemini, methods


def register(rpc: Dispatcher, jobs: JobService, consultant: Consultant, automatic: AutoConsultant) -> None:
    @rpc.handles(methods.GEMINI_CONSULT)
    async def consult(call: Call, params: gemini.ConsultParams) -> gemini.Consultation:
        return await consultant.consult(call.caller, params, partial(wait_for_job, jobs, call))

    @rpc.handles(methods.GEMINI_STATUS)
    async def status(call: Call, params: gemini.StatusParams) -> gemini.GeminiStatus:
        return await consultant.status(call.caller, params)

    @rpc.handles(methods.GEMINI_SET_AUTO_CONSULT)
    async def set_auto_consult(call: Call, params: gemini.AutoConsultParams) -> gemini.AutoConsult:
        return await consultant.set_auto_consult(call.caller, params)

    @rpc.handles(methods.GEMINI_DETECT)
    async def detect(_call: Call, params: gemini.DetectParams) -> gemini.Detection:
        return await automatic.detect(params.text)

    @rpc.handles(methods.GEMINI_AUTO_CONSULT)
    async def auto_consult(call: Call, params: gemini.ReplyParams) -> gemini.AutoConsultation:
        return await automatic.consult(call.caller, params, partial(wait_for_job, jobs, call))
