"""Named conversations. One continues by the CLI's own id where it can, and otherwise by replaying its transcript."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.agents.turn import Turn
from parley_daemon.jobs.attempt import Attempt
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.repository import folders_to_root
from parley_protocol import codec
from parley_protocol.agents import Usage
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

_OPENING = "This continues a conversation, in which you are the assistant. It went as follows."
_START_OVER = "Start a new conversation, or go on with the agent and in the folder that had the last turn."
_SAVE = "REPLACE INTO conversations VALUES (?, ?, ?)"


class _State(Struct):
    """Stored as JSON. The transcript is the prompts and answers of `jobs`."""

    jobs: list[int]
    agent: str
    cwd: str
    session_id: str | None
    total_usage: Usage


class CliSession(NamedTuple):
    """A conversation as a CLI keeps it, and what it has used so far."""

    id: str
    usage: Usage

    def resuming(self, turn: Turn) -> Turn:
        return replace(turn, resume=self.id)


class Conversation:
    """One conversation, for the length of one turn. With no `key` it is not stored, and lasts only for its job."""

    def __init__(self, store: JobStore, key: str | None = None, name: str = "", state: _State | None = None) -> None:
        self._store = store
        self._key = key
        self._name = name
        self._state = state

    async def take_session(self, agent: str, cwd: Path) -> CliSession | None:
        """The CLI's own session, if that agent can resume it in that folder.

        A CLI keeps a turn that fails or is cancelled, and the model might act on it later. So the session is
        forgotten here, and remembered again by `add`.
        """
        state = self._state
        if not (state and state.session_id and state.agent == agent and state.cwd == codec.repair(str(cwd))):
            return None
        self._state = replace(state, session_id=None)
        if self._key is not None:
            values = codec.encode(self._state), self._key
            update = "UPDATE conversations SET state = ? WHERE name = ?"
            await self._store.database.submit(lambda connection: connection.execute(update, values))
        return CliSession(state.session_id, state.total_usage)

    def replaying(self, turn: Turn) -> Turn:
        """The turn, with any earlier ones in front of its prompt."""
        if self._state is None or self._key is None:
            return turn
        records = [self._store.by_number(seq) for seq in self._state.jobs]
        parts = [_OPENING]
        if expired := records.count(None):
            parts.append(f"[{expired} earlier turns are no longer kept.]")
        size = 0
        for record in filter(None, records):
            question = self._store.prompt(record.seq)
            if question is None:
                message = f"The conversation {self._name!r} cannot be replayed, because `store_prompts` was off."
                raise ParleyError.failure(Code.CONFIGURATION, message, "Turn that on, and start a new conversation.")
            size += len(question) + record.length
            if size > LIMITS.prompt_bytes:
                message = f"The conversation {self._name!r} is too long to replay."
                raise ParleyError.failure(Code.TOO_LARGE, message, _START_OVER, limit="prompt_bytes")
            answer = self._store.text(record.seq, record.answer_start, record.length)
            parts += [f"[User]\n{question}", f"[Assistant]\n{answer}"]
        return replace(turn, prompt="\n\n".join((*parts, f"[User, now]\n{turn.prompt}")))

    def add(self, job: JobRecord, attempt: Attempt) -> None:
        """Makes a job that has got its answer the conversation's last turn."""
        self._state = _State(
            jobs=[*(self._state.jobs if self._state else ()), job.seq],
            agent=attempt.agent.name,
            cwd=codec.repair(str(attempt.turn.cwd)),
            session_id=attempt.reply.session_id or attempt.turn.resume,
            total_usage=attempt.session_usage,
        )
        if self._key is not None:
            row = self._key, job.seq, codec.encode(self._state)
            self._store.database.submit(lambda connection: connection.execute(_SAVE, row))


class Conversations:
    """Gives each conversation to one job at a time, in the order in which they ask."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def unnamed(self) -> Conversation:
        return Conversation(self._store)

    @contextlib.asynccontextmanager
    async def next_turn(self, job: JobRecord, *, resume: bool) -> AsyncIterator[Conversation]:
        if job.conversation is None:
            yield self.unnamed()
            return
        # A name holds within one repository. Models in two projects may well both choose "review".
        key = codec.repair(f"{folders_to_root(Path(job.cwd))[-1]}//{job.conversation}")
        async with self._locks.setdefault(key, asyncio.Lock()):
            state = await self._load(key) if resume else None
            yield Conversation(self._store, key, job.conversation, state)

    async def _load(self, key: str) -> _State | None:
        """On the writer's thread, so that it comes after the save of the turn before."""
        query = "SELECT state FROM conversations WHERE name = ?"
        row = await self._store.database.submit(lambda connection: connection.execute(query, (key,)).fetchone())
        return None if row is None else msgspec.json.decode(row[0], type=_State)
