"""What a job has not had committed yet, and the transaction that commits it."""

import sqlite3
import time

from parley_daemon.config.caller import RequestKey
from parley_daemon.jobs import changes
from parley_daemon.jobs.changes import Change
from parley_daemon.jobs.record import JobRecord
from parley_protocol import codec
from parley_protocol.jobs import Event, Job

_SAVE_JOB = """
    INSERT INTO jobs (seq, id, cwd, owner, parent, ended, answer_start, job) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (seq) DO UPDATE SET ended = excluded.ended, answer_start = excluded.answer_start, job = excluded.job
"""
_INDEXED_CHARACTERS = 256 * 1024
_INDEX = """
    REPLACE INTO search (rowid, prompt, answer) VALUES (
        :job,
        (SELECT substr(text, 1, :most) FROM prompts WHERE job = :job),
        (SELECT group_concat(text, '') FROM (SELECT text FROM chunks WHERE job = :job AND start < :most ORDER BY start))
    )
"""


class JobDraft:
    """A job's record, and what else of it has not been committed yet. It lives until the job's end is committed."""

    def __init__(self, record: JobRecord, prompt: str | None) -> None:
        self.record = record
        self.prompt = prompt
        self.key: RequestKey | None = None
        self.request: bytes | None = None
        self.first_result: bytes | None = None
        """For a job made of jobs, its result before any work."""
        self.chunks: dict[int, str] = {}
        """By where each begins in the job's text."""
        self.events: dict[int, Event] = {}
        self.steps: dict[str, bytes] = {}
        """The results of the steps that have ended, by name."""
        self.changes: dict[int, Change] = {}
        """By their numbers. The job's end is not among them, since a failed save can still alter it."""
        self.change_count = 0
        self.discards_text = False
        """Whether the next save deletes the text that is stored, because the job writes it anew."""
        self.is_in_database = False

    def add_change(self, job: Job, event: Event | None = None) -> None:
        self.change_count += 1
        self.changes[self.change_count] = Change(job, event)


class Snapshot:
    """A draft as it is at one moment. The writer's thread commits this, while the draft goes on changing."""

    def __init__(self, draft: JobDraft) -> None:
        record = draft.record
        self.has_ended = record.ended
        self._seq = record.seq
        folders = codec.repair(record.cwd), record.owner and codec.repair(record.owner)
        ended = time.time() if record.ended else None
        self._row = record.seq, record.job_id, *folders, record.parent, ended, record.answer_start, codec.encode(record)
        self._labels = {} if draft.is_in_database else record.labels
        self._prompt = draft.prompt
        self._key = draft.key
        self._request = draft.request
        self._first_result = draft.first_result
        self._chunks = dict(draft.chunks)
        self._events = dict(draft.events)
        self._steps = dict(draft.steps)
        self._change_count = draft.change_count
        end = {draft.change_count + 1: Change(record.describe())} if record.ended else {}
        self._changes = changes.rows_of(record.seq, draft.changes | end)
        self._discards_text = draft.discards_text
        self._discards_request = record.has_request and record.ended and not record.resumable

    def write(self, connection: sqlite3.Connection) -> int:
        """Store it, and return the newest cursor. What an earlier snapshot has stored already is not stored twice."""
        seq = self._seq
        connection.execute(_SAVE_JOB, self._row)
        for label in self._labels.items():
            connection.execute("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", (seq, *label))
        if self._key:
            connection.execute("REPLACE INTO request_keys VALUES (?, ?, ?)", (*self._key, seq))
        for table, value in (("prompts", self._prompt), ("requests", self._request), ("panels", self._first_result)):
            if value is not None:
                connection.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", (seq, value))
        for name, result in self._steps.items():
            connection.execute("REPLACE INTO steps VALUES (?, ?, ?)", (seq, name, result))
        if self._discards_request:
            connection.execute("DELETE FROM requests WHERE job = ?", (seq,))
            connection.execute("DELETE FROM steps WHERE job = ?", (seq,))
        if self._discards_text:
            connection.execute("DELETE FROM chunks WHERE job = ?", (seq,))
        for start, text in self._chunks.items():
            connection.execute("INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)", (seq, start, text))
        for event in self._events.values():
            connection.execute("REPLACE INTO events VALUES (?, ?, ?)", (seq, event.seq, codec.encode(event)))
        if self.has_ended:
            connection.execute(_INDEX, {"job": seq, "most": _INDEXED_CHARACTERS})
        return changes.append(connection, self._changes) if self._changes else 0

    def take_out_of(self, draft: JobDraft) -> None:
        """Drop from the draft what has now been committed."""
        draft.is_in_database = True
        draft.prompt = draft.key = draft.request = draft.first_result = None
        draft.discards_text = False
        draft.steps = {name: result for name, result in draft.steps.items() if name not in self._steps}
        draft.chunks = {start: text for start, text in draft.chunks.items() if start not in self._chunks}
        draft.events = {seq: event for seq, event in draft.events.items() if event is not self._events.get(seq)}
        draft.changes = {number: change for number, change in draft.changes.items() if number > self._change_count}
