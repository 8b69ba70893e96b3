"""`max_tokens` and `max_seconds`: the bounds of a whole run, which a job shares with all its members.

Once the tokens are spent, no agent goes on. Checks do, since they use none and a finished patch deserves its evidence.
Once the time is up, checks stop too. Work that is stopped raises `OverBudget`.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from parley_protocol.agents import Bound, RunOptions, Usage
from parley_protocol.errors import Code, ParleyError

_NO_BOUNDS = RunOptions()


class OverBudget(ParleyError):
    """The run has reached one of its bounds."""


class Budget:
    """What a run may still use."""

    def __init__(self, bounds: RunOptions = _NO_BOUNDS, used: Usage | None = None, seconds: float = 0) -> None:
        """A run that is resumed has `used` some tokens and `seconds` already."""
        self.stopped_by: Bound | None = None
        """The bound that has kept some work from being done."""
        self._bounds = bounds
        self._tokens = tokens_in(used)
        self._deadline = None if bounds.max_seconds is None else time.monotonic() + bounds.max_seconds - seconds
        self._agents: dict[asyncio.Timeout, str] = {}
        """The waits and runs of agents that are under way, each with its job."""
        self._uncounted: dict[str, None] = {}

    @property
    def warnings(self) -> list[str]:
        """Why the run ended early, and for which agents `max_tokens` cannot hold."""
        return [*([self._error(self.stopped_by).message] if self.stopped_by else []), *self._uncounted]

    def lasts_for(self, seconds: float) -> bool:
        return self._deadline is None or time.monotonic() + seconds < self._deadline

    def allows_another_turn(self) -> bool:
        """Return whether an agent may be asked. Call it only if one would be: a refusal counts as an early end."""
        bound = self._reached()
        self.stopped_by = bound or self.stopped_by
        return bound is None

    def raise_if_spent(self) -> None:
        if error := self.error():
            raise error

    def error(self) -> OverBudget | None:
        """Return the error for an agent that is stopped now, if a bound has been reached."""
        bound = self._reached()
        return bound and self._stop(bound)

    def add(self, job_id: str, tokens: int) -> None:
        """Count what a job's agent has used. If that spends the tokens, the agents of the other jobs are stopped.

        Its own is left alone, since most CLIs report their usage just before they end.
        """
        self._tokens += tokens
        if self._reached():
            for timeout, owner in self._agents.items():
                if owner != job_id and not timeout.expired():
                    timeout.reschedule(0)

    def note_no_usage(self, agent: str) -> str | None:
        """Note that an agent has answered without reporting its usage, and return the warning, if one is due."""
        if self._bounds.max_tokens is None:
            return None
        warning = f"{agent} reports no usage, so `max_tokens` cannot hold for it. `max_seconds` would."
        self._uncounted[warning] = None
        return warning

    @contextlib.asynccontextmanager
    async def for_agent(self, job_id: str) -> AsyncIterator[None]:
        """Run the block until either bound is reached."""
        self.raise_if_spent()
        async with self.in_time() as timeout:
            self._agents[timeout] = job_id
            try:
                yield
            finally:
                del self._agents[timeout]

    @contextlib.asynccontextmanager
    async def in_time(self) -> AsyncIterator[asyncio.Timeout]:
        """Run the block until the time is up."""
        if not self.lasts_for(0):
            raise self._stop("max_seconds")
        try:
            async with asyncio.timeout_at(self._deadline) as timeout:
                yield timeout
        except TimeoutError:
            if not timeout.expired():
                raise
            raise self._stop(self._reached() or "max_seconds") from None

    def _reached(self) -> Bound | None:
        if not self.lasts_for(0):
            return "max_seconds"
        most = self._bounds.max_tokens
        return "max_tokens" if most is not None and self._tokens >= most else None

    def _stop(self, bound: Bound) -> OverBudget:
        self.stopped_by = bound
        return self._error(bound)

    def _error(self, bound: Bound) -> OverBudget:
        if bound == "max_seconds":
            cause = f"it had reached its `max_seconds` of {self._bounds.max_seconds:g}"
        else:
            cause = f"its agents had used {self._tokens:,} tokens, and `max_tokens` is {self._bounds.max_tokens:,}"
        return OverBudget.failure(Code.OVER_BUDGET, f"The run ended early: {cause}.", f"Raise `{bound}` to get more.")


def tokens_in(usage: Usage | None) -> int:
    return usage.input_tokens + usage.output_tokens if usage else 0
