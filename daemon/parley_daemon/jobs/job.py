"""A job from its acceptance to its stored end."""

import asyncio
import contextlib
import time
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from parley_daemon.jobs.changes import GATHERING_SECONDS
from parley_daemon.jobs.draft import JobDraft
from parley_daemon.jobs.running.budget import Budget
from parley_daemon.jobs.running.steering import Steering
from parley_daemon.jobs.store import JobStore
from parley_daemon.jobs.trail import Trail
from parley_daemon.storage.database import LOCK_SECONDS
from parley_daemon.system.clock import now
from parley_daemon.system.log import log
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Event, Job, Status

_FLUSH_SECONDS = 0.05
_HEARTBEAT_SECONDS = 1.0  # after a crash, the stored duration is at most this much too short
_CHUNK_CHARACTERS = 64 * 1024
MOST_CHANGED_FILES = 1000
_MOST_WARNINGS = 10
_LONGEST_CHUNK = 256 * 1024


def status_after(error: ParleyError | None) -> Status:
    """Return the status of work that has ended with that error, or with none."""
    if error is None:
        return "completed"
    special: dict[int, Status] = {Code.CANCELLED: "cancelled", Code.INTERRUPTED: "interrupted"}
    return special.get(error.code, "failed")


def interruption() -> ParleyError:
    """Return the error of a job whose daemon stopped or was killed."""
    message = "The daemon stopped before the job ended."
    return ParleyError.failure(Code.INTERRUPTED, message, "It is not run again by itself; ask again if need be.")


class ActiveJob:
    """A job that has not ended: its record, its text and events on their way to the store, and who waits for it.

    Whatever does the job's work calls `start`, then `say` and `report`. `JobService` calls `admit` and `finish`.
    """

    def __init__(self, store: JobStore, draft: JobDraft, *, private: bool = False, is_new_work: bool = True) -> None:
        """Begin to store the job, which may be one that was stored before and now goes on.

        A `private` job's trail has no targets, since a command or a pattern may quote the prompt. Nor do its changes
        have its activity. A job that is only opened to be ended is no new work, and subscribers are not told of it.
        """
        self.record = draft.record
        self.activity = "queued"
        self.activity_lines: Sequence[str] = ()
        self.has_acted = False
        """Whether an agent has edited a file or run a command."""
        self.answer_start = 0
        """Where the answer begins in the job's text, should the job complete."""
        self.error: ParleyError | None = None
        self.task: asyncio.Task[None] | None = None
        """What `stop` cancels."""
        self.started_by: str | None = None
        """The job that started or resumed this one, and that cancels it unless it completes itself."""
        self.has_begun = False
        """Whether it has read all that it needs of the checkout, so that the user may go on editing."""
        self.budget = Budget()
        self.steering = Steering(self.record.remarks)
        self._store = store
        self._draft = draft
        self._is_private = private
        self._last_change: Job | None = None
        if is_new_work:
            self._add_change()
        self._first_save = store.save(self._draft)  # at once, so that rows which refer to the job can follow
        self.trail = Trail(self._draft, self._note_change, keep_targets=not private)
        self.trail.count = store.last_event(self.record.seq) if draft.is_in_database else 0
        self._unflushed: list[str] = []
        self._unflushed_length = 0
        self._flush_timer: asyncio.TimerHandle | None = None
        self._heartbeat: asyncio.TimerHandle | None = None
        self._saving: asyncio.Future[int] | None = None
        self._save_again = False
        self._timed_at: float | None = None
        """When the duration was last brought up to date. None while the job waits in a queue."""
        self._is_accepted = False
        self._is_over = False
        self._changed = asyncio.Event()

    @property
    def id(self) -> str:
        return self.record.job_id

    @property
    def text_length(self) -> int:
        return self.record.length + self._unflushed_length

    @property
    def tool_calls(self) -> int:
        return self.trail.tool_calls

    @property
    def is_over(self) -> bool:
        """Whether it has ended, and that is stored or cannot be for now."""
        return self._is_over

    def describe(self) -> Job:
        self._update_duration()
        job = self.record.describe(self.activity)
        if job.ended and not self._is_over:  # an end is not shown while a crash could still undo it
            job.status = "running"
        return job

    def next_change(self) -> asyncio.Event:
        """Return an event that the next change sets. Take it before looking at the job, so that no change is missed."""
        return self._changed

    async def accepted(self) -> None:
        """Returns once the job is stored, and raises if it was refused."""
        while not (self._is_accepted or self._is_over):
            await self._changed.wait()
        if self.error and not self._is_accepted:
            raise self.error

    def mark_begun(self) -> None:
        self.has_begun = True
        self._announce()

    async def begun_or_ended(self) -> None:
        while not (self.has_begun or self._is_over):
            await self._changed.wait()

    async def ended(self) -> None:
        while not self._is_over:
            await self._changed.wait()

    def stop(self, reason: ParleyError) -> None:
        """Make the job end with that error, once its processes have. Of two reasons, the first stands."""
        if self.error is None and not self.record.ended:
            self.error = reason
            if self.task:
                self.task.cancel()

    def cancel(self) -> None:
        self.stop(ParleyError.failure(Code.CANCELLED, "The job was cancelled.", "Ask again if it is still needed."))

    async def admit(self) -> None:
        """Waits until the job is stored. No work is done for a job that a crash would erase."""
        try:
            async with asyncio.timeout(LOCK_SECONDS):
                await asyncio.shield(self._first_save)
        except TimeoutError:
            raise self._store.database.locked() from None
        self._is_accepted = True
        self._announce()
        await asyncio.sleep(0)  # whoever waits for the acceptance is told of a job that is still queued

    def start(self, activity: str = "starting") -> None:
        """Mark the job as running, for the first time or after `pause`. Raises if it has been stopped."""
        if self.error:
            raise self.error
        self._update_duration()
        self._timed_at = time.monotonic()
        was_queued = self.record.status == "queued"
        self.record.status = "running"
        self.record.started_at = self.record.started_at or now()
        self.record.resets_at = None
        self.report(activity)
        if was_queued:
            self._note_change()
        if self._heartbeat is None:
            self._beat()

    def pause(self, activity: str = "queued") -> None:
        """Stop counting the job's duration until the next `start`, because it waits for a slot."""
        self._update_duration()
        self._timed_at = None
        self._stop_beating()
        self.report(activity)

    def queue_until(self, resets_at: str, activity: str) -> None:
        """Mark the job as queued again, until a quota comes back."""
        self.record.status = "queued"
        self.record.resets_at = resets_at
        self.pause(activity)
        self._note_change()

    def report(self, activity: str, lines: Sequence[str] = ()) -> None:
        """Tell watchers what the job is doing now. Subscribers get what it is doing at the next save."""
        if activity != self.activity:
            self.activity = activity
            self.activity_lines = lines
            self._announce()
            self._save_for_subscribers()

    def warn(self, warning: str) -> None:
        if warning not in self.record.warnings and len(self.record.warnings) < _MOST_WARNINGS:
            self.record.warnings.append(warning)
            self.save_soon()

    def note_changed_files(self, paths: Iterable[str]) -> None:
        changed = sorted({*self.record.changed_files, *map(repair, paths)})
        self.record.changed_files = changed[:MOST_CHANGED_FILES]
        if len(changed) > MOST_CHANGED_FILES:
            self.warn(f"`changed_files` has only the first {MOST_CHANGED_FILES:,} of the files that changed.")
        self.save_soon()

    def say(self, text: str) -> None:
        """Adds to the job's text. It must have no lone surrogates."""
        self._unflushed.append(text)
        self._unflushed_length += len(text)
        if self._unflushed_length >= _CHUNK_CHARACTERS:
            self._save()
        else:
            self.save_soon()

    def keep_step_result(self, name: str, result: bytes) -> None:
        """Store a step's result with the next save, if the job is one that can be resumed."""
        if self.record.has_request:
            self._draft.steps[name] = result
            self.save_soon()

    def save_soon(self) -> None:
        if self._flush_timer is None and not self.record.ended:
            self._flush_timer = asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self._save)

    def answer_so_far(self) -> str:
        """Return the answer of the attempt that has just ended."""
        self._flush()
        return self._store.text(self.record.seq, self.answer_start, self.record.length)

    def text_of_last_attempt(self) -> str:
        """Return what the last attempt has said, or the end of that if it is long."""
        self._flush()
        start = max(self.record.attempt_start, self.record.length - _CHUNK_CHARACTERS)
        return self._store.text(self.record.seq, start, _CHUNK_CHARACTERS)

    async def save_now(self) -> None:
        """Returns once the job as it is now is stored, unless another program has locked the database."""
        self._flush()
        self._add_change_if_any()
        await self._store.database.wait_unless_locked(self._store.save(self._draft))

    async def drain(self) -> None:
        """Waits for the store to catch up, so that a torrent of text does not pile up in memory."""
        if self._saving and self._save_again:
            with contextlib.suppress(ParleyError):  # `_on_saved` stops the job
                await self._store.database.wait_unless_locked(self._saving)

    async def finish(self, error: ParleyError | None) -> None:
        """Ends the job. Its waiters are told once that is stored, or set aside while the database is locked."""
        self._stop_beating()
        self._flush()
        self._update_duration()
        self._record_outcome(error)
        try:
            await self._store.save_end(self._draft)
        except ParleyError as storage_error:
            self._record_outcome(error or storage_error)
        log.info("%s %s %s", self.id, self.record.status, self.record.error_type or "")
        self._is_over = True
        self._announce()

    def _record_outcome(self, error: ParleyError | None) -> None:
        record = self.record
        whole_length = record.answer_start + record.length
        record.answer_start = 0 if error else self.answer_start
        record.length = whole_length - record.answer_start
        record.status = status_after(error)
        record.ended_at = now()
        record.resets_at = error.data.get("resets_at") if error else None
        if error:
            record.error = error.message
            record.error_type = error.error_type
            record.suggestion = error.suggestion
            was_refused = error.code == Code.STORAGE and not self._draft.is_in_database
            record.resumable = record.has_request and record.was_cut_short and not was_refused
            if record.resumable:
                error = _with_advice_to_resume(error, self.id)
                record.suggestion = error.suggestion
        self.error = error
        self.activity = ""

    def _update_duration(self) -> None:
        if self._timed_at is not None and not self.record.ended:
            moment = time.monotonic()
            self.record.duration += moment - self._timed_at
            self._timed_at = moment

    def _beat(self) -> None:
        self.save_soon()
        self._heartbeat = asyncio.get_running_loop().call_later(_HEARTBEAT_SECONDS, self._beat)

    def _stop_beating(self) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
            self._heartbeat = None

    def _note_change(self, event: Event | None = None) -> None:
        """Keep the job as it is now for subscribers, and save it soon."""
        if not self.record.ended:
            self._add_change(event)
            self._save_for_subscribers()

    def _add_change(self, event: Event | None = None) -> None:
        self._last_change = self._as_subscribers_see_it()
        self._draft.add_change(self._last_change, event)

    def _add_change_if_any(self) -> None:
        """Keep the job for subscribers if more than its duration and the length of its text have changed."""
        last = self._last_change
        if last and not self.record.ended:
            present = replace(self._as_subscribers_see_it(), duration=last.duration, length=last.length)
            if present != last:
                self._add_change()

    def _as_subscribers_see_it(self) -> Job:
        return self.record.describe("" if self._is_private else self.activity)

    def _save_for_subscribers(self) -> None:
        """Save the job soon, and sooner if anyone is waiting for its changes."""
        self.save_soon()
        timer = self._flush_timer
        loop = asyncio.get_running_loop()
        if timer and self._store.changes.subscribers and timer.when() > loop.time() + GATHERING_SECONDS:
            timer.cancel()
            self._flush_timer = loop.call_later(GATHERING_SECONDS, self._save)

    def _flush(self) -> None:
        """Moves the text so far into the draft, where clients can read it."""
        if self._flush_timer:
            self._flush_timer.cancel()
            self._flush_timer = None
        text = "".join(self._unflushed)
        self._unflushed = []
        self._unflushed_length = 0
        for at in range(0, len(text), _LONGEST_CHUNK):
            chunk = text[at : at + _LONGEST_CHUNK]
            self._draft.chunks[self.record.length] = chunk
            self.record.length += len(chunk)
        if text:
            self._announce()

    def _save(self) -> None:
        """Save the job now or, if a save is under way, right after that one.

        So a locked database costs only one waiting transaction for each job.
        """
        self._flush()
        self._save_again = self._saving is not None
        if self._saving is None:
            self._update_duration()
            self._add_change_if_any()
            self._saving = self._store.save(self._draft)
            self._saving.add_done_callback(self._on_saved)

    def _on_saved(self, write: asyncio.Future[int]) -> None:
        self._saving = None
        if not write.cancelled() and isinstance(error := write.exception(), ParleyError):
            self.stop(error)
        elif self._save_again and not self.record.ended:
            self._save()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


def _with_advice_to_resume(error: ParleyError, job_id: str) -> ParleyError:
    advice = f"`parley jobs resume {job_id}` goes on with it."
    suggestion = f"{error.suggestion} {advice}" if error.code == Code.STORAGE else advice
    return ParleyError(error.code, error.message, error.data | {"suggestion": suggestion})
