"""The one path that every agent's job takes: its place in a conversation, a slot, its agent, and any fallbacks."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec.structs import replace

from parley_daemon.agents.base import Agent
from parley_daemon.agents.launch.confinement import Confinement
from parley_daemon.agents.output.patience import Patience
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.conversations import Conversation, Conversations
from parley_daemon.jobs.inputs.request import JobRequest, Resolved, handed_to, resolve
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.running import fallback, quota_wait
from parley_daemon.jobs.running.asking import Asker
from parley_daemon.jobs.running.attempt import Steered
from parley_daemon.jobs.running.changed_files import watching_for_changes
from parley_daemon.jobs.running.quota_wait import Reset
from parley_daemon.jobs.running.scheduler import Purpose, Scheduler
from parley_daemon.system.sandbox.selection import Sandboxes
from parley_protocol.errors import Code, ParleyError


class Slot:
    """A job's place among the agents that run at once."""

    def __init__(self, scheduler: Scheduler, job: ActiveJob, held: contextlib.AsyncExitStack) -> None:
        self.job = job
        self._scheduler = scheduler
        self._held = held

    async def take(self, request: JobRequest) -> None:
        """Wait for a place for the request's agent. One that the job has for another agent is given back first."""
        agent = request.context.catalog.find(request.params.agent or self.job.record.agent)
        own = request.context.config.agents.get(agent.name)
        counted_as = agent.name if own and own.max_jobs else agent.base
        purpose = Purpose.EDIT if request.is_delegate else Purpose.MEMBER if request.step else Purpose.QUESTION
        place = self._scheduler.slot(
            request.caller.id, counted_as, request.caller.depth, request.start_interval, purpose
        )
        await self.give_back()
        self.job.pause()
        async with self.job.budget.for_agent(self.job.id):
            await self._held.enter_async_context(place)
        self.job.start()

    async def give_back(self) -> None:
        await self._held.aclose()


class Executor:
    """Does the work of jobs that run an agent."""

    def __init__(
        self, scheduler: Scheduler, conversations: Conversations, asker: Asker, sandboxes: Sandboxes, runs: Path
    ) -> None:
        self._scheduler = scheduler
        self._conversations = conversations
        self._asker = asker
        self._sandboxes = sandboxes
        self._runs = runs

    @property
    def running(self) -> int:
        return self._scheduler.taken

    def check(self, request: JobRequest) -> Resolved:
        """Return the request's agent and turn, or raise if it cannot be run now."""
        resolved = resolve(request)
        request.context.catalog.check_names(request.params.fallback)
        if not (request.params.wait_for_quota or _fallbacks(request, resolved.agent)):
            self._asker.check_quota(request.context, resolved)
        return resolved

    async def check_delegate(self, context: JobContext, resolved: Resolved) -> None:
        """Raise if a read-only client asks for a delegate that no sandbox would keep to its copy."""
        confinement = self._confinement(context)
        if context.caller.max_access == "read" and not await confinement.confines_delegate(*resolved):
            found = await confinement.availability(resolved.turn.env)
            message = f"{resolved.agent.name} would edit with no sandbox, and this session has no write access."
            cure = f'{found.cure} Or the user can set `max_access = "write"` in config.toml.'
            raise ParleyError.failure(Code.FORBIDDEN, message, cure.lstrip())

    async def execute(self, request: JobRequest, job: ActiveJob) -> None:
        """Do the whole work of a job that asks one question."""
        next_turn = self._conversations.next_turn(job, resume=request.params.resume)
        async with next_turn as conversation, self.slot(request, job) as slot:
            await self.answer(request, slot, conversation)

    @contextlib.asynccontextmanager
    async def slot(self, request: JobRequest, job: ActiveJob) -> AsyncIterator[Slot]:
        """Wait for a slot, and hold it for the length of the block."""
        async with contextlib.AsyncExitStack() as held:
            job.steering.is_open = True
            slot = Slot(self._scheduler, job, held)
            await slot.take(request)
            yield slot

    def private_conversation(self) -> Conversation:
        """Return a conversation that is not stored, for a job that asks its agent more than once."""
        return self._conversations.unnamed()

    async def answer(self, request: JobRequest, slot: Slot, conversation: Conversation) -> None:
        """Get a whole answer into the job's text, waiting for a spent quota if the request says so."""
        job = slot.job
        waits_left = quota_wait.MOST_WAITS if request.params.wait_for_quota else 0
        async with job.budget.for_agent(job.id):
            while True:
                resets: list[Reset] = []
                try:
                    return await self._ask_in_turn(request, slot, conversation, resets)
                except ParleyError as error:
                    is_worth_it = resets and job.budget.lasts_for(min(resets).seconds_left)
                    if not (waits_left and is_worth_it and error.code in fallback.REASONS):
                        raise
                waits_left -= 1
                await slot.give_back()
                await quota_wait.wait_for(min(resets), job, request.caller.env)
                await slot.take(request)

    async def _ask_in_turn(
        self, request: JobRequest, slot: Slot, conversation: Conversation, resets: list[Reset]
    ) -> None:
        """Ask the request's agent, and then its fallbacks. `resets` gains the spent quotas whose end is known."""
        job = slot.job
        resolved = resolve(request)
        first_agent = resolved.agent.label
        waiting = _fallbacks(request, resolved.agent)
        while True:
            try:
                await self._ask(request, job, resolved, conversation, has_fallback=bool(waiting))
                return
            except ParleyError as error:
                if resets_at := error.data.get("resets_at"):
                    resets.append(Reset(resets_at, resolved.agent.name))
                if not waiting or error.code not in fallback.REASONS:
                    raise
                if (next_request := _next_in_line(request, job, first_agent, waiting)) is None:
                    raise
                request = next_request
                successor = resolve(request).agent.name
                job.warn(
                    f"{resolved.agent.name} could not answer ({error.error_type}), so {successor} was asked. {error}"
                )
            await slot.take(request)
            resolved = resolve(request)

    async def _ask(
        self, request: JobRequest, job: ActiveJob, resolved: Resolved, conversation: Conversation, *, has_fallback: bool
    ) -> None:
        """Ask one agent. Every rule is applied here, so that it holds for a fallback as for the first agent."""
        context = request.context
        confinement = self._confinement(context)
        job.record.agent = resolved.agent.name
        self._asker.check_quota(context, resolved)
        if request.must_not_write and not await confinement.is_read_only(*resolved):
            resolved = resolve(request.with_params(cwd=None))
        agent, turn = resolved
        if request.is_delegate:
            await self.check_delegate(context, resolved)
        if request.is_delegate or (turn.access == "write" and (job.record.changed_files or job.has_acted)):
            turn = replace(turn, prompt=fallback.with_handover(turn.prompt, agent.name, job.record.attempts))
        turn = replace(turn, patience=Patience(context.config.retry_patience, has_fallback))
        async with watching_for_changes(job, turn, self._runs):
            await self._ask_until_no_remark_is_left(context, job, Resolved(agent, turn), conversation)

    async def _ask_until_no_remark_is_left(
        self, context: JobContext, job: ActiveJob, resolved: Resolved, conversation: Conversation
    ) -> None:
        """Ask the agent, and ask it again after each remark. It has the whole time-out each time."""
        agent, turn = resolved
        said = None
        while True:
            deadline = asyncio.get_running_loop().time() + (turn.options.timeout or 0)
            steered = replace(turn, prompt=job.steering.prompt(turn.prompt, said))
            confined = Resolved(agent, await self._confinement(context).confined(agent, steered))
            try:
                attempt = await self._asker.ask(context, job, confined, conversation, deadline)
            except Steered as interruption:
                attempt = interruption.attempt
            if not job.steering.has_news:
                break
            job.budget.raise_if_spent()
            conversation.go_on_from(attempt)
            said = job.text_of_last_attempt()
        job.steering.is_open = False
        conversation.add(attempt)

    def _confinement(self, context: JobContext) -> Confinement:
        return Confinement(context.config, context.home, self._sandboxes)


def _fallbacks(request: JobRequest, agent: Agent) -> list[str]:
    """Return the agents that may take over this job. In a panel, its other members are left out."""
    listed = agent.config.fallback if request.params.fallback is None else request.params.fallback
    names = [name for name in dict.fromkeys(listed) if name.lower() != agent.label.lower()]
    return [name for name in names if request.roster is None or request.roster.is_free(name, agent.label)]


def _next_in_line(request: JobRequest, job: ActiveJob, first_agent: str, waiting: list[str]) -> JobRequest | None:
    """Take fallbacks off `waiting` until one can have the job, and return the request for that one."""
    if request.params.access == "write" and (job.record.changed_files or job.has_acted):
        job.warn("No fallback was asked, because the job may have edited your files already.")
        return None
    while waiting:
        name = waiting.pop(0)
        try:
            agent = resolve(handed_to(name, request)).agent
        except ParleyError as error:
            job.warn(f"The fallback {name} was passed over. {error}")
            continue
        if request.roster is None or request.roster.take(agent.label, first_agent):
            return handed_to(name, request)
    return None
