"""The one path that every agent's job takes: its place in a conversation, a slot, its agent, and any fallbacks."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec.structs import replace

from parley_daemon.agents.base import Agent
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.launch.confinement import Confinement
from parley_daemon.agents.output.patience import Patience
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.conversations import Conversation, Conversations
from parley_daemon.jobs.inputs.request import JobRequest, Resolved, handed_to, resolve
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.running import fallback
from parley_daemon.jobs.running.asking import Asker
from parley_daemon.jobs.running.changed_files import watching_for_changes
from parley_daemon.jobs.running.scheduler import Scheduler
from parley_protocol.errors import Code, ParleyError


class Executor:
    """Does the work of jobs that run an agent."""

    def __init__(
        self, settings: SettingsFile, conversations: Conversations, asker: Asker, confinement: Confinement, runs: Path
    ) -> None:
        self._settings = settings
        self._conversations = conversations
        self._asker = asker
        self._confinement = confinement
        self._runs = runs
        self._scheduler = Scheduler(settings.last_config)
        self._slots: dict[str, contextlib.AsyncExitStack] = {}

    @property
    def running(self) -> int:
        return self._scheduler.taken

    def check(self, request: JobRequest, catalog: Catalog) -> Resolved:
        """Raises if the request cannot be run now."""
        resolved = resolve(request, catalog, self._settings.home)
        catalog.check_names(request.params.fallback)
        if not _fallbacks(request, resolved.agent):
            self._asker.check_quota(request.caller, resolved)
        return resolved

    async def execute(self, request: JobRequest, job: ActiveJob) -> None:
        """The whole work of a job that asks one question."""
        next_turn = self._conversations.next_turn(job, resume=request.params.resume)
        async with next_turn as conversation, self.slot(request, job) as resolved:
            await self._answer(request, job, conversation, resolved)

    @contextlib.asynccontextmanager
    async def slot(self, request: JobRequest, job: ActiveJob) -> AsyncIterator[Resolved]:
        """The job runs for the length of the block."""
        try:
            async with contextlib.AsyncExitStack() as self._slots[job.id]:
                await self._take_slot(request, job)
                resolved = self.check(request, Catalog.last_readable(self._settings))
                job.start()
                yield resolved
        finally:
            del self._slots[job.id]

    def private_conversation(self) -> Conversation:
        """For a job that asks its agent more than once."""
        return self._conversations.unnamed()

    async def answer(self, request: JobRequest, job: ActiveJob, conversation: Conversation) -> None:
        """Returns when the job's text ends in a whole answer. The job must have its slot."""
        await self._answer(request, job, conversation, self._resolve(request))

    async def _answer(
        self, request: JobRequest, job: ActiveJob, conversation: Conversation, resolved: Resolved
    ) -> None:
        member = resolved.agent.label
        waiting = _fallbacks(request, resolved.agent)
        deadline = asyncio.get_running_loop().time() + (resolved.turn.options.timeout or 0)
        while True:
            try:
                await self._ask(request, job, resolved, conversation, deadline, has_fallback=bool(waiting))
                return
            except ParleyError as error:
                if not waiting or error.code not in fallback.REASONS:
                    raise
                failed = resolved.agent.name
                if (next_request := self._next_in_line(request, job, member, waiting)) is None:
                    raise
                request = next_request
                resolved = self._resolve(request)
                job.warn(f"{failed} could not answer ({error.error_type}), so {resolved.agent.name} was asked. {error}")
            await self._take_slot(request, job)

    async def check_delegate(self, caller: Caller, resolved: Resolved) -> None:
        """In a sandbox a delegate changes nothing of the user's, so a read-only client may have one."""
        if caller.max_access == "read" and not await self._confinement.holds(*resolved):
            found = await self._confinement.availability(resolved.turn.env)
            message = f"{resolved.agent.name} would edit with no sandbox, and this session has no write access."
            cure = f'{found.cure} Or the user can set `max_access = "write"` in config.toml.'
            raise ParleyError.failure(Code.FORBIDDEN, message, cure.lstrip())

    async def _ask(
        self,
        request: JobRequest,
        job: ActiveJob,
        resolved: Resolved,
        conversation: Conversation,
        deadline: float,
        *,
        has_fallback: bool,
    ) -> None:
        agent, turn = resolved
        job.record.agent = agent.name
        self._asker.check_quota(request.caller, resolved)
        if request.is_delegate:
            await self.check_delegate(request.caller, resolved)
            if any(attempt.agent != agent.name for attempt in job.record.attempts):
                turn = replace(turn, prompt=f"{turn.prompt}\n\n{fallback.TAKING_OVER}")
        turn = replace(turn, patience=Patience(self._settings.last_config().retry_patience, has_fallback))
        async with watching_for_changes(job, turn, self._runs):
            confined = Resolved(agent, await self._confinement.confined(agent, turn))
            attempt = await self._asker.ask(request.caller, job, confined, conversation, deadline)
        conversation.add(attempt)

    def _next_in_line(self, request: JobRequest, job: ActiveJob, member: str, waiting: list[str]) -> JobRequest | None:
        """Takes fallbacks off `waiting` until one can have the job."""
        if request.params.access == "write" and (job.record.changed_files or job.has_acted):
            job.warn("No fallback was asked, because the job may have edited your files already.")
            return None
        while waiting:
            name = waiting.pop(0)
            try:
                agent = self._resolve(handed_to(name, request)).agent
            except ParleyError as error:
                job.warn(f"The fallback {name} was passed over. {error}")
                continue
            if request.roster is None or request.roster.take(agent.label, member):
                return handed_to(name, request)
        return None

    def _resolve(self, request: JobRequest) -> Resolved:
        return resolve(request, Catalog.last_readable(self._settings), self._settings.home)

    async def _take_slot(self, request: JobRequest, job: ActiveJob) -> None:
        """Gives back any that the job has, since that one counts for another agent."""
        caller = request.caller
        agent = Catalog.last_readable(self._settings).find(request.params.agent or job.record.agent)
        own = self._settings.last_config().agents.get(agent.name)
        counted_as = agent.name if own and own.max_jobs else agent.base
        held = self._slots[job.id]
        await held.aclose()
        await held.enter_async_context(
            self._scheduler.slot(caller.id, counted_as, caller.depth, request.start_interval)
        )


def _fallbacks(request: JobRequest, agent: Agent) -> list[str]:
    """In a panel, not those that are in it already."""
    listed = agent.config.fallback if request.params.fallback is None else request.params.fallback
    names = [name for name in dict.fromkeys(listed) if name.lower() != agent.label.lower()]
    return [name for name in names if request.roster is None or request.roster.is_free(name, agent.label)]
