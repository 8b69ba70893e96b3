"""A job from its acceptance to its stored end: its state, its text on the way to the store, and its waiters."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec.structs import replace

from parley_daemon.agents.reply import Reply
from parley_daemon.jobs.store import JobStore, Record
from parley_daemon.log import log
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Status

_FLUSH_SECONDS = 0.05
_CHUNK_CHARACTERS = 64 * 1024
_STATUS: dict[int, Status] = {Code.CANCELLED: "cancelled", Code.INTERRUPTED: "interrupted"}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class LiveJob:
    def __init__(self, store: JobStore, record: Record) -> None:
        self.seq, self.job = record.seq, record.job
        self.answer_start = 0
        self.error: ParleyError | None = None
        self.is_saved = False
        self.task: asyncio.Task[None] | None = None
        self.on_success: Callable[[], None] | None = None
        """Runs inside the transaction that stores the job as completed."""
        self._store = store
        self._pending: list[str] = []
        self._pending_length = 0
        self._flush_timer: asyncio.TimerHandle | None = None
        self._started: float | None = None
        self._changed = asyncio.Event()

    @property
    def record(self) -> Record:
        if self._started is not None and not self.job.ended:
            self.job.duration = time.monotonic() - self._started
        return Record(self.seq, self.job, self.answer_start)

    def next_change(self) -> asyncio.Event:
        """Take this before looking at the job, and no change can slip by."""
        return self._changed

    async def ended(self) -> None:
        while not self.job.ended:
            await self._changed.wait()

    def stop(self, reason: ParleyError) -> None:
        """The first reason stands. The job ends once its processes have."""
        if self.error is None and not self.job.ended:
            self.error = reason
            if self.task:
                self.task.cancel()

    def cancel(self) -> None:
        self.stop(ParleyError.failure(Code.CANCELLED, "The job was cancelled.", "Ask again if it is still needed."))

    def start(self) -> None:
        self._started = time.monotonic()
        self.job.status, self.job.started_at = "running", now()
        self._store.save(self.record)
        self.report("starting")

    def report(self, activity: str) -> None:
        if activity != self.job.activity:
            self.job.activity = activity
            self._announce()

    def write(self, text: str) -> None:
        self._pending.append(text)
        self._pending_length += len(text)
        if self._pending_length >= _CHUNK_CHARACTERS:
            self._flush()
        elif self._flush_timer is None:
            self._flush_timer = asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self._flush_on_time)

    def finish(self, reply: Reply | None, error: ParleyError | None) -> None:
        job = self.record.job
        if reply:
            job.model, job.usage = reply.model, reply.usage
        job.ended_at, job.activity = now(), ""
        self.error = error
        try:
            self._flush()
            if error is None and reply:
                self._complete(reply.answer_start)
        except ParleyError as storage_error:
            self.error = storage_error
        if self.error:
            job.status = _STATUS.get(self.error.code, "failed")
            job.error, job.error_type, job.suggestion = self.error.message, self.error.error_type, self.error.suggestion
            self.try_to_save()
        log.info("%s %s %s", job.job_id, job.status, job.error_type or "")
        self._announce()

    def try_to_save(self) -> None:
        """On a full disk the job stays in memory, so that clients still learn how it ended."""
        with contextlib.suppress(ParleyError):
            self._store.save(self.record, time.time())
            self.is_saved = True

    def _complete(self, answer_start: int) -> None:
        completed = replace(self.job, status="completed", length=self.job.length - answer_start)
        with self._store.database.transaction():
            self._store.save(Record(self.seq, completed, answer_start), time.time())
            if self.on_success:
                self.on_success()
        self.job, self.answer_start, self.is_saved = completed, answer_start, True

    def _flush(self) -> None:
        if self._flush_timer:
            self._flush_timer.cancel()
        text = "".join(self._pending)
        self._pending, self._pending_length, self._flush_timer = [], 0, None
        for at in range(0, len(text), 4 * _CHUNK_CHARACTERS):
            chunk = text[at : at + 4 * _CHUNK_CHARACTERS]
            self._store.append(self.seq, self.job.length, chunk)
            self.job.length += len(chunk)
            self._announce()

    def _flush_on_time(self) -> None:
        try:
            self._flush()
        except ParleyError as error:
            self.stop(error)

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
