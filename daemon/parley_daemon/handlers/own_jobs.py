"""`own_jobs_only`: to such a session, a job outside its roots does not exist.

Every request passes through here, so no method can forget the rule. Lists are filtered where they are made.
"""

import contextlib
from typing import Any

from msgspec.structs import replace

from parley_common.home import Home
from parley_daemon.config.caller import Caller
from parley_daemon.jobs.conversations import Conversations
from parley_daemon.jobs.finding.filters import JobFilter
from parley_daemon.jobs.store import JobStore
from parley_daemon.server.call import Call
from parley_protocol.conversations import ConversationParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.methods import Method

_NAME_A_JOB = ("job_id", "before")
_NAME_A_PATCH = ("job", "continue_from")


class OwnJobs:
    """Keeps the requests of such sessions to their own jobs and conversations."""

    def __init__(self, store: JobStore, conversations: Conversations, home: Home) -> None:
        self._store = store
        self._conversations = conversations
        self._home = home

    def narrow(self, call: Call, method: Method[Any, Any], params: Any) -> Any:
        """Return the parameters with the full id of each job that they name. Raises if one is not the session's own."""
        caller = call.session.caller
        if not caller.own_jobs_only:
            return params
        own = JobFilter.of(caller)
        for field in (*_NAME_A_JOB, *_NAME_A_PATCH):
            if name := getattr(params, field, None):
                with_patch = field in _NAME_A_PATCH or method.capability == "delegation"
                params = replace(params, **{field: self._store.find(name, with_patch=with_patch, among=own).job_id})
        name = params.name if isinstance(params, ConversationParams) else getattr(params, "conversation", None)
        if name is not None and self._is_anothers(caller, params.cwd, name):
            message = f"The conversation {name[:200]!r} has turns from outside this session's folders."
            raise ParleyError.failure(Code.FORBIDDEN, message, "Choose another name.")
        return params

    def may_see(self, caller: Caller, job_id: str) -> bool:
        try:
            return not caller.own_jobs_only or bool(self._store.find(job_id, among=JobFilter.of(caller)))
        except ParleyError:
            return False

    def _is_anothers(self, caller: Caller, cwd: str | None, conversation: str) -> bool:
        folder = self._home.real_empty if cwd is None else caller.folder(cwd)
        with contextlib.suppress(ParleyError):  # there is none yet
            return not all(map(JobFilter.of(caller).admits, self._conversations.turns(str(folder), conversation)))
        return False
