"""When the daemon stops: on a signal, on request, or after a long quiet if a client started it."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable

from parley_daemon.log import log
from parley_daemon.settings import SettingsFile

_LONGEST_NAP = 30.0


class Lifetime:
    def __init__(self, settings: SettingsFile, *, on_demand: bool) -> None:
        self._settings = settings
        self._on_demand = on_demand
        self._started = time.monotonic()
        self.stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self.stop.set)

    @property
    def uptime(self) -> float:
        return time.monotonic() - self._started

    async def run_out(self, last_busy: Callable[[], float]) -> None:
        """A client that is connected but silent does not count: its host may stay open for weeks."""
        while not self.stop.is_set():
            left = self._settings.last_readable().idle_minutes * 60 - (time.monotonic() - last_busy())
            if self._on_demand and left <= 0:
                log.info("idle")
                self.stop.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.stop.wait(), min(left, _LONGEST_NAP) if self._on_demand else None)
