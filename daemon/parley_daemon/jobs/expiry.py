"""Deletes old jobs, by age and by the size of what is stored. A conversation goes with its last job."""

import asyncio
import contextlib
import sqlite3
import time
from typing import NamedTuple

from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs import changes
from parley_daemon.storage.database import Database
from parley_daemon.system.log import log_exception
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.errors import ParleyError
from parley_protocol.limits import LIMITS, MIB

_AT_LEAST_EVERY = 600
_AT_MOST_EVERY = 1
_OLDEST = """
    SELECT job.seq, job.id, job.ended,
        EXISTS (SELECT 1 FROM requests WHERE requests.job = job.seq),
        EXISTS (SELECT 1 FROM requests WHERE requests.job = parent.seq)
    FROM jobs AS job LEFT JOIN jobs AS parent ON parent.id = job.parent
    WHERE job.ended IS NOT NULL AND (parent.seq IS NULL OR parent.ended IS NOT NULL)
    ORDER BY job.ended LIMIT 1 OFFSET ?
"""  # a job that runs still needs the members that have ended
_TIME_TO_COLLECT = 600  # however large a result is, its client may not have fetched it yet


class _EndedJob(NamedTuple):
    seq: int
    job_id: str
    ended: float
    is_resumable: bool
    has_resumable_parent: bool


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
        await self._forget_surplus_changes()
        config, _, broken = self._settings.read()
        if broken.keys() & {"keep_days", "max_store_mb"}:
            return
        patch_sizes = await asyncio.to_thread(self._patches.sizes)
        # A patch that has to stay must not push out other jobs in its place.
        counted = {job_id: size for job_id, size in patch_sizes.items() if not self._patches.is_wanted(job_id)}
        patch_bytes = sum(counted.values())
        spared = 0
        while oldest := self._database.read(_OLDEST, spared):
            job = _EndedJob(*oldest[0])
            age = time.time() - job.ended
            too_old = age > config.keep_days * 24 * 3600
            size = self._database.bytes_in_use() + patch_bytes
            if not too_old and not (age > _TIME_TO_COLLECT and size > config.max_store_mb * MIB):
                break
            patch_bytes -= counted.pop(job.job_id, 0)
            if not await self._expire(job, has_files=job.job_id in patch_sizes):
                spared += 1
            elif job.is_resumable:  # its members were passed over, and are due now
                spared = 0
        await self._database.give_back_space()

    async def _forget_surplus_changes(self) -> None:
        surplus = (self._database.value("SELECT max(cursor) FROM changes") or 0) - LIMITS.kept_changes
        if self._database.value("SELECT 1 FROM changes WHERE cursor <= ? LIMIT 1", surplus):
            await self._database.write(lambda connection: changes.forget_up_to(connection, surplus))

    async def _expire(self, job: _EndedJob, *, has_files: bool) -> bool:
        """Delete a job that is due, with its files, unless it is still needed. Return whether it has gone.

        A fault with one job's files is only logged, or no later job would ever expire.
        """

        def delete_unless_resumed(connection: sqlite3.Connection) -> bool:
            (last_change,) = connection.execute("SELECT max(cursor) FROM changes WHERE job = ?", (job.seq,)).fetchone()
            deletion = connection.execute("DELETE FROM jobs WHERE seq = ? AND ended = ?", (job.seq, job.ended))
            if deletion.rowcount and last_change:
                changes.forget_up_to(connection, last_change)
            return deletion.rowcount > 0

        is_deleted = False
        try:
            # Without its members, a resumed job would do their work again.
            if (has_files and self._patches.spares(job.job_id)) or job.has_resumable_parent:
                return False
            is_deleted = await self._database.write(delete_unless_resumed)
            if is_deleted and has_files:
                await asyncio.to_thread(self._patches.remove, job.job_id)
        except OSError as error:
            log_exception(f"expiry failed on the files of {job.job_id}", error)
        return is_deleted
