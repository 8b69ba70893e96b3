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
from parley_daemon.repository import folders_to_root
from parley_protocol import codec
from parley_protocol.agents import Usage
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

_OPENING = "This continues a conversation, in which you are the assistant. It went as follows."
_START_OVER = "Start a new conversation, or go on with the agent and in the folder that had the last turn."


class _State(Struct):
    """Stored as JSON. The transcript is the prompts and answers of `jobs`."""

    jobs: list[int]
    agent: str
    cwd: str
    session_id: str | None
    total_usage: Usage


class Conversations:
    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def in_order(self, plan: Plan) -> AbstractAsyncContextManager[None]:
        if plan.conversation is None:
            return contextlib.nullcontext()
        return self._locks.setdefault(_full_name(plan), asyncio.Lock())

    async def take_turn(self, plan: Plan, live: LiveJob, reply: Reply, ask: Callable[[Turn], Awaitable[None]]) -> None:
        name = _full_name(plan)
        before = self._load(name) if plan.resume else None
        here = plan.agent.name, codec.repair(str(plan.turn.cwd))  # a CLI's session is tied to its folder
        resumed = bool(before and before.session_id and (before.agent, before.cwd) == here)
        if before and resumed:
            # The CLI keeps a turn that fails or is cancelled, and the model might act on it. So until this
            # one has completed, the next is a replay.
            self._store.database.run(
                "UPDATE conversations SET state = ? WHERE name = ?",
                codec.encode(replace(before, session_id=None)),
                name,
            )
            try:
                await ask(replace(plan.turn, resume=before.session_id))
            except ParleyError as error:
                # The CLI gave up before any model was asked, so the replay does not run the prompt twice.
                if reply.length or not is_lost_session(error.message):
                    raise
                resumed = False
        if not resumed:
            await ask(replace(plan.turn, prompt=self._replay(plan, before)) if before else plan.turn)

        jobs = [*(before.jobs if before else ()), live.seq]
        earlier = before if resumed else None
        total = _split_usage(reply, earlier.total_usage if earlier else Usage())
        after = _State(jobs, *here, reply.session_id or (earlier.session_id if earlier else None), total)
        live.on_success = lambda: self._save(name, live.seq, after)

    def _replay(self, plan: Plan, state: _State) -> str:
        name, records = plan.conversation, list(map(self._store.by_number, state.jobs))
        parts, size = [_OPENING], 0
        if expired := records.count(None):
            parts.append(f"[{expired} earlier turns are no longer kept.]")
        for seq, job, start in filter(None, records):
            question = self._store.prompt(seq)
            if question is None:
                message = f"The conversation {name!r} cannot be replayed, because `store_prompts` was off."
                raise ParleyError.failure(Code.CONFIGURATION, message, "Turn that on, and start a new conversation.")
            size += len(question) + job.length
            if size > LIMITS.prompt_bytes:
                message = f"The conversation {name!r} is too long to replay."
                raise ParleyError.failure(Code.TOO_LARGE, message, _START_OVER, limit="prompt_bytes")
            parts += [f"[User]\n{question}", f"[Assistant]\n{self._store.text(seq, start, job.length)}"]
        return "\n\n".join((*parts, f"[User, now]\n{plan.turn.prompt}"))

    def _load(self, name: str) -> _State | None:
        state = self._store.database.value("SELECT state FROM conversations WHERE name = ?", name)
        return None if state is None else msgspec.json.decode(state, type=_State)

    def _save(self, name: str, last_job: int, state: _State) -> None:
        self._store.database.run("REPLACE INTO conversations VALUES (?, ?, ?)", name, last_job, codec.encode(state))


def _full_name(plan: Plan) -> str:
    """A name holds within one repository. Models in two projects may well both choose "review"."""
    return codec.repair(f"{folders_to_root(plan.turn.cwd)[-1]}//{plan.conversation}")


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
