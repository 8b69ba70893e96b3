"""One rate limit over all clients. It delays, and never refuses."""

import asyncio
import math
import time


class Pace:
    def __init__(self) -> None:
        self._last_start = -math.inf

    async def wait(self, delay: float) -> None:
        """Each caller keeps its own distance from the last start, so one project's long delay slows no other."""
        while (remaining := self._last_start + delay - time.monotonic()) > 0:
            await asyncio.sleep(remaining)
        self._last_start = time.monotonic()
