"""The `agents` capability."""

from functools import partial

from parley_daemon.agents.editor import AgentEditor
from parley_daemon.agents.health import HealthCheck
from parley_daemon.agents.listing import AgentListing
from parley_daemon.handlers.starting import Starter
from parley_daemon.jobs.ledger import Ledger
from parley_daemon.jobs.running.keep_warm import KeepWarm
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.agents import (
    AddAgentParams,
    AgentChange,
    AgentList,
    Answer,
    CheckParams,
    HealthReport,
    KeptWarm,
    ListParams,
    RemoveAgentParams,
    RunParams,
    WarmParams,
)
from parley_protocol.usage import UsageParams, UsageSummary


def register(
    rpc: Dispatcher,
    starter: Starter,
    listing: AgentListing,
    editor: AgentEditor,
    health: HealthCheck,
    ledger: Ledger,
    keep_warm: KeepWarm,
) -> None:
    @rpc.handles(methods.AGENTS_LIST)
    async def list_agents(call: Call, params: ListParams) -> AgentList:
        return await listing.list(call.caller, params)

    @rpc.handles(methods.AGENTS_RUN)
    async def run(call: Call, params: RunParams) -> Answer:
        job = await starter.start_question(call, params)
        await starter.wait_for_end(call, job)
        return starter.jobs.answer(job)

    @rpc.handles(methods.AGENTS_ADD)
    async def add(call: Call, params: AddAgentParams) -> AgentChange:
        return editor.add(call.caller, params)

    @rpc.handles(methods.AGENTS_REMOVE)
    async def remove(call: Call, params: RemoveAgentParams) -> AgentChange:
        return editor.remove(call.caller, params)

    @rpc.handles(methods.AGENTS_CHECK)
    async def check(call: Call, params: CheckParams) -> HealthReport:
        return await health.report(call.caller, live=params.live)

    @rpc.handles(methods.AGENTS_USAGE)
    async def usage(call: Call, params: UsageParams) -> UsageSummary:
        return await ledger.summary(call.caller, params.days)

    @rpc.handles(methods.AGENTS_KEEP_WARM)
    async def warm(call: Call, params: WarmParams) -> KeptWarm:
        call.session.on_end["keep_warm"] = partial(keep_warm.remove, call.caller)
        return KeptWarm(keep_warm.add(call.caller, params.cwd))
