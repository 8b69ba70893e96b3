"""The `verification` capability."""

from parley_daemon.features.verification.service import VerificationService
from parley_daemon.handlers.jobs import wait_for_job, wait_until_begun
from parley_daemon.jobs.service import JobService
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.jobs import JobParams
from parley_protocol.verification import Verification, VerifyParams


def register(rpc: Dispatcher, jobs: JobService, verifications: VerificationService) -> None:
    @rpc.handles(methods.VERIFICATION_START)
    async def start(call: Call, params: VerifyParams) -> Verification:
        job, has_begun = await verifications.start(jobs.context_for(call.caller), params)
        if params.detach:
            await wait_until_begun(call, job, has_begun)
        else:
            await wait_for_job(jobs, call, job)
        if job.error:
            await job.ended()
            jobs.raise_if_failed(job)
        return verifications.get(job.id)

    @rpc.handles(methods.VERIFICATION_GET)
    async def get(_call: Call, params: JobParams) -> Verification:
        return verifications.get(params.job_id)
