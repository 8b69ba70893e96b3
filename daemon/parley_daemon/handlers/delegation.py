"""The `delegation` capability."""

from parley_daemon.features.delegation.applying import Applier
from parley_daemon.features.delegation.diffs import Diffs
from parley_daemon.features.delegation.recheck import RecheckService
from parley_daemon.features.delegation.service import DelegationService
from parley_daemon.features.projects.service import ProjectService
from parley_daemon.handlers.jobs import wait_for_job, wait_until_begun
from parley_daemon.jobs.service import JobService
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.delegation import (
    Applied,
    ApplyParams,
    Branch,
    BranchParams,
    DelegateParams,
    Delegation,
    DiffParams,
    InitParams,
    PatchPage,
    ProjectInit,
    RecheckParams,
)
from parley_protocol.errors import Code
from parley_protocol.jobs import JobParams


def register(
    rpc: Dispatcher,
    jobs: JobService,
    delegations: DelegationService,
    diffs: Diffs,
    applier: Applier,
    projects: ProjectService,
    rechecks: RecheckService,
) -> None:
    @rpc.handles(methods.DELEGATION_START)
    async def start(call: Call, params: DelegateParams) -> Delegation:
        """Run a delegation. Where its agents failed it still has a result, which says how."""
        job, has_begun = await delegations.start(jobs.context_for(call.caller), params)
        if params.detach:
            await wait_until_begun(call, job, has_begun)
        else:
            await wait_for_job(jobs, call, job)
        if job.error and (job.error.code != Code.EXECUTION or not has_begun.is_set()):
            await job.ended()
            jobs.raise_if_failed(job)
        return delegations.get(job.id)

    @rpc.handles(methods.DELEGATION_GET)
    async def get(_call: Call, params: JobParams) -> Delegation:
        return delegations.get(params.job_id)

    @rpc.handles(methods.DELEGATION_DIFF)
    async def diff(_call: Call, params: DiffParams) -> PatchPage:
        return await diffs.page(params)

    @rpc.handles(methods.DELEGATION_APPLY)
    async def apply(call: Call, params: ApplyParams) -> Applied:
        return await applier.apply(call.caller, params)

    @rpc.handles(methods.DELEGATION_BRANCH)
    async def branch(call: Call, params: BranchParams) -> Branch:
        return await applier.branch(call.caller, params)

    @rpc.handles(methods.DELEGATION_UNDO)
    async def undo(call: Call, params: JobParams) -> Applied:
        return await applier.undo(call.caller, params.job_id)

    @rpc.handles(methods.DELEGATION_CHECK)
    async def check(call: Call, params: RecheckParams) -> Delegation:
        job = await rechecks.start(jobs.context_for(call.caller), params)
        await wait_for_job(jobs, call, job)
        jobs.raise_if_failed(job)
        return delegations.get(params.job_id)

    @rpc.handles(methods.DELEGATION_INIT)
    async def init(call: Call, params: InitParams) -> ProjectInit:
        """Try a project's check. Where that did not pass there is still a result, which says why."""
        job, result = await projects.start(jobs.context_for(call.caller), params)
        await wait_for_job(jobs, call, job)
        if not result.message:
            jobs.raise_if_failed(job)
        return result
