"""The `delegation` capability."""

from parley_daemon.features.delegation.applying import Applier
from parley_daemon.features.delegation.diffs import Diffs
from parley_daemon.features.delegation.recheck import RecheckService
from parley_daemon.features.delegation.service import DelegationService
from parley_daemon.features.projects.service import ProjectService
from parley_daemon.handlers.starting import Starter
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
    starter: Starter,
    delegations: DelegationService,
    diffs: Diffs,
    applier: Applier,
    projects: ProjectService,
    rechecks: RecheckService,
) -> None:
    jobs = starter.jobs

    @rpc.handles(methods.DELEGATION_START)
    async def start(call: Call, params: DelegateParams) -> Delegation:
        """Run a delegation. Where its agents failed it still has a result, which says how."""
        job = await starter.start_in_context(call, params, delegations.start)
        await (starter.wait_until_begun if params.detach else starter.wait_for_end)(call, job)
        if job.error and not (params.detach and job.has_begun):
            await job.ended()
            if job.error.code != Code.EXECUTION or not delegations.get(job.id).candidates:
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
        job = await starter.start_in_context(call, params, rechecks.start)
        await starter.wait_for_end(call, job)
        jobs.raise_if_failed(job)
        return delegations.get(job.id)

    @rpc.handles(methods.DELEGATION_INIT)
    async def init(call: Call, params: InitParams) -> ProjectInit:
        """Try a project's check. Where that did not pass there is still a result, which says why."""
        job = await starter.start_in_context(call, params, projects.start)
        await starter.wait_for_end(call, job)
        result = projects.get(job.id)
        if not result.message:
            jobs.raise_if_failed(job)
        return result
