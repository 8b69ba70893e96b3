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
from parley_daemon.jobs.finding.filters import EVERY_JOB, JobFilter
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.running.attempt import Attempt
from parley_daemon.jobs.running.steering import with_remarks
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.repository import folders_to_root
from parley_protocol import codec
from parley_protocol.agents import Usage
from parley_protocol.conversations import ConversationInfo
from parley_protocol.errors import Code, ParleyError, did_you_mean
from parley_protocol.limits import LIMITS

_OPENING = "This continues a conversation, in which you are the assistant. It went as follows."
_START_OVER = "Start a new conversation, or go on with the agent and in the folder that had the last turn."
_UNANSWERED = "[This turn ended before its answer was complete.]"
_MOST_LISTED = 200
_LOAD = "SELECT state FROM conversations WHERE name = ?"
_SAVE = "REPLACE INTO conversations VALUES (?, ?, ?)"


class _State(Struct):
    """A conversation as it is stored, in JSON. The transcript is the prompts and answers of `jobs`."""

    jobs: list[int]
    agent: str
    cwd: str
    session_id: str | None
    total_usage: Usage
    label: str = ""
    """What the agent was asked for by, which may name a model too."""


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
        self._label = ""
        self._jobs = list(state.jobs) if state else []
        self._steered: Attempt | None = None

    def begin(self, job: JobRecord) -> None:
        """Stores the turn as it starts, so that "carry on" has its task even after a crash.

        A CLI keeps a turn that is cancelled, and the model might act on it later. So the CLI's session is left out
        here, and stored again by `add`.
        """
        self._jobs.append(job.seq)
        self._label = job.label
        self._save(_State(self._jobs, job.agent, "", None, Usage(), job.label))

    def earlier_turns(self) -> list[JobRecord]:
        """Return the earlier turns that a replay includes."""
        records = map(self._store.by_number, self._state.jobs if self._state and self._key else ())
        return [each for each in records if each and each.error_type not in ("cancelled", "too_large")]

    def take_session(self, agent: str, cwd: Path) -> CliSession | None:
        """Return the CLI's own session, if that agent can resume it in that folder. It is given out once."""
        steered, self._steered = self._steered, None
        if steered and steered.agent.name == agent and (session_id := steered.reply.session_id or steered.turn.resume):
            return CliSession(session_id, steered.session_usage)
        state = self._state
        if not (state and state.session_id and state.agent == agent and state.cwd == codec.repair(str(cwd))):
            return None
        self._state = replace(state, session_id=None)
        return CliSession(state.session_id, state.total_usage)

    def go_on_from(self, steered: Attempt) -> None:
        """Have the next attempt continue the CLI's session of one that a remark has interrupted."""
        self._steered = steered

    def replaying(self, turn: Turn) -> Turn:
        """Return the turn, with any earlier ones in front of its prompt."""
        if self._state is None or self._key is None:
            return turn
        records = [self._store.by_number(seq) for seq in self._state.jobs]
        parts = [_OPENING]
        if expired := records.count(None):
            parts.append(f"[{expired} earlier turns are no longer kept.]")
        size = 0
        for record in filter(None, records):
            question = self._store.prompt(record.seq)
            if record.error and (question is None or record.error_type in ("cancelled", "too_large")):
                continue
            if question is None:
                message = f"The conversation {self._name!r} cannot be replayed, because `store_prompts` was off."
                raise ParleyError.failure(Code.CONFIGURATION, message, "Turn that on, and start a new conversation.")
            question = with_remarks(question, record.remarks)
            size += len(question) + record.length
            if size > LIMITS.prompt_bytes:
                message = f"The conversation {self._name!r} is too long to replay."
                raise ParleyError.failure(Code.TOO_LARGE, message, _START_OVER, limit="prompt_bytes")
            answer = self._store.text(record.seq, record.answer_start, record.length)
            parts += [f"[User]\n{question}", f"[Assistant]\n{answer}", *([_UNANSWERED] if record.error else [])]
        if len(parts) == 1:
            return turn
        return replace(turn, prompt="\n\n".join((*parts, f"[User, now]\n{turn.prompt}")))

    def add(self, attempt: Attempt) -> None:
        """Notes the attempt that has answered the turn."""
        self._state = _State(
            jobs=self._jobs,
            agent=attempt.agent.name,
            cwd=codec.repair(str(attempt.turn.cwd)),
            session_id=attempt.reply.session_id or attempt.turn.resume,
            total_usage=attempt.session_usage,
            label=self._label if self._label.startswith(f"{attempt.agent.name}:") else attempt.agent.label,
        )
        self._save(self._state)

    def _save(self, state: _State) -> None:
        if self._key is not None:
            row = self._key, state.jobs[-1], codec.encode(state)
            self._store.database.submit(lambda connection: connection.execute(_SAVE, row))


class Conversations:
    """Gives each conversation to one job at a time, in the order in which they ask."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def unnamed(self) -> Conversation:
        return Conversation(self._store)

    @contextlib.asynccontextmanager
    async def next_turn(self, job: ActiveJob, *, resume: bool) -> AsyncIterator[Conversation]:
        """Wait until the job's conversation is free, and hold it for the block. Without `resume` it starts over."""
        record = job.record
        if record.conversation is None:
            yield self.unnamed()
            return
        key = key_of(record.cwd, record.conversation)
        async with self._locks.setdefault(key, asyncio.Lock()):
            state = await self._load(key)
            if state and record.seq in state.jobs:  # the job was resumed, and takes its turn again
                others = [seq for seq in state.jobs if seq != record.seq]
                state = replace(state, jobs=others, session_id=None) if others else None
            elif not resume:
                state = None
            elif state is None and record.parent is None:
                names = [each.name for each in self.latest(record.cwd)]
                hint = did_you_mean(record.conversation, names)
                job.warn(f"This starts a new conversation, {record.conversation!r}.{hint}")
            conversation = Conversation(self._store, key, record.conversation, state)
            conversation.begin(record)
            yield conversation

    def agent_of(self, cwd: str, name: str) -> str | None:
        """Return the agent that had the conversation's last turn."""
        state = self._stored(key_of(cwd, name))
        return (state.label or state.agent or None) if state else None

    def latest(self, cwd: str | None, wanted: JobFilter = EVERY_JOB) -> list[ConversationInfo]:
        """Return the newest conversations of the repository that has `cwd`, or of all."""
        prefix = "" if cwd is None else key_of(cwd, "")
        query = "SELECT name, last_job, state FROM conversations WHERE instr(name, ?) = 1 ORDER BY 2 DESC LIMIT ?"
        found = []
        for key, last_job, data in self._store.database.read(query, prefix, _MOST_LISTED):
            state = msgspec.json.decode(data, type=_State)
            if (last := self._store.by_number(last_job)) and wanted.admits(last):
                folder, _, name = key[1:].partition("//")
                first = self._store.by_number(next(iter(state.jobs), last_job)) or last
                agent = state.label or last.agent
                found.append(
                    ConversationInfo(name, f"/{folder}", agent, len(state.jobs), last.created_at, first.summary)
                )
        return found

    def turns(self, cwd: str, name: str) -> list[JobRecord]:
        if (state := self._stored(key_of(cwd, name))) is None:
            hint = did_you_mean(name, [each.name for each in self.latest(cwd)])
            error = ParleyError.invalid_params(f"there is no conversation {name[:200]!r} here.{hint}")
            error.data |= {
                "error_type": "not_found",
                "suggestion": "`parley conversations --all` lists those of every folder.",
            }
            raise error
        return list(filter(None, map(self._store.by_number, state.jobs)))

    async def leave_out(self, record: JobRecord) -> None:
        """Take a job out of its conversation, which would otherwise be deleted along with its last turn."""
        key = key_of(record.cwd, record.conversation or "")
        state = await self._load(key)
        if state and record.seq in state.jobs:
            kept = [each for seq in state.jobs if seq != record.seq and (each := self._store.by_number(seq))]
            if kept:
                last = kept[-1]
                jobs = [each.seq for each in kept]
                state = replace(state, jobs=jobs, agent=last.agent, label=last.label, session_id=None)
                row = key, last.seq, codec.encode(state)
                await self._store.database.write(lambda connection: connection.execute(_SAVE, row))

    def _stored(self, key: str) -> _State | None:
        data = self._store.database.value(_LOAD, key)
        return None if data is None else msgspec.json.decode(data, type=_State)

    async def _load(self, key: str) -> _State | None:
        """Read a conversation's state on the writer's thread, so that the save of the turn before comes first."""
        row = await self._store.database.submit(lambda connection: connection.execute(_LOAD, (key,)).fetchone())
        return None if row is None else msgspec.json.decode(row[0], type=_State)


def key_of(cwd: str, name: str) -> str:
    """Return a conversation's key. It includes the repository, since two projects may both have a "review"."""
    return codec.repair(f"{folders_to_root(Path(cwd))[-1]}//{name}")
