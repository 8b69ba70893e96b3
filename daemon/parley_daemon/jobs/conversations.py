"""Named conversations. One continues by the CLI's own id where it can, and otherwise by replaying its transcript."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from parley_daemon.agents.base import Turn
from parley_daemon.agents.faults import is_lost_session
from parley_daemon.agents.reply import Reply
from parley_daemon.jobs.live import LiveJob
from parley_daemon.jobs.plan import Plan
from parley_daemon.jobs.store import JobStore
from parley_protocol import codec
from parley_protocol.agents import Usage
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

_OPENING = "This continues a conversation, in which you are the assistant. It went as follows."
_START_OVER = "Start a new conversation, or go on with the agent and in the folder that had the last turn."


class _State(Struct):
    """Stored as JSON. The transcript is the conversation's completed jobs, from `first_job` on."""

    first_job: int
    turns: int
    agent: str
    cwd: str
    session_id: str | None
    total_usage: Usage


class Conversations:
    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def in_order(self, name: str | None) -> AbstractAsyncContextManager[None]:
        return contextlib.nullcontext() if name is None else self._locks.setdefault(name, asyncio.Lock())

    async def take_turn(
        self, name: str, plan: Plan, live: LiveJob, reply: Reply, ask: Callable[[Turn], Awaitable[None]]
    ) -> None:
        before = self._load(name) if plan.resume else None
        here = plan.agent.name, codec.repair(str(plan.turn.cwd))  # a CLI's session is tied to its folder
        resumed = bool(before and before.session_id and (before.agent, before.cwd) == here)
        if before and resumed:
            try:
                await ask(replace(plan.turn, resume=before.session_id))
            except ParleyError as error:
                # The CLI gave up before any model was asked, so the replay does not run the prompt twice.
                if reply.length or not is_lost_session(error.message):
                    raise
                resumed = False
        if not resumed:
            await ask(replace(plan.turn, prompt=self._replay(name, before, plan.turn.prompt)) if before else plan.turn)

        first_job, turns = (before.first_job, before.turns + 1) if before else (live.seq, 1)
        earlier = before if resumed else None
        total = _split_usage(reply, earlier.total_usage if earlier else Usage())
        after = _State(first_job, turns, *here, reply.session_id or (earlier.session_id if earlier else None), total)
        live.on_success = lambda: self._save(name, live.seq, after)

    def _replay(self, name: str, state: _State, prompt: str) -> str:
        records = self._store.turns(name, state.first_job)
        parts, size = [_OPENING], 0
        if expired := state.turns - len(records):
            parts.append(f"[{expired} earlier turns are no longer kept.]")
        for seq, job, start in records:
            question = self._store.prompt(seq)
            if question is None:
                message = f"The conversation {name!r} cannot be replayed, because `store_prompts` was off."
                raise ParleyError.failure(Code.CONFIGURATION, message, _START_OVER)
            size += len(question) + job.length
            if size > LIMITS.prompt_bytes:
                message = f"The conversation {name!r} is too long to replay."
                raise ParleyError.failure(Code.TOO_LARGE, message, _START_OVER, limit="prompt_bytes")
            parts += [f"[User]\n{question}", f"[Assistant]\n{self._store.text(seq, start, job.length)}"]
        return "\n\n".join((*parts, f"[User, now]\n{prompt}"))

    def _load(self, name: str) -> _State | None:
        state = self._store.database.value("SELECT state FROM conversations WHERE name = ?", name)
        return None if state is None else msgspec.json.decode(state, type=_State)

    def _save(self, name: str, last_job: int, state: _State) -> None:
        self._store.database.run("REPLACE INTO conversations VALUES (?, ?, ?)", name, last_job, codec.encode(state))


def _split_usage(reply: Reply, before: Usage) -> Usage:
    """Leaves this turn's own usage in `reply`, and returns the session's total."""
    if reply.usage is None:
        return before
    turn, total = asdict(reply.usage), asdict(before)
    for name, value in turn.items():
        if value is not None:
            so_far = total[name] or 0
            turn[name] = max(value - so_far, 0) if name in reply.running_totals else value
            total[name] = so_far + turn[name]
    reply.usage = Usage(**turn)
    return Usage(**total)
