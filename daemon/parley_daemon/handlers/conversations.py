"""The `conversations` capability."""

from parley_common.home import Home
from parley_daemon.jobs.conversations import Conversations
from parley_daemon.jobs.deletion import Deleter
from parley_daemon.jobs.finding.filters import JobFilter
from parley_daemon.jobs.record import JobRecord
from parley_daemon.server.call import Call
from parley_daemon.server.dispatch import Dispatcher
from parley_protocol import methods
from parley_protocol.conversations import (
    ConversationList,
    ConversationListParams,
    ConversationParams,
    Exchange,
    Transcript,
)
from parley_protocol.jobs import Deleted


def register(rpc: Dispatcher, conversations: Conversations, deleter: Deleter, home: Home) -> None:
    @rpc.handles(methods.CONVERSATIONS_LIST)
    async def list_conversations(call: Call, params: ConversationListParams) -> ConversationList:
        cwd = params.cwd and str(call.caller.folder(params.cwd))
        return ConversationList(conversations.latest(cwd, JobFilter.of(call.caller)))

    @rpc.handles(methods.CONVERSATIONS_GET)
    async def get(call: Call, params: ConversationParams) -> Transcript:
        return Transcript(params.name, [Exchange(each.job_id, each.agent, each.status) for each in turns(call, params)])

    @rpc.handles(methods.CONVERSATIONS_REMOVE)
    async def remove(call: Call, params: ConversationParams) -> Deleted:
        return await deleter.delete(call.caller, [each.job_id for each in turns(call, params)])

    def turns(call: Call, params: ConversationParams) -> list[JobRecord]:
        cwd = home.real_empty if params.cwd is None else call.caller.folder(params.cwd)
        return conversations.turns(str(cwd), params.name)
