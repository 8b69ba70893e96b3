"""Notices when the daemon's files are deleted under it, and recovers."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

from parley_common.home import Home
from parley_daemon.app import lock
from parley_daemon.server.listener import Listener
from parley_daemon.storage.database import Database
from parley_daemon.system.disk.files import identity_of
from parley_daemon.system.log import log
from parley_protocol.errors import Code, ParleyError

_CHECK_SECONDS = 1.0


class HomeWatch:
    """Makes again what is missing, for as long as the daemon holds the home's lock. Without that, it has to stop."""

    def __init__(
        self, home: Home, runs: Path, database: Database, listener: Listener, stop: Callable[[], None]
    ) -> None:
        self._home = home
        self._runs = runs
        self._database = database
        self._listener = listener
        self._stop = stop
        self._lock = identity_of(home.lock)

    def check(self) -> None:
        """Is called before each request that needs the daemon's files. Raises if the daemon is giving up its home."""
        if identity_of(self._home.lock) != self._lock or self._database.is_replaced:
            log.warning("the lock or the database in %s is no longer this daemon's", self._home.path)
            self._stop()
            message = f"The daemon's files in {self._home.path} were deleted or replaced, so it is stopping."
            raise ParleyError.failure(Code.UNAVAILABLE, message, "Ask again; a new one will start.", stopping=True)
        if not all(folder.is_dir() for folder in (self._runs, self._home.empty, self._home.cache)):
            lock.prepare(self._home)
            self._runs.mkdir(mode=0o700, exist_ok=True)
            self._warn(f"A folder in {self._home.path} was deleted while the daemon ran, and has been made again.")
        if self._database.is_deleted:
            self._database.restore()
            self._warn(
                f"{self._home.database} was deleted while the daemon ran, and has been restored from its open copy. "
                "To clear it, stop the daemon first."
            )

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            with contextlib.suppress(ParleyError, OSError):
                self.check()
                if not self._listener.is_reachable:
                    lock.prepare(self._home)
                    await self._listener.listen(self._home.socket)

    def _warn(self, warning: str) -> None:
        log.warning(warning)
        if warning not in self._database.warnings:
            self._database.warnings.append(warning)
