"""When the daemon stops: on a signal, on request, or after a long quiet if a client started it."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from parley_daemon.config.settings import SettingsFile
from parley_daemon.system.log import log
from parley_daemon.system.processes.own_process import STOP_SIGNALS

_CHECK_SECONDS = 30.0


class Lifetime:
    """Sets `stop` on a signal, or when a daemon that was started on demand has been idle for long enough."""

    def __init__(self, settings: SettingsFile, *, on_demand: bool) -> None:
        self._settings = settings
        self._on_demand = on_demand
        self.stop = asyncio.Event()
        for number in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, self.stop.set)

    async def wait_for_stop(self, last_busy: Callable[[], float]) -> None:
        """A client that is connected but silent does not count: its host may stay open for weeks."""
        while not self.stop.is_set():
            left = self._settings.last_config().idle_minutes * 60 - (time.monotonic() - last_busy())
            if self._on_demand and left <= 0:
                log.info("idle")
                self.stop.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.stop.wait(), min(left, _CHECK_SECONDS) if self._on_demand else None)
