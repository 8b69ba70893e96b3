"""The `verification` capability."""

from parley_daemon.features.verification.service import VerificationService
from parley_daemon.handlers.starting import Starter
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.jobs import JobParams
from parley_protocol.verification import Verification, VerifyParams


def register(rpc: Dispatcher, starter: Starter, verifications: VerificationService) -> None:
    @rpc.handles(methods.VERIFICATION_START)
    async def start(call: Call, params: VerifyParams) -> Verification:
        job = await starter.start_in_context(call, params, verifications.start)
        await (starter.wait_until_begun if params.detach else starter.wait_for_end)(call, job)
        if job.error and not (params.detach and job.has_begun):
            await job.ended()
            starter.jobs.raise_if_failed(job)
        return verifications.get(job.id)

    @rpc.handles(methods.VERIFICATION_GET)
    async def get(_call: Call, params: JobParams) -> Verification:
        return verifications.get(params.job_id)
