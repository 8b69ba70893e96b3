"""Jobs in the database: their records, prompts, text, events and changes, and what resuming them needs.

Text is kept in chunks, so no answer need fit in memory. What a job has not had committed yet waits in its
`JobDraft`, and every read here includes that, so a locked or a full disk hides nothing from clients.
"""

import asyncio
import contextlib
import itertools
import re
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from parley_daemon.config.caller import RequestKey
from parley_daemon.jobs.changes import Change, ChangeLog
from parley_daemon.jobs.draft import JobDraft, Snapshot
from parley_daemon.jobs.finding.filters import EVERY_JOB, JobFilter
from parley_daemon.jobs.finding.short_names import by_short_name
from parley_daemon.jobs.record import JobRecord
from parley_daemon.storage.database import Database
from parley_daemon.system.disk.files import replace_file
from parley_daemon.system.log import log
from parley_protocol import codec
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Event

_NEWEST = 2**62
_decode_record = msgspec.json.Decoder(JobRecord).decode
_decode_event = msgspec.json.Decoder(Event).decode


class _UnsavedEnd(msgspec.Struct):
    record: JobRecord
    chunks: dict[int, str]
    events: dict[int, Event]
    steps: dict[str, bytes] = {}
    changes: dict[int, Change] = {}
    change_count: int | None = None


class JobStore:
    """Saves jobs without waiting, and reads them as they are now."""

    def __init__(self, database: Database, unsaved: Path) -> None:
        """`unsaved` is the folder for the jobs that end while the database is locked."""
        self.database = database
        self.changes = ChangeLog(database)
        self._unsaved = unsaved
        self._drafts: dict[int, JobDraft] = {}
        self._drafts_by_id: dict[str, JobDraft] = {}
        self._failed: set[JobDraft] = set()
        last_seq = database.value("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'") or 0
        self._numbers = itertools.count(last_seq + 1)

    def open(self, record: JobRecord, prompt: str | None = None) -> JobDraft:
        """Return a draft for a job's changes. A new record gets its number here, and is stored by the first `save`."""
        draft = JobDraft(record, prompt and codec.repair(prompt))
        draft.is_in_database = bool(record.seq)
        draft.change_count = self.changes.last_number(record.seq) if record.seq else 0
        record.seq = record.seq or next(self._numbers)
        self._drafts[record.seq] = self._drafts_by_id[record.job_id] = draft
        return draft

    def save(self, draft: JobDraft) -> asyncio.Future[int]:
        """Commits the draft as it is now, all or nothing. If that fails, it is all still there for the next save."""
        snapshot = Snapshot(draft)

        def on_done(write: asyncio.Future[int]) -> None:
            if write.cancelled() or write.exception():
                if snapshot.has_ended:
                    self._on_end_not_saved(draft)
                return
            self.changes.note_commit(write.result(), has_waited=draft.is_in_database and not snapshot.has_ended)
            snapshot.take_out_of(draft)
            if snapshot.has_ended:
                self._close(draft)

        write = self.database.submit(snapshot.write)
        write.add_done_callback(on_done)
        return write

    async def save_end(self, draft: JobDraft) -> None:
        """Returns once the end of a job would survive a crash: it is committed, or else in a file of its own."""
        write = self.save(draft)
        await self.database.wait_unless_locked(write)
        if write.done() or not draft.is_in_database:
            return
        path = self._unsaved / f"{draft.record.job_id}.json"
        data = codec.encode(msgspec.convert(draft, _UnsavedEnd, from_attributes=True))

        def set_aside() -> None:
            self._unsaved.mkdir(mode=0o700, exist_ok=True)
            replace_file(path, data, mode=0o600)

        def on_done(_write: object) -> None:
            if not write.cancelled() and not write.exception():
                path.unlink(missing_ok=True)

        with contextlib.suppress(OSError):
            await asyncio.to_thread(set_aside)
        write.add_done_callback(on_done)

    async def recover_unsaved_ends(self) -> None:
        """Commits what `save_end` had to set aside before the last daemon stopped."""
        for path in sorted(self._unsaved.glob("job_*.json")):
            with contextlib.suppress(OSError, msgspec.MsgspecError, ParleyError):
                end = msgspec.json.decode(path.read_bytes(), type=_UnsavedEnd)
                if self.find(end.record.job_id).seq == end.record.seq:
                    draft = self.open(end.record)
                    draft.chunks = end.chunks
                    draft.events = end.events
                    draft.steps = end.steps
                    draft.changes = end.changes
                    draft.change_count = end.change_count or draft.change_count
                    await self.save_end(draft)
            if path.stem not in self._drafts_by_id:
                path.unlink(missing_ok=True)

    def retry_failed_saves(self) -> None:
        """Try again to store the jobs that ended on a full disk. Until that works, clients get them from memory."""
        while self._failed:
            self.save(self._failed.pop())

    def has_draft(self, record: JobRecord) -> bool:
        """Return whether the job still runs, or has an end that is not committed yet."""
        return record.seq in self._drafts

    def find(self, job_id: str, *, with_patch: bool = False, among: JobFilter = EVERY_JOB) -> JobRecord:
        """Return the job with that id or short name, or raise. `short_names.py` explains `with_patch`."""
        if (draft := self._drafts_by_id.get(job_id)) and (among is EVERY_JOB or among.admits(draft.record)):
            return draft.record
        name = codec.repair(job_id)
        select = partial(self._select_among, among)
        found = select("id = ?", name) or by_short_name(select, name, with_patch=with_patch)
        if len(found) > 1:
            raise ParleyError.invalid_params(f"more than one job begins with {job_id!r}. Give more of its id.")
        if found:
            return found[0]
        error = ParleyError.invalid_params(f"there is no job {job_id.partition('@/')[0][:100]!r}. It may have expired.")
        error.data |= {"error_type": "not_found", "suggestion": "`parley jobs` lists those that are kept."}
        raise error

    def find_by_key(self, text: str) -> tuple[RequestKey, JobRecord] | None:
        """Return the request that has used an idempotency key, and its job."""
        for draft in self._drafts.values():
            if draft.key and draft.key.text == text:
                return draft.key, draft.record
        for digest, seq in self.database.read("SELECT digest, job FROM request_keys WHERE key = ?", text):
            if record := self.by_number(seq):
                return RequestKey(text, digest), record
        return None

    def newest(self, limit: int, wanted: JobFilter, before: str | None) -> list[JobRecord]:
        below = _NEWEST if before is None else self.find(before).seq
        return self._select_among(wanted, "seq < ? ORDER BY seq DESC LIMIT ?", below, limit)

    def search(self, words: str, limit: int, wanted: JobFilter, before: str | None) -> list[JobRecord]:
        """Return the newest of the ended jobs in which each of the words begins a word."""
        terms = " ".join(f'"{word}"*' for word in re.findall(r"[^\W_]+", codec.repair(words[:1000]))[:20])
        if not terms:
            raise ParleyError.invalid_params("the search has no letter or digit.")
        condition, values = wanted.as_sql()
        query = f"""
            SELECT seq, answer_start, job FROM search CROSS JOIN jobs ON seq = search.rowid
            WHERE search MATCH ? AND search.rowid < ? AND {condition} ORDER BY search.rowid DESC LIMIT ?
        """
        below = _NEWEST if before is None else self.find(before).seq
        rows = self.database.read(query, terms, below, *values, limit)
        return [record for row in rows if (record := self._record_of(*row))]

    def members(self, record: JobRecord) -> list[JobRecord]:
        """Return the jobs that this one started, oldest first."""
        return self._select("parent = ? ORDER BY seq", record.job_id)

    def unended(self) -> list[JobRecord]:
        return [record for record in self._select("ended IS NULL") if not record.ended]

    def by_number(self, seq: int) -> JobRecord | None:
        return next(iter(self._select("seq = ?", seq)), None)

    def prompt(self, seq: int) -> str | None:
        text: str | None = self.database.value("SELECT text FROM prompts WHERE job = ?", seq)
        return text

    def request(self, seq: int) -> bytes | None:
        request: bytes | None = self.database.value("SELECT request FROM requests WHERE job = ?", seq)
        return request

    def step_results(self, seq: int) -> dict[str, bytes]:
        return dict(self.database.read("SELECT name, result FROM steps WHERE job = ?", seq))

    def last_event(self, seq: int) -> int:
        """Return the number of the last event that has been committed, or 0."""
        return self.database.value("SELECT max(seq) FROM events WHERE job = ?", seq) or 0

    def text(self, seq: int, start: int, count: int) -> str:
        """Up to `count` characters of all that was said in the job."""
        end = start + count
        stored = self.database.read(
            "SELECT start, text FROM chunks WHERE job = ? AND start < ?"
            " AND start >= (SELECT max(start) FROM chunks WHERE job = ? AND start <= ?) ORDER BY start",
            *(seq, end, seq, start),
        )
        chunks = dict(stored) | (self._drafts[seq].chunks if seq in self._drafts else {})
        return "".join(text[max(start - at, 0) : end - at] for at, text in chunks.items() if at < end)

    def text_length(self, seq: int) -> int:
        """Return the length of the job's text, as far as it has been committed."""
        rows = self.database.read("SELECT start, text FROM chunks WHERE job = ? ORDER BY start DESC LIMIT 1", seq)
        return sum(at + len(text) for at, text in rows)

    def events(self, seq: int, after: int, limit: int) -> list[Event]:
        query = "SELECT seq, event FROM events WHERE job = ? AND seq > ? ORDER BY seq LIMIT ?"
        events = {number: _decode_event(event) for number, event in self.database.read(query, seq, after, limit)}
        events |= self._drafts[seq].events if seq in self._drafts else {}
        return [events[number] for number in sorted(events) if number > after][:limit]

    def _on_end_not_saved(self, draft: JobDraft) -> None:
        if draft.is_in_database:
            self._failed.add(draft)
        else:  # its client was refused
            self._close(draft)

    def _close(self, draft: JobDraft) -> None:
        self._drafts.pop(draft.record.seq, None)
        self._drafts_by_id.pop(draft.record.job_id, None)
        self._failed.discard(draft)

    def _select_among(self, wanted: JobFilter, condition: str, *values: object) -> list[JobRecord]:
        narrowing, first_values = wanted.as_sql()
        return self._select(f"{narrowing} AND {condition}", *first_values, *values)

    def _select(self, condition: str, *values: object) -> list[JobRecord]:
        rows = self.database.read(f"SELECT seq, answer_start, job FROM jobs WHERE {condition}", *values)
        return [record for row in rows if (record := self._record_of(*row))]

    def _record_of(self, seq: int, answer_start: int, data: Any) -> JobRecord | None:
        if seq in self._drafts:
            return self._drafts[seq].record
        try:
            record = _decode_record(data)
        except (msgspec.MsgspecError, TypeError, UnicodeError):
            log.warning("the job in row %d cannot be read, and is passed over", seq)
            return None
        record.seq = seq
        record.answer_start = answer_start
        return record
