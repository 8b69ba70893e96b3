"""`max_jobs` and the per-agent limits, shared fairly between clients."""

import asyncio
import bisect
import contextlib
import itertools
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from enum import IntEnum
from typing import NamedTuple

from parley_common.config import Config

_LOOK_SECONDS = 1.0  # the limits may have been raised


class Purpose(IntEnum):
    """What a slot is for. Of one client's waiting work, the lowest goes first."""

    QUESTION = 0
    MEMBER = 1
    """A question that is a step of a larger job."""
    EDIT = 2
    """A delegate's edits, which may take many minutes."""


class _Ticket(NamedTuple):
    client: str
    agent: str
    depth: int
    start_interval: float | None
    purpose: Purpose
    granted: asyncio.Event


class Scheduler:
    """Hands out the slots in which jobs run.

    A free slot goes to the client with the fewest jobs running, and among equals to the one served longest ago.
    Jobs that an agent starts are counted apart from those that people start. Otherwise a full house of
    agents, each waiting for a helper, would wait for ever. Edits leave one slot free under each limit, so that a
    question never waits for a delegation.
    """

    def __init__(self, config: Callable[[], Config]) -> None:
        self._config = config
        self._waiting: dict[str, list[_Ticket]] = {}
        self._running: list[_Ticket] = []
        self._served: dict[str, int] = {}
        self._last_paced_start = -math.inf
        self._clock = itertools.count(1)
        self._next_look: asyncio.TimerHandle | None = None

    @property
    def taken(self) -> int:
        return len(self._running)

    @contextlib.asynccontextmanager
    async def slot(
        self,
        client: str,
        agent: str,
        depth: int,
        start_interval: float | None = None,
        purpose: Purpose = Purpose.QUESTION,
    ) -> AsyncIterator[None]:
        """Waits for a slot, and holds it for the length of the block.

        A job with a `start_interval` also waits until that long after the start of the last job that had one. Each
        keeps its own distance, so one project's long interval slows no other.
        """
        ticket = _Ticket(client, agent, depth, start_interval, purpose, asyncio.Event())
        bisect.insort(self._waiting.setdefault(client, []), ticket, key=lambda each: each.purpose)
        try:
            self._hand_out()
            await ticket.granted.wait()
            yield
        finally:
            if ticket.granted.is_set():
                self._running.remove(ticket)
            else:
                self._leave_queue(ticket)
            if client not in self._waiting and all(other.client != client for other in self._running):
                self._served.pop(client, None)
            self._hand_out()

    def _hand_out(self) -> None:
        while self._waiting and (ticket := self._next(self._config())):
            self._leave_queue(ticket)
            self._running.append(ticket)
            self._served[ticket.client] = next(self._clock)
            if ticket.start_interval is not None:
                self._last_paced_start = time.monotonic()
            ticket.granted.set()
        if self._next_look:
            self._next_look.cancel()
            self._next_look = None
        if self._waiting:
            waits = (self._time_to_wait(ticket) for tickets in self._waiting.values() for ticket in tickets)
            pause = min((_LOOK_SECONDS, *(wait for wait in waits if wait > 0)))
            self._next_look = asyncio.get_running_loop().call_later(pause, self._hand_out)

    def _time_to_wait(self, ticket: _Ticket) -> float:
        if ticket.start_interval is None:
            return 0
        return self._last_paced_start + ticket.start_interval - time.monotonic()

    def _next(self, config: Config) -> _Ticket | None:
        """Return the waiting ticket that gets the next slot, if any fits within the limits."""
        by_client = Counter(ticket.client for ticket in self._running)

        def fits(ticket: _Ticket) -> bool:
            peers = [other for other in self._running if other.depth == ticket.depth]
            if not _has_room(ticket, peers, config.max_jobs) or self._time_to_wait(ticket) > 0:
                return False
            own = config.agents.get(ticket.agent)
            if own is None or own.max_jobs is None:
                return True
            return _has_room(ticket, [other for other in peers if other.agent == ticket.agent], own.max_jobs)

        clients = sorted(self._waiting, key=lambda client: (by_client[client], self._served.get(client, 0)))
        return next((ticket for client in clients for ticket in self._waiting[client] if fits(ticket)), None)

    def _leave_queue(self, ticket: _Ticket) -> None:
        self._waiting[ticket.client].remove(ticket)
        if not self._waiting[ticket.client]:
            del self._waiting[ticket.client]


def _has_room(ticket: _Ticket, running: list[_Ticket], limit: int) -> bool:
    """Return whether one more fits under the limit. Edits may take all but one of its slots, or the only one."""
    if len(running) >= limit:
        return False
    if ticket.purpose != Purpose.EDIT:
        return True
    return sum(other.purpose == Purpose.EDIT for other in running) < max(limit - 1, 1)
