"""The steps of a job made of jobs: shown in its trail as they run, and stored as they end.

A resumed job runs its code again from the top. Each step first looks here for its result, by its name, and does its
work only if there is none. So a step's name must be the same each time, and unique within the job.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec

from parley_daemon.jobs.job import ActiveJob, status_after
from parley_protocol import codec
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Event, Status

T = TypeVar("T")


class Journal:
    """The results of a job's steps, by name, including those from before it was resumed."""

    def __init__(self, job: ActiveJob, earlier_results: dict[str, bytes]) -> None:
        self.job = job
        self._results = earlier_results

    def result(self, name: str, result_type: type[T]) -> T | None:
        """Return the result of that step, or None if it has not ended."""
        stored = self._results.get(codec.repair(name))
        return None if stored is None else msgspec.json.decode(stored, type=result_type)

    def keep(self, name: str, result: object) -> None:
        """Store a result with the job's next save."""
        name = codec.repair(name)
        self._results[name] = codec.encode(result)
        self.job.keep_step_result(name, self._results[name])

    def once(self, name: str, result_type: type[T], make: Callable[[], T]) -> T:
        """Return what `make` gives, such as a random order, and give the same again after the job is resumed."""
        result = self.result(name, result_type)
        if result is None:
            result = make()
            self.keep(name, result)
        return result

    @contextlib.contextmanager
    def step(
        self, name: str, kind: str, *, agent: str | None = None, member: str | None = None, target: str | None = None
    ) -> Iterator["Step"]:
        """Show a step as running in the trail. The block must end it, or raise."""
        event = self.job.trail.add(0, "step", step=kind, status="running", agent=agent, member=member, target=target)
        step = Step(self, name, event)
        try:
            yield step
        except asyncio.CancelledError:
            is_interrupted = status_after(self.job.error) == "interrupted"
            step.abandon("interrupted" if is_interrupted else "cancelled")
            raise
        except Exception as error:
            step.abandon("failed", error.error_type if isinstance(error, ParleyError) else "execution")
            raise


class Step:
    """One step that has begun, with its event in the trail."""

    def __init__(self, journal: Journal, name: str, event: Event) -> None:
        self._journal = journal
        self._name = name
        self._event = event

    def show(self, **changes: object) -> None:
        """Change fields of the step's event."""
        self._event = self._journal.job.trail.update(self._event, **changes)

    async def end(self, result: object, outcome: str, status: Status = "completed") -> None:
        """Store the step's result and its outcome together. Once this returns, a resumed job does not repeat it."""
        self._journal.keep(self._name, result)
        self.show(status=status, outcome=outcome)
        await self._journal.job.save_now()

    def abandon(self, status: Status, error_type: str | None = None) -> None:
        """Show that the step has stopped without a result, unless it has ended already."""
        if self._event.status == "running":
            self.show(status=status, error_type=error_type, outcome=outcome_of(status, error_type))


def outcome_of(status: Status, error_type: str | None) -> str:
    """Return the words for work that has not completed, such as "cancelled" or "failed (timeout)"."""
    return f"failed ({error_type})" if status == "failed" else status
