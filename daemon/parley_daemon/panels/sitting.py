"""A panel at work: it starts its members' jobs, shows their progress as its own, and takes them along when it ends."""

import asyncio
from collections.abc import Callable, Iterable

from parley_daemon.agents.reply import TOKEN_FIELDS, Reply
from parley_daemon.jobs.board import Board
from parley_daemon.jobs.live import LiveJob
from parley_daemon.jobs.plan import Plan
from parley_daemon.processes import uninterrupted
from parley_protocol.agents import Usage
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import GetParams, Job
from parley_protocol.panels import Contribution

_KEPT_CHARACTERS = 200_000


class Sitting:
    """`say` adds to the panel's own text, which is what a watcher sees. `save` stores its result so far."""

    def __init__(self, board: Board, reply: Reply, plan: Callable[[str, str], Plan], save: Callable[[], None]) -> None:
        self.save = save
        self.stage = ""
        self._board = board
        self._reply = reply
        self._plan = plan
        self._states: dict[str, str] = {}
        self._members: list[LiveJob] = []

    def say(self, text: str) -> None:
        self._reply.write(text)
        self._show()

    async def ask(self, agent: str, prompt: str) -> Contribution:
        """A failure is a contribution too, so one agent never sinks the panel."""
        try:
            live = self._board.submit(self._plan(agent, prompt))
        except ParleyError as error:
            self._show(agent, f"failed ({error.error_type})")
            return Contribution(False, error=error.message, error_type=error.error_type, suggestion=error.suggestion)
        self._members.append(live)

        async def observe(job: Job, _text: str) -> None:
            self._show(agent, job.activity)

        await self._board.follow(live.job.job_id, observe)
        job = await self._board.get(GetParams(live.job.job_id, limit=_KEPT_CHARACTERS))
        self._show(agent, f"failed ({job.error_type})" if job.error else "done")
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
        )

    async def adjourn(self) -> None:
        async def end_members() -> None:
            for live in self._members:
                live.cancel()
            await asyncio.gather(*(live.ended() for live in self._members))

        await uninterrupted(end_members())
        self._reply.usage = _total_usage(live.job.usage for live in self._members)

    def _show(self, agent: str | None = None, state: str = "") -> None:
        if agent:
            self._states[agent] = state.replace("|", "¦")[:60]
        self._reply.working(" | ".join(filter(None, (self.stage, *(f"{a}: {s}" for a, s in self._states.items())))))


def _total_usage(usages: Iterable[Usage | None]) -> Usage | None:
    known = [usage for usage in usages if usage]
    return Usage(*(sum(getattr(usage, name) for usage in known) for name in TOKEN_FIELDS)) if known else None
