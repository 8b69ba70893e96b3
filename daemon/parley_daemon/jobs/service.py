"""Accepts jobs, and answers for them while they run and ever after."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from parley_daemon.agents.base import Agent
from parley_daemon.agents.turn import Turn
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.conversations import Conversations, key_of
from parley_daemon.jobs.draft import JobDraft
from parley_daemon.jobs.finding.filters import JobFilter
from parley_daemon.jobs.inputs.request import JobRequest, working_folder
from parley_daemon.jobs.job import ActiveJob, interruption
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.running.budget import Budget
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.jobs.started import EndedJob, StartedJob
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.log import explain, log
from parley_daemon.system.repository import folders_to_root
from parley_daemon.system.tasks import BackgroundTasks
from parley_protocol import codec
from parley_protocol.agents import Answer
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import PAGE_CHARACTERS, EventPage, EventsParams, GetParams, Job, JobListParams, JobPage
from parley_protocol.limits import LIMITS, MIB

_WATCHED_CHARACTERS = 64 * 1024
_SUMMARY_CHARACTERS = 200
_OTHER_WRITER = "{} had write access to this checkout at the same time, so the two jobs' edits may be mixed."


class JobUpdate(NamedTuple):
    """A job after a change, with any new text, and a panel's activity as lines."""

    job: Job
    text: str
    lines: Sequence[str]


Work = Callable[[ActiveJob], Awaitable[None]]
Observer = Callable[[JobUpdate], Awaitable[None]]


class JobService:
    """All jobs. Each runs in a task of its own, and so goes on whatever becomes of its client."""

    def __init__(
        self,
        store: JobStore,
        settings: SettingsFile,
        executor: Executor,
        conversations: Conversations,
        on_end: Callable[[], None],
    ) -> None:
        self._conversations = conversations
        self._store = store
        self._settings = settings
        self._executor = executor
        self._on_end = on_end
        self._active: dict[str, ActiveJob] = {}
        self._tasks = BackgroundTasks()
        self._last_end = time.monotonic()
        self.accepting = True

    @property
    def active(self) -> int:
        return len(self._active)

    @property
    def last_busy(self) -> float:
        return time.monotonic() if self._active else self._last_end

    def context_for(self, caller: Caller) -> JobContext:
        """Read the settings for a request that has just arrived."""
        return JobContext.current(caller, self._settings)

    def submit(self, request: JobRequest, earlier: JobRecord | None = None) -> ActiveJob:
        """Start a job that asks an agent, or raise at once. Await `accepted` before telling anyone of it.

        `earlier` is the record of a job that was cut short, and that now goes on under the same id.
        """
        if request.params.agent is None and request.params.conversation and request.params.resume:
            request = request.with_params(agent=self._agent_of_conversation(request))
        agent, turn = self._executor.check(request)
        request = request.with_params(agent=agent.label)  # the default agent may be another one later
        record = earlier.reopened() if earlier else _record_for(request, agent, turn)
        if request.step is None:  # a member has its parent's project and budget
            budget = Budget(request.params, record.usage, record.duration)
            request = replace(request, context=replace(request.context.in_project(turn.cwd), budget=budget))
        # A member is resumed through its parent. Asking again for edits of the checkout could make them twice.
        to_store = request.question if request.step is None and turn.access == "read" else None
        job = self.submit_work(request.context, record, turn.prompt, partial(self._executor.execute, request), to_store)
        job.steering.is_open = True
        for warning in request.warnings:
            job.warn(warning)
        if turn.access == "write":
            self._warn_of_other_writers(job)
        return job

    def submit_work(
        self,
        context: JobContext,
        record: JobRecord,
        prompt: str,
        work: Work,
        request: Struct | None = None,
        first_result: object = None,
    ) -> ActiveJob:
        """Start a job of any kind. It has completed when `work` returns, and failed when that raises.

        With a `request`, which is stored, the job can be resumed. A `first_result` is stored along with the job.
        """
        if not self.accepting:
            cure = "Ask again; a new one will start."
            raise ParleyError.failure(Code.UNAVAILABLE, "The daemon is stopping.", cure, stopping=True)
        if self.active - self._executor.running >= LIMITS.queued_jobs:
            message = f"{LIMITS.queued_jobs:,} jobs are waiting already."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Wait for some, or cancel them.", limit="queued_jobs")
        self._store.retry_failed_saves()
        draft = self._store.open(record) if record.seq else self._new_draft(context, record, prompt, request)
        draft.discards_text = draft.is_in_database and not record.length
        draft.key = None if record.step else context.caller.key
        draft.first_result = None if first_result is None else codec.encode(first_result)
        job = self._active[record.job_id] = ActiveJob(self._store, draft, private=not context.config.store_prompts)
        job.budget = context.budget
        job.started_by = record.parent if record.step else context.caller.job_id
        log.info("%s submitted %s for %r", context.caller.id, job.id, record.agent)
        self._tasks.start(self._run(job, work))
        return job

    def running(self, job_id: str) -> ActiveJob | None:
        return self._active.get(job_id)

    def started(self, record: JobRecord) -> StartedJob:
        """Return a job that an earlier request has started."""
        if active := self._active.get(record.job_id):
            return active
        events = self._store.events(record.seq, 0, LIMITS.job_events)
        return EndedJob(record, tool_calls=sum(event.kind == "tool" for event in events))

    async def follow(self, job_id: str, observer: Observer | None, *, text_from: int | None = None) -> None:
        """Tell the observer of each change until the job has ended, with the text from that offset on, if any.

        A slow observer skips states, but no text.
        """
        record = self._store.find(job_id)
        seq = record.seq
        job_id = record.job_id
        position = text_from or 0
        seen = None
        while True:
            active = self._active.get(job_id)
            change = active.next_change() if active else None
            job = self.describe(job_id)
            state = job.status, job.activity
            text = self._store.text(seq, position, _WATCHED_CHARACTERS) if text_from is not None else ""
            if observer and (text or (state != seen and job.activity)):
                await observer(JobUpdate(job, text, active.activity_lines if active else ()))
            position += len(text)
            seen = state
            if text:
                await asyncio.sleep(0)
            elif job.ended or change is None:
                return
            else:
                await change.wait()

    async def get(self, request: GetParams, observer: Observer | None = None) -> JobPage:
        request = replace(request, job_id=self._store.find(request.job_id).job_id)
        if request.wait:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(request.wait):
                    await self.follow(request.job_id, observer)
        record = self._store.find(request.job_id)
        job = self._describe(record)
        start = record.answer_start
        if request.with_remarks or not job.ended:
            job.length += start
            start = 0
        text = self._store.text(record.seq, start + request.offset, request.limit)
        end = request.offset + len(text)
        prompt = self._store.prompt(record.seq) if request.with_prompt else None
        return JobPage(
            **asdict(job),
            text=text,
            next_offset=end if end < job.length else None,
            prompt=prompt,
            data=_data(record, text) if start == record.answer_start else None,
        )

    def events(self, request: EventsParams) -> EventPage:
        events = self._store.events(self._store.find(request.job_id).seq, request.after, request.limit + 1)
        page = events[: request.limit]
        return EventPage(page, page[-1].seq if len(events) > len(page) else None)

    def describe(self, job_id: str, *, with_patch: bool = False) -> Job:
        return self._describe(self._store.find(job_id, with_patch=with_patch))

    def start_of_answer(self, job_id: str, characters: int) -> str:
        record = self._store.find(job_id)
        return self._store.text(record.seq, record.answer_start, characters)

    def newest(self, caller: Caller, request: JobListParams) -> list[Job]:
        wanted = JobFilter.of(caller, request.cwd, request.labels)
        if request.active:
            records = [job.record for job in reversed(self._active.values()) if wanted.admits(job.record)]
        elif request.search is not None:
            records = self._store.search(request.search, request.limit, wanted, request.before)
        else:
            records = self._store.newest(request.limit, wanted, request.before)
        return [self._describe(record) for record in records[: request.limit]]

    async def cancel(self, job_id: str) -> Job:
        """Cancel a job, and return once its processes are gone. A job that has ended stays as it is."""
        job_id = self._store.find(job_id).job_id
        if job := self._active.get(job_id):
            job.cancel()
            await job.ended()
        return self.describe(job_id)

    def raise_if_failed(self, job: StartedJob) -> None:
        """Raise the error of a job that has ended, if it has one, with the text and the edits that it had by then."""
        if job.error:
            raise self._with_partial_result(job.error, job.record)

    def answer(self, job: StartedJob) -> Answer:
        """Return the whole answer of a job that has ended, or raise its error."""
        self.raise_if_failed(job)
        record = job.record
        if record.length < LIMITS.message_bytes - MIB:
            text = self._store.text(record.seq, record.answer_start, record.length)
            if len(codec.encode(text)) < LIMITS.message_bytes - MIB:
                return Answer(
                    text=text,
                    agent=record.agent,
                    model=record.model,
                    usage=record.usage,
                    duration=record.duration,
                    job_id=record.job_id,
                    tool_calls=job.tool_calls,
                    changed_files=record.changed_files,
                    warnings=record.warnings,
                    data=_data(record, text),
                )
        message = f"The job completed, but its answer of {record.length:,} characters does not fit in one message."
        cure = f"Read it with `jobs.get`, or `parley jobs show {record.job_id}`."
        error = ParleyError.failure(Code.TOO_LARGE, message, cure, limit="message_bytes")
        raise self._with_partial_result(error, record)

    async def close(self) -> None:
        self.accepting = False
        for job in self._active.values():
            job.stop(interruption())
        await self._tasks.join()
        self._store.retry_failed_saves()

    def _new_draft(self, context: JobContext, record: JobRecord, prompt: str, request: Struct | None) -> JobDraft:
        """Return what is first stored of a new job. With `store_prompts` off, that has nothing of the prompt."""
        record.parent = record.parent or context.caller.job_id
        self._note_origin(record, context)
        if not context.config.store_prompts:
            record.summary = ""
            return self._store.open(record)
        record.summary = (record.summary or prompt)[:_SUMMARY_CHARACTERS]
        record.has_request = request is not None
        draft = self._store.open(record, prompt)
        draft.request = None if request is None else codec.encode(request)
        return draft

    def _note_origin(self, record: JobRecord, context: JobContext) -> None:
        """Give a new job its client and labels. A member has its parent's, whoever has resumed that."""
        caller = context.caller
        if record.step and record.parent:
            parent = self._store.find(record.parent)
            record.client, record.labels, record.owner = parent.client, parent.labels, parent.owner
            return
        record.client = codec.repair(caller.client[:_SUMMARY_CHARACTERS]) or None
        record.labels = {codec.repair(name): codec.repair(value) for name, value in caller.labels.items()}
        if caller.roots and record.cwd == str(context.home.real_empty):
            record.owner = str(caller.roots[0])

    async def _run(self, job: ActiveJob, work: Work) -> None:
        error = job.error
        if error is None:  # else it was stopped before this task's first step
            job.task = asyncio.current_task()
            try:
                await job.admit()
                await work(job)
            except asyncio.CancelledError:
                error = job.error or interruption()
            except Exception as exception:
                error = explain(exception)
            job.task = None
        if error:
            for child in self._active.values():
                if child.started_by == job.id:
                    child.cancel()
        await job.finish(error)
        del self._active[job.id]
        self._last_end = time.monotonic()
        self._on_end()

    def _agent_of_conversation(self, request: JobRequest) -> str | None:
        """Return the agent of the conversation's last turn, which may still be waiting.

        A follow-up that names no agent goes to that one, so that the transcript is not sent to another company.
        """
        name = request.params.conversation or ""
        cwd = str(working_folder(request.context, request.params))
        stored = self._conversations.agent_of(cwd, name)
        for job in reversed(self._active.values()):
            if job.record.conversation == name and key_of(job.record.cwd, name) == key_of(cwd, name):
                return stored if stored and job.record.started_at else job.record.label or job.record.agent
        return stored

    def _describe(self, record: JobRecord) -> Job:
        active = self._active.get(record.job_id)
        return active.describe() if active else record.describe()

    def _with_partial_result(self, error: ParleyError, record: JobRecord) -> ParleyError:
        data = {**error.data, "job_id": record.job_id}
        if record.length:
            data["partial_text"] = self._store.text(record.seq, record.answer_start, PAGE_CHARACTERS)
        if record.length > PAGE_CHARACTERS:
            data["next_offset"] = PAGE_CHARACTERS
        if record.changed_files:
            data["changed_files"] = record.changed_files
        if record.warnings:
            data["warnings"] = record.warnings
        return ParleyError(error.code, error.message, data)

    def _warn_of_other_writers(self, job: ActiveJob) -> None:
        for other in self._active.values():
            if other is not job and _may_write_together(job.record, other.record):
                job.warn(_OTHER_WRITER.format(other.id))
                other.warn(_OTHER_WRITER.format(job.id))


def _record_for(request: JobRequest, agent: Agent, turn: Turn) -> JobRecord:
    record = JobRecord.new(request.kind, agent.name, turn.cwd, turn.access)
    if model := request.params.model or agent.label.partition(":")[2]:
        record.label = f"{agent.name}:{model}"
    record.base = agent.base if agent.base != agent.name else None
    record.summary = request.summary
    record.conversation = request.params.conversation
    record.parent = request.parent
    record.step = request.step
    record.context_truncated = request.context_truncated
    return record


def _data(record: JobRecord, text: str) -> object:
    """Return the value of an answer that fits a schema, if `text` is the whole of it."""
    is_whole = record.has_data and record.status == "completed" and len(text) == record.length
    return msgspec.json.decode(text) if is_whole else None


def _may_write_together(one: JobRecord, other: JobRecord) -> bool:
    """Whether both may edit one checkout at the same time. The turns of a conversation run one after the other."""
    if other.access != "write" or other.ended or (one.conversation and one.conversation == other.conversation):
        return False
    first, second = (folders_to_root(Path(record.cwd))[-1] for record in (one, other))
    return first.is_relative_to(second) or second.is_relative_to(first)
