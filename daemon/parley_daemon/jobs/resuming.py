"""Goes on, under the same id, with a job that was cut short. Nothing resumes by itself."""

import contextlib
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import msgspec

from parley_daemon.config.caller import Caller
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.request import Question
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.service import JobService
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.wording import refusal
from parley_protocol.errors import Code, ParleyError

Submit = Callable[[], ActiveJob]
Prepare = Callable[[JobContext, JobRecord, bytes], Awaitable[Submit]]
"""Checks that a job can go on with its stored request, and returns the function that starts it again."""


class Resumer:
    """Answers `jobs.resume`. It knows single questions; each kind of job made of jobs registers itself."""

    def __init__(self, store: JobStore, jobs: JobService) -> None:
        self._store = store
        self._jobs = jobs
        self._kinds: dict[str, Prepare] = {}

    def register(self, kind: str, prepare: Prepare) -> None:
        self._kinds[kind] = prepare

    async def resume(self, caller: Caller, job_id: str) -> ActiveJob:
        """Start the job again, or raise with the reason why it cannot go on."""
        self._store.retry_failed_saves()
        # An empty write waits out a lock, so a deletion that was waiting comes first, and a time-out changes nothing.
        await self._store.database.write(lambda _connection: None)
        record = self._store.find(job_id)
        request = self._stored_request(record)
        prepare = self._kinds.get(record.kind, self._prepare_question)
        submit = await prepare(self._jobs.context_for(caller), record, request)
        if self._store.find(record.job_id) != record:
            raise refusal(f"Another client has just resumed {record.job_id}.", _watch(record), "still_running")
        return submit()

    async def prepare_member(self, context: JobContext, record: JobRecord) -> Submit:
        """Return what starts a member again that is itself made of jobs. Only its parent may ask for that."""
        request = self._store.request(record.seq)
        if request is None:
            raise refusal(f"The request of {record.job_id} was not stored.", "Start it anew.", "not_resumable")
        return await self._kinds[record.kind](context, record, request)

    async def _prepare_question(self, context: JobContext, record: JobRecord, request: bytes) -> Submit:
        question = msgspec.json.decode(request, type=Question)
        return partial(self._jobs.submit, question.asked_in(context), record)

    def _stored_request(self, record: JobRecord) -> bytes:
        """Return the request of a job that can be resumed, or raise with the reason why it cannot."""
        job_id = record.job_id
        if not (job := self._jobs.describe(job_id)).ended:
            raise refusal(f"{job_id} is still {job.status}.", _watch(record), "still_running")
        if record.status == "failed" and not record.was_cut_short:
            message = f"{job_id} was not cut short: it has failed ({record.error_type})."
            raise refusal(
                message, f"`parley jobs show {job_id}` says why. Mend that, and start it anew.", "not_resumable"
            )
        if not record.was_cut_short:
            message = f"{job_id} was not cut short: it has {record.status}."
            raise refusal(message, f"`parley jobs show {job_id}` has its result.", "not_resumable")
        if record.step:
            raise refusal(f"{job_id} is a part of {record.parent}.", self._advice_for_member(record), "not_resumable")
        if record.access == "write":
            message = f"{job_id} edits your checkout itself, so asking again could make its edits twice."
            raise refusal(message, "See what it has changed, and ask for the rest.", "not_resumable")
        if any(map(self._store.has_draft, (record, *self._store.members(record)))):
            message = f"The end of {job_id} is not stored yet, because the database is locked or its disk is full."
            raise ParleyError.failure(Code.STORAGE, message, "Mend that, and resume it again.")
        if (request := self._store.request(record.seq)) is None:
            reason = self._why_no_request(record)
            raise refusal(
                f"The request of {job_id} was not stored, because {reason}.", "Start it anew.", "not_resumable"
            )
        if not Path(record.cwd).is_dir():
            raise refusal(
                f"The folder of {job_id}, {record.cwd}, is gone.",
                "Put it back, or start the job anew.",
                "not_resumable",
            )
        return request

    def _advice_for_member(self, member: JobRecord) -> str:
        with contextlib.suppress(ParleyError):  # its parent may have expired
            if self._store.find(member.parent or "").resumable:
                return f"Run `parley jobs resume {member.parent}`."
        return "A part goes on only with the whole job, which cannot be resumed now."

    def _why_no_request(self, record: JobRecord) -> str:
        if record.has_request:
            return "the database was locked or full when it arrived"
        return "`store_prompts` was off" if self._store.prompt(record.seq) is None else "an older Parley ran it"


def _watch(record: JobRecord) -> str:
    return f"Follow it with `parley jobs watch {record.job_id}`."
