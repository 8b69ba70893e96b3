"""The stored events of a job, which show what its agents did."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from parley_daemon.jobs.draft import JobDraft
from parley_daemon.system.clock import now
from parley_protocol.jobs import Event
from parley_protocol.limits import LIMITS


class Trail:
    """Numbers a job's events, and hands them to the store. An event is never changed in place, only replaced."""

    def __init__(self, draft: JobDraft, on_change: Callable[[Event], None], *, keep_targets: bool) -> None:
        self.count = 0
        self.tool_calls = 0
        self._draft = draft
        self._on_change = on_change
        self._keep_targets = keep_targets

    def add(self, attempt: int, kind: str, **fields: Any) -> Event:
        """Add an event with the next number, and return it. Beyond `LIMITS.job_events`, events are not stored."""
        self.count += 1
        self.tool_calls += kind == "tool"
        if self.count == LIMITS.job_events + 1:
            self._draft.record.warnings.append(f"The trail has only the first {LIMITS.job_events:,} events.")
        return self._keep(Event(seq=self.count, time=now(), attempt=attempt, kind=kind, **fields))

    def update(self, event: Event, **changes: Any) -> Event:
        """Replace an event with a copy that has `changes`, and return that copy."""
        updated = replace(event, **changes)
        return event if updated == event else self._keep(updated)

    def _keep(self, event: Event) -> Event:
        if event.seq <= LIMITS.job_events:
            self._draft.events[event.seq] = event if self._keep_targets else replace(event, target=None)
            self._on_change(self._draft.events[event.seq])
        return event
