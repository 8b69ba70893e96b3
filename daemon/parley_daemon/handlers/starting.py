"""What the handlers of all methods that start a job share: starting it only once, and waiting for it."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from parley_daemon.config.caller import Caller
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.intake import Intake
from parley_daemon.jobs.inputs.repeats import Repeats, request_key
from parley_daemon.jobs.service import JobService, Observer
from parley_daemon.jobs.started import StartedJob
from parley_daemon.server.call import Call
from parley_protocol.agents import RunParams
from parley_protocol.errors import Code, ParleyError

P = TypeVar("P")
T = TypeVar("T")


class Starter:
    """Starts jobs for requests, and waits for them on their clients' behalf."""

    def __init__(self, jobs: JobService, repeats: Repeats, intake: Intake) -> None:
        self.jobs = jobs
        self._intake = intake
        self._repeats = repeats

    async def start(self, call: Call, params: P, start: Callable[[Caller, P], Awaitable[T]]) -> T | StartedJob:
        """Return what `start` gives, or the first request's job if this one is a repeat."""
        if call.idempotency_key is None:
            return await start(call.caller, params)
        key = request_key(call.idempotency_key, call.request.method, call.sent_params)
        return await self._repeats.once(call.caller, key, lambda caller: start(caller, params))

    async def start_in_context(
        self, call: Call, params: P, start: Callable[[JobContext, P], Awaitable[T]]
    ) -> T | StartedJob:
        """Do the same for a `start` that needs the settings too."""
        return await self.start(call, params, lambda caller, _params: start(self.jobs.context_for(caller), params))

    async def start_question(self, call: Call, params: RunParams) -> StartedJob:
        """Do the same for a question to one agent."""

        async def submit(caller: Caller, asked: RunParams) -> StartedJob:
            return self.jobs.submit(await self._intake.request(caller, asked))

        return await self.start(call, params, submit)

    async def wait_for_acceptance(self, call: Call, job: StartedJob) -> None:
        """Wait until the job is stored. Cancelling the request ends the job; hanging up does not."""
        call.on_cancel = job.cancel
        await job.accepted()

    async def wait_until_begun(self, call: Call, job: StartedJob) -> None:
        await self.wait_for_acceptance(call, job)
        await job.begun_or_ended()

    async def wait_for_end(self, call: Call, job: StartedJob) -> None:
        """Wait until the job has ended, and report its progress if the client asked for that."""
        try:
            await self.wait_for_acceptance(call, job)
        except ParleyError as error:
            if error.code == Code.STORAGE:
                raise
            return  # it was stopped first, which is its outcome
        if call.wants_progress:
            await self.jobs.follow(job.id, reporter(call))
        await job.ended()


def reporter(call: Call) -> Observer:
    """Return what sends a job's progress to the client that waits for it."""
    return lambda update: call.report(*update)
