"""A panel at work: it starts its members' jobs, shows their progress as its own, and takes them along when it ends."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from parley_common.markdown import closed
from parley_daemon.jobs.inputs.request import JobRequest
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.service import JobService, JobUpdate, Work
from parley_daemon.jobs.usage import total_usage
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_daemon.system.tasks import uninterrupted
from parley_protocol.codec import repair
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import GetParams
from parley_protocol.panels import Contribution

_KEPT_CHARACTERS = 200_000
_STATE_CHARACTERS = 60


class PanelRun:
    """What the work of a panel's job is done with. It lives as long as that job runs."""

    def __init__(self, jobs: JobService, job: ActiveJob, template: JobRequest, save: Callable[[], object]) -> None:
        """Each member's request is `template` with an agent and a prompt. `save` stores the result so far."""
        self.save = save
        self._stage = ""
        """Shown above the members' states."""
        self._jobs = jobs
        self._job = job
        self._template = template
        self._states: dict[str, str] = {}
        self._members: list[ActiveJob] = []

    def say(self, text: str) -> None:
        """Adds to the panel's own text, which is what a watcher sees."""
        self._job.say(repair(text))
        self._report()

    async def ask(
        self,
        agent: str,
        prompt: str,
        *,
        conversation: str | None = None,
        workspace: WorkspaceView | None = None,
        in_empty_folder: bool = False,
    ) -> Contribution:
        """A failure is a contribution too, so one agent never sinks the panel."""
        params = replace(self._template.params, agent=agent, prompt=prompt, conversation=conversation)
        params = replace(params, cwd=None) if in_empty_folder else params
        try:
            member = self._jobs.submit(replace(self._template, params=params, workspace=workspace))
            self._members.append(member)
            asked = member.record.agent
            await member.accepted()
        except ParleyError as error:
            self._set_state(agent, f"failed ({error.error_type})")
            return Contribution(
                False,
                error=error.message,
                error_type=error.error_type,
                suggestion=error.suggestion,
                agent=agent,
                resets_at=error.data.get("resets_at"),
            )
        await self.follow(agent, member)
        job = await self._jobs.get(GetParams(member.id, limit=_KEPT_CHARACTERS))
        return Contribution(
            success=job.error is None,
            job_id=job.job_id,
            response=None if job.error else job.text,
            partial_text=(job.text or None) if job.error else None,
            next_offset=job.next_offset,
            model=job.model,
            usage=job.usage,
            duration=round(job.duration, 3),
            error=job.error,
            error_type=job.error_type,
            suggestion=job.suggestion,
            agent=agent if job.agent == asked else job.agent,
            resets_at=job.resets_at,
            warnings=job.warnings,
            data=job.data,
        )

    def start(self, record: JobRecord, prompt: str, work: Work) -> ActiveJob:
        """Starts a member whose work is more than one question."""
        record.parent = self._job.id
        member = self._jobs.submit_work(self._template.caller, record, prompt, work)
        self._members.append(member)
        return member

    async def follow(self, label: str, member: ActiveJob) -> None:
        """Shows what a member is doing, until it has ended."""

        async def observe(update: JobUpdate) -> None:
            self._set_state(label, update.job.activity)

        await self._jobs.follow(member.id, observe)
        self._set_state(label, f"failed ({member.error.error_type})" if member.error else "done")

    def set_stage(self, stage: str) -> None:
        self._stage = stage
        self._report()

    async def close(self) -> None:
        """Ends the members that are still running, and makes their usage the panel's."""

        async def end_members() -> None:
            for member in self._members:
                member.cancel()
            await asyncio.gather(*(member.ended() for member in self._members))
            self._job.record.usage = total_usage(member.record.usage for member in self._members)

        await uninterrupted(end_members())

    def _set_state(self, agent: str, state: str) -> None:
        self._states[agent] = state[:_STATE_CHARACTERS]
        self._report()

    def _report(self) -> None:
        lines = [self._stage] if self._stage else []
        lines += [f"{agent}: {state}" for agent, state in self._states.items()]
        self._job.report(" | ".join(lines), lines)


def said(answer: Contribution) -> str:
    """For the panel's own text."""
    return "\n\n".join((*answer.warnings, closed(answer.response or f"Failed: {answer.error}")))
