"""Gets one agent's answer for a job, and keeps account of what that used."""

import contextlib

from msgspec.structs import replace

from parley_daemon.agents.accounts.quotas import Quotas
from parley_daemon.agents.launch.preparation import empty_turn
from parley_daemon.agents.output.faults import SessionLost
from parley_daemon.agents.runners.dispatch import Runners
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.conversations import Conversation
from parley_daemon.jobs.inputs.kept_attachments import KeptAttachments
from parley_daemon.jobs.inputs.request import Resolved
from parley_daemon.jobs.inputs.schemas import Schemas
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.ledger import Ledger
from parley_daemon.jobs.running.attempt import Attempt
from parley_daemon.system.platforms import IS_MACOS
from parley_protocol.errors import Code, ParleyError

_QUOTED_CHARACTERS = 50_000
_CORRECTION = "That answer does not fit the JSON Schema: {}. Give it again so that it does, and do nothing else."
_BRIDGE = "parley-mcp"
_WITHHELD = (
    "If it works in your terminal, this MCP host may keep a variable from Parley: `parley doctor` there names the cure."
)
_KEYCHAIN = (
    "A daemon that was started over SSH or by launchd cannot read the keychain: "
    "run `parley daemon stop`, and then `parley daemon start` in a terminal window."
)


class Asker:
    """Runs attempts, and tells the quotas and the ledger how each went."""

    def __init__(
        self,
        runners: Runners,
        quotas: Quotas,
        ledger: Ledger,
        schemas: Schemas,
        attachments: KeptAttachments,
    ) -> None:
        self._attachments = attachments
        self._schemas = schemas
        self._runners = runners
        self._quotas = quotas
        self._ledger = ledger

    def check_quota(self, context: JobContext, resolved: Resolved) -> None:
        try:
            if not resolved.turn.options.ignore_cooldown:
                self._quotas.check(*resolved)
        except ParleyError as error:
            self._add_cure(error, context, resolved)
            raise

    async def ask(
        self, context: JobContext, job: ActiveJob, resolved: Resolved, conversation: Conversation, deadline: float
    ) -> Attempt:
        """Returns the attempt that has answered."""
        attempt = await self._continue(context, job, resolved, conversation, deadline)
        if (problem := await self._take_data(job, attempt)) is None:
            return attempt
        attempt = await self._run(context, job, _correction(job, attempt, problem), deadline)
        if (problem := await self._take_data(job, attempt)) is None:
            return attempt
        raise resolved.agent.fault(f"its answer does not fit the schema: {problem}.", Code.INVALID_ANSWER)

    async def _take_data(self, job: ActiveJob, attempt: Attempt) -> str | None:
        """With a schema, makes the job's answer just the JSON, or else returns what is wrong with it."""
        if (schema := attempt.turn.options.schema) is None:
            return None
        said = job.answer_so_far()
        source, problem = await self._schemas.read(said, schema)
        if source is None:
            return problem
        if source != said.strip():
            job.say("\n\n")
            job.answer_start = job.text_length
            job.say(source)
        job.record.has_data = True
        return None

    async def _continue(
        self, context: JobContext, job: ActiveJob, resolved: Resolved, conversation: Conversation, deadline: float
    ) -> Attempt:
        agent, turn = resolved
        await self._attachments.keep(job, turn, may_store=context.config.store_prompts)
        earlier = conversation.earlier_turns()
        if session := conversation.take_session(agent.name, turn.cwd):
            resumed = await self._attachments.with_earlier(job, agent, session.resuming(turn), earlier)
            attempt = Attempt(job, agent, resumed, session.usage)
            try:
                return await self._run(context, job, attempt, deadline)
            except SessionLost:
                if attempt.reply.length:  # a model has been asked, and a replay would run the prompt twice
                    raise
        replayed = await self._attachments.with_earlier(job, agent, conversation.replaying(turn), earlier)
        return await self._run(context, job, Attempt(job, agent, replayed), deadline)

    async def _run(self, context: JobContext, job: ActiveJob, attempt: Attempt, deadline: float) -> Attempt:
        agent = attempt.agent
        is_new_job = all(earlier.agent != agent.name for earlier in job.record.attempts)
        cooldown = context.config.cooldown_seconds
        try:
            await attempt.run(self._runners, deadline)
        except ParleyError as error:
            self._quotas.learn(agent, attempt.turn, attempt.reply, error, cooldown)
            self._add_cure(error, context, Resolved(agent, attempt.turn))
            raise
        finally:
            self._ledger.add(agent.name, attempt.record.usage, is_new_job=is_new_job)
        self._quotas.learn(agent, attempt.turn, attempt.reply, None, cooldown)
        return attempt

    def _add_cure(self, error: ParleyError, context: JobContext, failed: Resolved) -> None:
        cures = [error.suggestion]
        if error.code == Code.RATE_LIMIT:
            available = error.data["available_agents"] = self._available(context, failed)
            cures.append(f"Available now: {', '.join(available) or 'none'}.")
        if error.code == Code.AUTHENTICATION and context.caller.client == _BRIDGE:
            cures.append(_WITHHELD)
        if error.code == Code.AUTHENTICATION and IS_MACOS:
            cures.append(_KEYCHAIN)
        error.data["suggestion"] = " ".join(cures)

    def _available(self, context: JobContext, failed: Resolved) -> list[str]:
        with contextlib.suppress(ParleyError):
            return [
                agent.name
                for agent in context.catalog.installed(context.caller.env)
                if agent.name != failed.agent.name
                and not agent.only_when_named
                and self._quotas.is_available(agent, empty_turn(agent, context.caller, context.home))
            ]
        return []


def _correction(job: ActiveJob, first: Attempt, problem: str) -> Attempt:
    """Return the attempt that asks for an answer which fits the schema. It may not edit, so no work is done twice."""
    turn = replace(first.turn, access="read", prompt=_CORRECTION.format(problem))
    if session_id := first.reply.session_id:
        return Attempt(job, first.agent, replace(turn, resume=session_id, attached=()), first.session_usage)
    said = job.answer_so_far()[:_QUOTED_CHARACTERS]
    return Attempt(
        job, first.agent, replace(turn, prompt=f"{first.turn.prompt}\n\nYou answered:\n{said}\n\n{turn.prompt}")
    )
