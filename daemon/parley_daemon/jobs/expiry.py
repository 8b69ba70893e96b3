"""Deletes old jobs, by age and by the size of the database. A conversation goes with its last job."""

import asyncio
import contextlib
import time

from parley_daemon.config.settings import SettingsFile
from parley_daemon.storage.database import Database
from parley_protocol.errors import ParleyError
from parley_protocol.limits import MIB

_AT_LEAST_EVERY = 600
_AT_MOST_EVERY = 1
_OLDEST = "SELECT seq, ended FROM jobs WHERE ended IS NOT NULL ORDER BY ended LIMIT 1"
_TIME_TO_COLLECT = 600  # however large a result is, its client may not have fetched it yet


class Expiry:
    """Sweeps the database as the daemon starts, when it is woken, and every ten minutes."""

    def __init__(self, database: Database, settings: SettingsFile) -> None:
        self._database = database
        self._settings = settings
        self._due = asyncio.Event()

    def wake(self) -> None:
        self._due.set()

    async def run(self) -> None:
        while True:
            # Where the config cannot be read, the defaults could delete what the user meant to keep.
            with contextlib.suppress(ParleyError):
                await self._sweep()
            await asyncio.sleep(_AT_MOST_EVERY)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_AT_LEAST_EVERY):
                    await self._due.wait()
            self._due.clear()

    async def _sweep(self) -> None:
        """In small steps, so that running jobs are saved between them."""
        config, _, broken = self._settings.read()
        if broken.keys() & {"keep_days", "max_store_mb"}:
            return
        while oldest := self._database.read(_OLDEST):
            seq, ended = oldest[0]
            age = time.time() - ended
            too_old = age > config.keep_days * 24 * 3600
            too_much = age > _TIME_TO_COLLECT and self._database.bytes_in_use() > config.max_store_mb * MIB
            if not too_old and not too_much:
                break
            await self._delete(seq)
        await self._database.give_back_space()

    async def _delete(self, seq: int) -> None:
        await self._database.write(lambda connection: connection.execute("DELETE FROM jobs WHERE seq = ?", (seq,)))
