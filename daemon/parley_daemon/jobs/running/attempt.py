"""One run of one agent for a job."""

import asyncio
import os
import time

from parley_daemon.agents.base import Agent
from parley_daemon.agents.output.events import (
    AgentEvent,
    MessageBreak,
    Retry,
    SessionInfo,
    Text,
    ToolCall,
    UsageReport,
    Working,
)
from parley_daemon.agents.output.faults import asks_for_login
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.runners.dispatch import Runners
from parley_daemon.agents.turn import Turn
from parley_daemon.jobs.job import ActiveJob, interruption, status_after
from parley_daemon.jobs.running.budget import tokens_in
from parley_daemon.jobs.usage import total_usage, usage_of_turn
from parley_daemon.system.clock import now
from parley_daemon.system.log import explain
from parley_protocol.agents import Usage
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Action, Event, JobAttempt

_TARGET_CHARACTERS = 2000
_ACTIVITY_CHARACTERS = 200
_VERBS: dict[Action | None, str] = {"read": "reading", "search": "searching", "edit": "editing", "command": "running"}
_NO_USAGE = Usage()
_NEW_CALL = Event(seq=0, time="", attempt=0, kind="tool", action="other", status="running")


class Steered(ParleyError):
    """A remark has interrupted an attempt."""

    attempt: "Attempt"


class Attempt:
    """Runs a turn, and derives the job's text, trail, activity line, model and usage from the agent's events."""

    def __init__(self, job: ActiveJob, agent: Agent, turn: Turn, earlier_turns: Usage = _NO_USAGE) -> None:
        """Prepare the run. `earlier_turns` is what the CLI's session had used before, if the turn resumes one."""
        self.agent = agent
        self.turn = turn
        self.reply = Reply(self._on_event, job.drain, turn.patience)
        self.record = JobAttempt(number=len(job.record.attempts) + 1, agent=agent.name, started_at=now())
        self._job = job
        self._earlier_turns = earlier_turns
        self._tool_calls: dict[str, Event] = {}

    @property
    def session_usage(self) -> Usage:
        """What the CLI's session has used, this turn included."""
        return total_usage((self._earlier_turns, self.record.usage)) or _NO_USAGE

    async def run(self, runners: Runners, deadline: float) -> None:
        """Returns when the job's text ends in a whole answer. `deadline` is on the event loop's clock."""
        job = self._job
        job.record.attempts.append(self.record)
        job.record.agent = self.agent.name
        job.record.base = self.agent.base if self.agent.base != self.agent.name else None
        if self.agent.warning:
            job.warn(self.agent.warning)
        job.trail.add(self.record.number, "start", agent=self.agent.name)
        if job.text_length:
            job.say("\n\n")
        text_start = job.record.attempt_start = job.text_length
        started = time.monotonic()
        error = None
        try:
            if self.record.number > 1:  # after a crash, the record says whose output lies in the job's folder
                await job.save_now()
            await self._run_until(runners, deadline)
            job.answer_start = text_start + self.reply.answer_start
            if self.record.usage is None and (warning := job.budget.note_no_usage(self.agent.name)):
                job.warn(warning)
        except asyncio.CancelledError:
            error = job.error or job.budget.error() or interruption()
            raise
        except Exception as exception:
            error = explain(exception)
            raise error from None
        finally:
            self._end(error, time.monotonic() - started)

    async def _run_until(self, runners: Runners, deadline: float) -> None:
        steering = self._job.steering
        try:
            async with asyncio.timeout_at(deadline) as timeout:
                with steering.interrupting(timeout):
                    await runners.run(self.agent, self.turn, self._job.id, self.reply)
        except TimeoutError:
            raise (self._steered() if steering.has_news else self._timed_out()) from None

    def _steered(self) -> Steered:
        error = Steered(Code.CANCELLED, "A remark interrupted it.", {"error_type": "steered"})
        error.attempt = self
        return error

    def _timed_out(self) -> ParleyError:
        message = f"{self.agent.name} did not finish within {self.turn.options.timeout:g} s."
        printed = self.reply.last_printed()
        said = self.reply.last_message.tail.strip()
        if printed or said:
            message += f" The last that it printed: {printed or said}"
        if asks_for_login(printed) or (self.reply.length == self.reply.last_message.length and asks_for_login(said)):
            cure = f"It seems to have been waiting for a log-in. {self.agent.login_hint}"
            return ParleyError.failure(Code.TIMEOUT, message, cure)
        return ParleyError.failure(Code.TIMEOUT, message, "Raise `timeout`, or ask for less.")

    def _end(self, error: ParleyError | None, duration: float) -> None:
        record = self.record
        record.status = status_after(error)
        record.duration = duration
        if error:
            record.error = error.message
            record.error_type = error.error_type
        trail = self._job.trail
        for call in self._tool_calls.values():
            if call.status == "running":
                trail.update(call, status="interrupted")
        if record.usage:
            trail.add(record.number, "usage", usage=record.usage)
        trail.add(record.number, "end", status=record.status, error_type=record.error_type)

    def _on_event(self, event: AgentEvent) -> None:
        job = self._job
        match event:
            case Text(text):
                job.say(text)
                job.report("answering")
            case MessageBreak():
                job.trail.add(self.record.number, "text", offset=job.text_length)
            case ToolCall():
                self._on_tool_call(event)
            case Working(activity):
                job.report(repair(activity[:_ACTIVITY_CHARACTERS]))
            case Retry(error, wait):
                job.trail.add(self.record.number, "retry", error_type=error.error_type)
                when = f" in {wait:.0f} s" if wait >= 1 else ""
                cause = " ".join(error.message.split())
                job.report(repair(f"retrying ({error.error_type}){when}. {cause}"[:_ACTIVITY_CHARACTERS]))
            case SessionInfo():
                job.record.model = self.record.model = self.reply.model
            case UsageReport():
                counted = tokens_in(self.record.usage)
                self.record.usage = usage_of_turn(event, self._earlier_turns)
                job.budget.add(job.id, tokens_in(self.record.usage) - counted)
                job.record.usage = total_usage(attempt.usage for attempt in job.record.attempts)

    def _on_tool_call(self, call: ToolCall) -> None:
        trail = self._job.trail
        known = self._tool_calls.get(call.id)
        event = known or _NEW_CALL
        action = call.action or event.action
        fields = {
            "action": action,
            "tool": repair(call.tool[:100]) if call.tool else event.tool,
            "target": self._shown(call.target, action) if call.target else event.target,
            "status": "failed" if event.status == "failed" else call.status or event.status,
        }
        event = trail.update(known, **fields) if known else trail.add(self.record.number, "tool", **fields)
        self._tool_calls[call.id] = event
        self._job.has_acted |= action in ("edit", "command")
        if call.status != "failed":
            self._job.report(_activity_of(event))
        if event.status == "completed" and action == "edit" and event.target and not self.turn.workspace:
            self._job.note_changed_files([event.target])
        if event.status != "running":  # the model is about to be asked again
            self._job.budget.raise_if_spent()

    def _shown(self, target: str, action: Action | None) -> str:
        """Return a tool's target as the trail shows it: shortened, and relative if it is a path inside the folder."""
        target = repair(target[:_TARGET_CHARACTERS])
        if action in ("read", "edit"):
            target = os.path.normpath(target)
        return target if action == "command" else target.removeprefix(f"{self.turn.cwd}/")


def _activity_of(call: Event) -> str:
    if call.target and call.action in _VERBS:
        return f"{_VERBS[call.action]} {' '.join(call.target.split())}"[:_ACTIVITY_CHARACTERS]
    return f"using {call.tool or call.target or 'a tool'}"[:_ACTIVITY_CHARACTERS]
