"""The one path that every agent's job takes: its place in a conversation, a slot, and its attempts."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.confinement import Confinement
from parley_daemon.agents.faults import SessionLost
from parley_daemon.agents.runners.dispatch import Runners
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.attempt import Attempt
from parley_daemon.jobs.changed_files import watching_for_changes
from parley_daemon.jobs.conversations import Conversation, Conversations
from parley_daemon.jobs.cooldown import Cooldowns
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.request import JobRequest, Resolved, resolve
from parley_daemon.jobs.scheduler import Scheduler
from parley_daemon.jobs.store import JobStore
from parley_protocol.errors import Code, ParleyError


class Executor:
    """Does the work of jobs that run an agent."""

    def __init__(
        self, store: JobStore, settings: SettingsFile, runners: Runners, confinement: Confinement, runs: Path
    ) -> None:
        self._confinement = confinement
        self._settings = settings
        self._runners = runners
        self._runs = runs
        self._scheduler = Scheduler(settings.last_config)
        self._cooldowns = Cooldowns(settings)
        self._conversations = Conversations(store)

    @property
    def running(self) -> int:
        return self._scheduler.taken

    def check(self, request: JobRequest, catalog: Catalog) -> Resolved:
        """Raises if the request cannot be run now."""
        resolved = resolve(request, catalog, self._settings.home)
        self._cooldowns.check(request.caller, resolved)
        return resolved

    async def execute(self, request: JobRequest, job: ActiveJob) -> None:
        """The whole work of a job that asks one question."""
        next_turn = self._conversations.next_turn(job.record, resume=request.params.resume)
        async with next_turn as conversation, self.slot(request, job):
            await self.answer(request, job, conversation)

    @contextlib.asynccontextmanager
    async def slot(self, request: JobRequest, job: ActiveJob) -> AsyncIterator[None]:
        """The job runs for the length of the block."""
        caller = request.caller
        async with self._scheduler.slot(caller.id, job.record.agent, caller.depth, request.start_interval):
            self.check(request, Catalog.last_readable(self._settings))
            job.start()
            yield

    def private_conversation(self) -> Conversation:
        """For a job that asks its agent more than once."""
        return self._conversations.unnamed()

    async def answer(self, request: JobRequest, job: ActiveJob, conversation: Conversation) -> None:
        """Returns when the job's text ends in a whole answer. The job must have its slot."""
        resolved = resolve(request, Catalog.last_readable(self._settings), self._settings.home)
        if request.is_delegate:
            await self.check_delegate(request.caller, resolved)
        try:
            async with watching_for_changes(job, resolved.turn, self._runs):
                attempt = await self._answer(job, resolved, conversation)
        except ParleyError as error:
            if error.code == Code.RATE_LIMIT:
                self._cooldowns.begin(request.caller, resolved, error)
            raise
        conversation.add(job.record, attempt)

    async def check_delegate(self, caller: Caller, resolved: Resolved) -> None:
        """In a sandbox a delegate changes nothing of the user's, so a read-only client may have one."""
        if caller.max_access == "read" and not await self._confinement.holds(*resolved):
            found = await self._confinement.availability(resolved.turn.env)
            message = f"{resolved.agent.name} would edit with no sandbox, and this session has no write access."
            cure = f'{found.cure} Or the user can set `max_access = "write"` in config.toml.'
            raise ParleyError.failure(Code.FORBIDDEN, message, cure.lstrip())

    async def _answer(self, job: ActiveJob, resolved: Resolved, conversation: Conversation) -> Attempt:
        """Makes attempts until one has answered, and returns that one. They share the job's time-out."""
        agent = resolved.agent
        turn = await self._confinement.confined(agent, resolved.turn)
        deadline = asyncio.get_running_loop().time() + (turn.options.timeout or agent.config.timeout)
        if session := await conversation.take_session(agent.name, turn.cwd):
            attempt = Attempt(job, agent, session.resuming(turn), session.usage)
            try:
                await attempt.run(self._runners, deadline)
                return attempt
            except SessionLost:
                if attempt.reply.length:  # a model has been asked, and a replay would run the prompt twice
                    raise
        attempt = Attempt(job, agent, conversation.replaying(turn))
        await attempt.run(self._runners, deadline)
        return attempt
