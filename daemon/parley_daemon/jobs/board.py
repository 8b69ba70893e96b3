"""Accepts jobs, and answers for them while they run and ever after."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from msgspec.structs import asdict, replace

from parley_daemon.agents.reply import Reply
from parley_daemon.caller import Caller
from parley_daemon.jobs.execution import Executor
from parley_daemon.jobs.live import LiveJob, now
from parley_daemon.jobs.plan import Plan
from parley_daemon.jobs.store import JobStore, Record
from parley_daemon.log import explain, log
from parley_daemon.settings import SettingsFile
from parley_protocol import codec
from parley_protocol.agents import Answer
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import PAGE_CHARACTERS, GetParams, Job, JobPage
from parley_protocol.limits import LIMITS, MIB

Work = Callable[[LiveJob, Reply], Awaitable[None]]
Observer = Callable[[Job, str], Awaitable[None]]
"""Is given the job whenever it has changed, and any new text."""

_WATCHED_CHARACTERS = 64 * 1024
_SUMMARY_CHARACTERS = 200


def new_job(kind: str, agent: str, cwd: Path) -> Job:
    return Job(
        job_id=f"job_{secrets.token_hex(8)}", kind=kind, agent=agent, cwd=str(cwd), created_at=now(), activity="queued"
    )


def interruption() -> ParleyError:
    message = "The daemon stopped before the job ended."
    return ParleyError.failure(Code.INTERRUPTED, message, "It is not run again by itself; ask again if need be.")


class Board:
    def __init__(self, store: JobStore, settings: SettingsFile, executor: Executor, on_end: Callable[[], None]) -> None:
        self._store = store
        self._settings = settings
        self._executor = executor
        self._on_end = on_end
        self._live: dict[str, LiveJob] = {}
        self._unsaved: dict[str, LiveJob] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._last_end = time.monotonic()
        self.accepting = True

    @property
    def active(self) -> int:
        return len(self._live)

    @property
    def last_busy(self) -> float:
        return time.monotonic() if self._live else self._last_end

    def submit(self, plan: Plan, after: Callable[[Job], None] | None = None) -> LiveJob:
        self._executor.check_cooldown(plan)
        job = new_job(plan.kind, plan.agent.name, plan.turn.cwd)
        job.summary, job.conversation, job.parent = plan.summary, plan.conversation, plan.parent
        job.context_truncated = plan.context_truncated
        return self.accept(plan.caller, job, plan.turn.prompt, partial(self._executor.execute, plan), after)

    def accept(
        self, caller: Caller, job: Job, prompt: str, work: Work, after: Callable[[Job], None] | None = None
    ) -> LiveJob:
        """Once this returns the job is stored, and goes on whatever becomes of its client."""
        if not self.accepting:
            raise ParleyError.failure(
                Code.UNAVAILABLE, "The daemon is stopping.", "Ask again; a new one will start.", stopping=True
            )
        if self.active - self._executor.running >= LIMITS.queued_jobs:
            message = f"{LIMITS.queued_jobs:,} jobs are waiting already."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Wait for some, or cancel them.", limit="queued_jobs")
        job.parent = job.parent or caller.job_id
        keep = self._settings.read().config.store_prompts
        job.summary = (job.summary or prompt)[:_SUMMARY_CHARACTERS] if keep else ""
        live = self._live[job.job_id] = LiveJob(self._store, self._store.add(job, prompt if keep else None))
        log.info("%s accepted %s for %r", caller.id, job.job_id, job.agent)
        task = asyncio.create_task(self._run(live, work, after))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return live

    async def follow(self, job_id: str, observer: Observer | None, *, with_text: bool = False) -> None:
        """Until the job has ended. A slow observer skips states, but no text."""
        position, seen = 0, None
        while True:
            live = self._live.get(job_id)
            change = live.next_change() if live else None
            record = self._find(job_id)
            ended, state = record.job.ended, (record.job.status, record.job.activity)
            text = self._store.text(record.seq, position, _WATCHED_CHARACTERS) if with_text else ""
            if observer and (text or (state != seen and not ended)):
                await observer(record.job, text)
            position, seen = position + len(text), state
            if text:
                await asyncio.sleep(0)
            elif ended or change is None:
                return
            else:
                await change.wait()

    async def get(self, request: GetParams, observer: Observer | None = None) -> JobPage:
        if request.wait:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(request.wait):
                    await self.follow(request.job_id, observer)
        seq, job, start = self._find(request.job_id)
        if request.with_remarks:
            job, start = replace(job, length=start + job.length), 0
        text = self._store.text(seq, start + request.offset, request.limit)
        end = request.offset + len(text)
        prompt = self._store.prompt(seq) if request.with_prompt else None
        return JobPage(**asdict(job), text=text, next_offset=end if end < job.length else None, prompt=prompt)

    def describe(self, job_id: str) -> Job:
        return self._find(job_id).job

    def newest(self, limit: int, cwd: str | None, before: str | None) -> list[Job]:
        stored = self._store.newest(limit, cwd, before)
        return [live.record.job if (live := self._in_memory(job.job_id)) else job for _, job, _ in stored]

    async def cancel(self, job_id: str) -> Job:
        """Returns once the job's processes are gone. A job that has ended stays as it is."""
        if live := self._live.get(job_id):
            live.cancel()
            await live.ended()
        return self.describe(job_id)

    def answer(self, live: LiveJob) -> Answer:
        """The whole answer of a job that has ended, or its error."""
        seq, job, start = live.record
        error = live.error
        if error is None and job.length < LIMITS.message_bytes - MIB:
            text = self._store.text(seq, start, job.length)
            if len(codec.encode(text)) < LIMITS.message_bytes - MIB:
                return Answer(text, job.agent, job.model, job.usage, job.duration, job.job_id)
        if error is None:
            message = f"The job completed, but its answer of {job.length:,} characters does not fit in one message."
            cure = f"Read it with `jobs.get`, or `parley jobs show {job.job_id}`."
            error = ParleyError.failure(Code.TOO_LARGE, message, cure, limit="message_bytes")
        data = {**error.data, "job_id": job.job_id}
        if job.length:
            data["partial_text"] = self._store.text(seq, start, PAGE_CHARACTERS)
        if job.length > PAGE_CHARACTERS:
            data["next_offset"] = PAGE_CHARACTERS
        raise ParleyError(error.code, error.message, data)

    async def close(self) -> None:
        self.accepting = False
        for live in self._live.values():
            live.stop(interruption())
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._save_unsaved()

    async def _run(self, live: LiveJob, work: Work, after: Callable[[Job], None] | None) -> None:
        reply, error = Reply(live.write, live.report), live.error
        if error is None:  # else it was stopped before this task's first step
            live.task = asyncio.current_task()
            try:
                await work(live, reply)
            except asyncio.CancelledError:
                error = live.error or interruption()
            except Exception as exception:
                error = explain(exception)
            live.task = None
        if error:
            for child in self._live.values():
                if child.job.parent == live.job.job_id:
                    child.cancel()
        live.finish(reply, error)
        del self._live[live.job.job_id]
        self._unsaved[live.job.job_id] = live
        self._save_unsaved()
        self._last_end = time.monotonic()
        self._on_end()
        if after:
            after(live.job)

    def _save_unsaved(self) -> None:
        for job_id, live in list(self._unsaved.items()):
            if not live.is_saved:
                live.try_to_save()
            if live.is_saved:
                del self._unsaved[job_id]

    def _in_memory(self, job_id: str) -> LiveJob | None:
        return self._live.get(job_id) or self._unsaved.get(job_id)

    def _find(self, job_id: str) -> Record:
        live = self._in_memory(job_id)
        return live.record if live else self._store.find(job_id)
