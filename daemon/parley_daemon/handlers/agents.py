"""The `agents` capability."""

from parley_daemon.agent_editor import AgentEditor
from parley_daemon.checkup import Checkup
from parley_daemon.handlers.jobs import attend
from parley_daemon.jobs.board import Board
from parley_daemon.roster import Roster
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.agents import AgentList, Answer, CheckParams, HealthReport, ListParams, RunParams
from parley_protocol.config import AddAgentParams, AgentChange, RemoveAgentParams


def register(rpc: Dispatcher, board: Board, roster: Roster, editor: AgentEditor, checkup: Checkup) -> None:
    @rpc.handles(methods.AGENTS_LIST)
    async def list_agents(call: Call, params: ListParams) -> AgentList:
        return await roster.list(call.caller, params)

    @rpc.handles(methods.AGENTS_RUN)
    async def run(call: Call, params: RunParams) -> Answer:
        live = board.submit(roster.plan(call.caller, params))
        await attend(board, call, live)
        return board.answer(live)

    @rpc.handles(methods.AGENTS_ADD)
    async def add(call: Call, params: AddAgentParams) -> AgentChange:
        return editor.add(call.caller, params)

    @rpc.handles(methods.AGENTS_REMOVE)
    async def remove(call: Call, params: RemoveAgentParams) -> AgentChange:
        return editor.remove(call.caller, params)

    @rpc.handles(methods.AGENTS_CHECK)
    async def check(call: Call, params: CheckParams) -> HealthReport:
        return await checkup.report(call.caller, live=params.live)
