"""The one path that every agent's job takes: its place in a conversation, a slot, and its attempts."""

import asyncio
from pathlib import Path

from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.confinement import Confinement
from parley_daemon.agents.faults import SessionLost
from parley_daemon.agents.runners.dispatch import Runners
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
        caller = request.caller
        async with (
            self._conversations.next_turn(job.record, resume=request.params.resume) as conversation,
            self._scheduler.slot(caller.id, job.record.agent, caller.depth, request.start_interval),
        ):
            resolved = self.check(request, Catalog.last_readable(self._settings))
            job.start()
            try:
                async with watching_for_changes(job, resolved.turn, self._runs):
                    attempt = await self._answer(job, resolved, conversation)
            except ParleyError as error:
                if error.code == Code.RATE_LIMIT:
                    self._cooldowns.begin(caller, resolved, error)
                raise
            conversation.add(job.record, attempt)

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
