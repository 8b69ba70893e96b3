"""The log of every job's changes, which subscribers follow by a cursor.

Invariants:
- A change is committed in the transaction that saves its job, and is sent only after that. So whatever a subscriber
  has seen is still there after a crash, under the same cursor.
- Each subscriber reads the log at its own pace. Nothing is queued for it, so a slow one costs no memory.
- Old changes are forgotten from the start of the log, and the last cursor that was forgotten is stored.
"""

import asyncio
import contextlib
import sqlite3
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec

from parley_daemon.jobs.finding.filters import JobFilter
from parley_daemon.storage.database import Database
from parley_daemon.system.wording import refusal
from parley_protocol import codec
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Event, Job

GATHERING_SECONDS = 0.012
"""How long a change waits for others, so that a burst is sent in one piece and a job's own client is answered first."""

_PAGE_CURSORS = 100
_PAGE_BYTES = 64 * 1024
_FORGOTTEN = "SELECT value FROM counters WHERE name = 'last forgotten change'"
_START_OVER = "Subscribe without `after`, and then call `jobs.list` to see how things stand."


class Change(msgspec.Struct, frozen=True):
    """A job as it was after a change, and the event that came with it."""

    job: Job
    event: Event | None = None


class Page(NamedTuple):
    """Some changes, each as the JSON of a `JobChange`, and the cursor up to which the log has been read for them."""

    changes: list[msgspec.Raw]
    cursor: int


def rows_of(job: int, changes: Mapping[int, Change]) -> list[tuple[object, ...]]:
    """Return a job's changes, given by their numbers, as `append` takes them."""
    return [
        (job, number, codec.encode(change.job), change.event and codec.encode(change.event))
        for number, change in changes.items()
    ]


def append(connection: sqlite3.Connection, rows: list[tuple[object, ...]]) -> int:
    """Store the changes that are not stored yet, and return the newest cursor."""
    connection.executemany("INSERT OR IGNORE INTO changes VALUES (NULL, ?, ?, ?, ?)", rows)
    return int(connection.execute("SELECT max(cursor) FROM changes").fetchone()[0] or 0)


def forget_up_to(connection: sqlite3.Connection, cursor: int) -> None:
    connection.execute("DELETE FROM changes WHERE cursor <= ?", (cursor,))
    remember = "INSERT INTO counters VALUES ('last forgotten change', ?)"
    connection.execute(f"{remember} ON CONFLICT (name) DO UPDATE SET value = max(value, excluded.value)", (cursor,))


class ChangeLog:
    """Reads the log, and wakes its subscribers when it has grown."""

    def __init__(self, database: Database) -> None:
        self.newest: int = database.value("SELECT seq FROM sqlite_sequence WHERE name = 'changes'") or 0
        self.subscribers = 0
        self._database = database
        self._grown = asyncio.Event()
        self._waking: asyncio.TimerHandle | None = None
        self._last_page: tuple[object, Page] | None = None
        """Subscribers that keep up all ask for the same page."""

    @property
    def last_forgotten(self) -> int:
        return int(self._database.value(_FORGOTTEN) or 0)

    def last_number(self, job: int) -> int:
        """Return the number of the job's last change that is stored, or 0."""
        return self._database.value("SELECT max(number) FROM changes WHERE job = ?", job) or 0

    def note_commit(self, cursor: int, *, has_waited: bool) -> None:
        """Note that the log has grown. Subscribers are woken at once if the changes have waited for their save."""
        if cursor <= self.newest:
            return
        self.newest = cursor
        if self.subscribers and has_waited:
            self.wake()
        elif self.subscribers and self._waking is None:
            self._waking = asyncio.get_running_loop().call_later(GATHERING_SECONDS, self.wake)

    def wake(self) -> None:
        if self._waking:
            self._waking.cancel()
            self._waking = None
        self._grown.set()
        self._grown = asyncio.Event()

    async def wait_for_more(self) -> None:
        await self._grown.wait()

    @contextlib.contextmanager
    def subscribed(self) -> Iterator[None]:
        self.subscribers += 1
        try:
            yield
        finally:
            self.subscribers -= 1

    def start_of(self, after: int | None) -> int:
        """Return the cursor after which a subscription begins, or raise if it would miss changes."""
        if after is None:
            return self.newest
        if after > self.newest:
            message = f"The cursor {after} is of another database: the newest here is {self.newest}."
            raise refusal(message, _START_OVER, "cursor_too_old")
        if 0 < after < self.last_forgotten:
            raise _too_old(after)
        return after or self.last_forgotten

    def page(self, after: int, wanted: JobFilter) -> Page:
        """Return the next changes. Raises if some have been forgotten before they were read."""
        last = min(self.newest, after + _PAGE_CURSORS)
        if self._last_page is None or self._last_page[0] != (after, last, wanted):
            page = self._read(after, last, wanted)
            if after < self.last_forgotten:  # asked afterwards, since the writer may forget some at any moment
                raise _too_old(after)
            self._last_page = (after, last, wanted), page
        return self._last_page[1]

    def _read(self, after: int, last: int, wanted: JobFilter) -> Page:
        condition, values = wanted.as_sql()
        query = f"""
            SELECT cursor, state, event FROM changes CROSS JOIN jobs ON seq = changes.job
            WHERE cursor > ? AND cursor <= ? AND {condition} ORDER BY cursor
        """
        changes = []
        size = 0
        for cursor, state, event in self._database.read(query, after, last, *values):
            fields = {"cursor": cursor, "job": msgspec.Raw(state)} | ({"event": msgspec.Raw(event)} if event else {})
            changes.append(msgspec.Raw(codec.encode(fields)))
            size += len(changes[-1])
            if size > _PAGE_BYTES:
                return Page(changes, cursor)
        return Page(changes, last)


def _too_old(cursor: int) -> ParleyError:
    return refusal(f"The changes after the cursor {cursor} are no longer all kept.", _START_OVER, "cursor_too_old")
