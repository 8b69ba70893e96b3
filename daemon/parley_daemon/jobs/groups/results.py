"""The results of jobs made of jobs, stored as they grow."""

import asyncio
from typing import TypeVar

import msgspec

from parley_daemon.jobs.record import JobRecord
from parley_daemon.storage.database import Database
from parley_daemon.system.wording import refusal
from parley_protocol import codec

T = TypeVar("T")


class Results:
    """One JSON value for each such job. It expires with the job."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._unsaved: dict[str, bytes] = {}
        """The results that are newer than what the database has."""

    def read(self, job_id: str) -> bytes | None:
        """Return the job's latest result, in JSON, or None if it has none."""
        query = "SELECT result FROM panels JOIN jobs ON panels.job = seq WHERE id = ?"
        stored: bytes | None = self._unsaved.get(job_id) or self.database.value(query, job_id)
        return stored

    def require(self, job_id: str, result_type: type[T]) -> T:
        """Return the job's latest result. Raises if the daemon was killed before it had stored one."""
        stored = self.read(job_id)
        if stored is None:
            raise refusal(f"{job_id} was cut short before it had begun.", "Start it anew.", "not_resumable")
        return msgspec.json.decode(stored, type=result_type)

    def save(self, record: JobRecord, result: object) -> asyncio.Future[object]:
        """Store the result as it is now. `read` has it at once; the future is done when the database has it."""
        data = self._unsaved[record.job_id] = codec.encode(result)

        def on_done(write: asyncio.Future[object]) -> None:
            if not write.cancelled() and not write.exception() and self._unsaved.get(record.job_id) is data:
                del self._unsaved[record.job_id]

        row = record.seq, data
        write: asyncio.Future[object] = self.database.submit(
            lambda connection: connection.execute("REPLACE INTO panels VALUES (?, ?)", row)
        )
        write.add_done_callback(on_done)
        return write
