"""A job made of jobs. It starts its members, shows their progress as its own, and takes them along when it ends."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable

from parley_daemon.jobs.groups.journal import Journal, outcome_of
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.service import JobService, JobUpdate
from parley_daemon.jobs.usage import total_usage
from parley_daemon.system.tasks import uninterrupted
from parley_protocol.codec import repair
from parley_protocol.delegation import Delegation
from parley_protocol.errors import Code, ParleyError
from parley_protocol.panels import Meeting, PanelAnswers
from parley_protocol.reviews import Review

SubmitMember = Callable[[JobRecord | None], ActiveJob]
"""Starts a member's job. It is given the member's earlier record if that was cut short, and else None."""

_STATE_CHARACTERS = 60


class JobGroup:
    """A running job, and its members. Each member does one named step, by which it is found again after a resume."""

    def __init__(self, jobs: JobService, journal: Journal, earlier_members: Iterable[JobRecord]) -> None:
        self.jobs = jobs
        self.job = journal.job
        self.journal = journal
        self._members = {record.step: record for record in earlier_members if record.step}
        self._started: dict[str, ActiveJob] = {}
        self._stage = ""
        self._states: dict[str, str] = {}
        self._resets: dict[str, str | None] = {}

    def say(self, text: str) -> None:
        """Add to the job's own text, which is what a watcher sees."""
        self.job.say(repair(text))
        self._report()

    def set_stage(self, stage: str, *, forgets_members: bool = False) -> None:
        """Show a line such as "round 2 of 5" above the members' states, or with `forgets_members` in their place."""
        if forgets_members:
            self._states.clear()
        self._stage = stage
        self._report()

    def set_state(self, label: str, state: str) -> None:
        """Show what one member is doing, or how it has ended."""
        self._states[label] = state[:_STATE_CHARACTERS]
        self._report()

    def earlier_member(self, step: str) -> JobRecord | None:
        """Return the member that was started for this step, if any."""
        return self._members.get(step)

    def start_member(self, step: str, submit: SubmitMember) -> JobRecord:
        """Start the member that does this step, unless it has done so already, and return its record."""
        earlier = self._members.get(step)
        if earlier and (not earlier.was_cut_short or self.journal.result(_given_up(earlier), bool)):
            return earlier
        member = submit(earlier)
        self._started[member.id] = member
        self._members[step] = member.record
        return member.record

    async def follow(self, label: str, record: JobRecord, outcome: Callable[[], str] = lambda: "done") -> None:
        """Show what a member is doing until it has ended, and then its `outcome` or its failure.

        A member that fails does not end the group, unless the disk is at fault: then the group can be resumed later.
        """

        async def observe(update: JobUpdate) -> None:
            self._note_reset(label, None if update.job.ended else update.job.resets_at)
            self.set_state(label, update.job.activity)

        if member := self._started.get(record.job_id):
            with contextlib.suppress(ParleyError):  # a member that could not be stored is not found
                await self.jobs.follow(member.id, observe)
            await member.ended()
            self._note_reset(label, None)
            if member.error and member.error.code == Code.STORAGE:
                raise member.error
        self.raise_if_stopped()
        if record.was_cut_short:
            self.journal.keep(_given_up(record), True)
        self.set_state(label, outcome_of(record.status, record.error_type) if record.error else outcome())

    def report_budget(self, result: Delegation | Review | PanelAnswers | Meeting) -> None:
        """Say in the result, and in the job's warnings, if a bound has ended the run early or cannot hold."""
        budget = self.job.budget
        result.stopped_by = budget.stopped_by
        result.warnings = list(dict.fromkeys((*budget.warnings, *result.warnings)))
        for warning in budget.warnings:
            self.job.warn(warning)

    def raise_if_stopped(self) -> None:
        """Raise if the whole job was cancelled or interrupted, so that no step takes that for its own result."""
        if self.job.error:
            raise self.job.error

    def cancel_members(self) -> None:
        """Cancel the members that still run. The job goes on."""
        for member in self._started.values():
            member.cancel()

    async def end_members(self) -> None:
        """Cancel the members that still run, wait for them, and make the usage of all members the job's own."""

        async def end() -> None:
            self.cancel_members()
            await asyncio.gather(*(member.ended() for member in self._started.values()))
            self.job.record.usage = total_usage(record.usage for record in self._members.values())

        await uninterrupted(end())

    def _note_reset(self, label: str, resets_at: str | None) -> None:
        """Note until when a member waits for a quota. The job shows the earliest such time as its own."""
        self._resets[label] = resets_at
        self.job.record.resets_at = min(filter(None, self._resets.values()), default=None)

    def _report(self) -> None:
        lines = [self._stage] if self._stage else []
        lines += [f"{label}: {state}" for label, state in self._states.items()]
        self.job.report(" | ".join(lines), lines)


def _given_up(member: JobRecord) -> str:
    """Return the journal's name for the fact that the user cancelled this member alone, so that it stays cancelled."""
    return f"{member.job_id} given up"
