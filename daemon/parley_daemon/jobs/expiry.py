"""Deletes old jobs, by age and by the size of what is stored. A conversation goes with its last job."""

import asyncio
import contextlib
import time

from parley_daemon.config.settings import SettingsFile
from parley_daemon.storage.database import Database
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.errors import ParleyError
from parley_protocol.limits import MIB

_AT_LEAST_EVERY = 600
_AT_MOST_EVERY = 1
_OLDEST = """
    SELECT seq, id, ended FROM jobs AS job
    WHERE ended IS NOT NULL AND NOT EXISTS (SELECT 1 FROM jobs WHERE id = job.parent AND ended IS NULL)
    ORDER BY ended LIMIT 1 OFFSET ?
"""  # a job that runs still needs the members that have ended
_TIME_TO_COLLECT = 600  # however large a result is, its client may not have fetched it yet


class Expiry:
    """Sweeps the database as the daemon starts, when it is woken, and every ten minutes."""

    def __init__(self, database: Database, patches: PatchStore, settings: SettingsFile) -> None:
        self._patches = patches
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
        """Delete the jobs that are due, one at a time, so that running jobs are saved in between."""
        config, _, broken = self._settings.read()
        if broken.keys() & {"keep_days", "max_store_mb"}:
            return
        patch_sizes = await asyncio.to_thread(self._patches.sizes)
        patch_bytes = sum(patch_sizes.values())
        spared = 0
        while oldest := self._database.read(_OLDEST, spared):
            seq, job_id, ended = oldest[0]
            age = time.time() - ended
            too_old = age > config.keep_days * 24 * 3600
            size = self._database.bytes_in_use() + patch_bytes
            if not too_old and not (age > _TIME_TO_COLLECT and size > config.max_store_mb * MIB):
                break
            if job_id in patch_sizes and self._patches.spares(job_id):
                spared += 1
                continue
            await self._delete(seq)
            if job_id in patch_sizes:
                patch_bytes -= patch_sizes[job_id]
                await asyncio.to_thread(self._patches.remove, job_id)
        await self._database.give_back_space()

    async def _delete(self, seq: int) -> None:
        await self._database.write(lambda connection: connection.execute("DELETE FROM jobs WHERE seq = ?", (seq,)))
