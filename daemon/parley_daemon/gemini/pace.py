"""One rate limit over all clients. It delays, and never refuses."""

import asyncio
import math
import time
from typing import NamedTuple


class Pace:
    def __init__(self) -> None:
        self.last_start = -math.inf


class PaceGate(NamedTuple):
    """Each job keeps its own distance from the last start, so one project's long delay slows no other."""

    pace: Pace
    delay: float

    async def opening(self) -> None:
        while (remaining := self._remaining()) > 0:
            await asyncio.sleep(remaining)

    def pass_through(self) -> bool:
        if self._remaining() > 0:
            return False
        self.pace.last_start = time.monotonic()
        return True

    def _remaining(self) -> float:
        return self.pace.last_start + self.delay - time.monotonic()
