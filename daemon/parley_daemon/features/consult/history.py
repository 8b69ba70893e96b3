"""What is stored about consultations: the last hundred, the counts, and the auto-consult toggle."""

import contextlib
import sqlite3
import time

import msgspec

from parley_daemon.jobs.store import JobStore
from parley_protocol import codec
from parley_protocol.errors import ParleyError
from parley_protocol.gemini import LogEntry

_KEPT = 100
_TOGGLE = "gemini.auto_consult"
_COUNT = "INSERT INTO counters VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET value = value + 1"


class ConsultationHistory:
    """Stores the log of consultations, and their counts.

    A consultation is noted as open when its job begins, so that it gets into the log even after a crash.
    """

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._database = store.database

    def open(self, entry: LogEntry, *, is_logged: bool) -> None:
        """Note that a consultation has begun.

        Unless it `is_logged`, its query is not stored, and it is only counted.
        """
        stored = entry if is_logged else msgspec.structs.replace(entry, query="")
        row = entry.id, codec.encode(stored), is_logged
        self._database.submit(
            lambda connection: connection.execute("INSERT INTO open_consultations VALUES (?, ?, ?)", row)
        )

    def close(self, entry: LogEntry, *, is_logged: bool) -> None:
        """Count a consultation that has ended, and add it to the log if it `is_logged`."""
        data = codec.encode(entry)
        job_id = entry.id
        counter = f"gemini.{entry.status}"

        def transaction(connection: sqlite3.Connection) -> None:
            connection.execute("DELETE FROM open_consultations WHERE job_id = ?", (job_id,))
            connection.execute(_COUNT, (counter,))
            if is_logged:
                seq = connection.execute("INSERT INTO consultations (entry) VALUES (?)", (data,)).lastrowid
                connection.execute("DELETE FROM consultations WHERE seq <= ? - ?", (seq, _KEPT))

        self._database.submit(transaction)

    def recover(self) -> None:
        """Close the consultations that the last daemon left open. Call it once their jobs have a final status."""
        for data, is_logged in self._database.read("SELECT entry, is_logged FROM open_consultations ORDER BY rowid"):
            with contextlib.suppress(ParleyError, msgspec.MsgspecError):
                entry = msgspec.json.decode(data, type=LogEntry)
                job = self._store.find(entry.id)
                entry.status = "success" if job.status == "completed" else "error"
                entry.execution_time = job.duration
                self.close(entry, is_logged=is_logged)
        self._database.submit(lambda connection: connection.execute("DELETE FROM open_consultations"))

    async def caught_up(self) -> None:
        """Wait until all that was submitted has been written."""
        await self._database.caught_up()

    def entries(self) -> list[LogEntry]:
        rows = self._database.read("SELECT entry FROM consultations ORDER BY seq")
        return [msgspec.json.decode(entry, type=LogEntry) for (entry,) in rows]

    def count(self, status: str) -> int:
        return self._counter(f"gemini.{status}") or 0

    @property
    def toggle(self) -> bool | None:
        """Whether the user has switched auto-consult on or off. It is None if they never have."""
        value = self._counter(_TOGGLE)
        return None if value is None else bool(value)

    async def set_toggle(self, enabled: bool) -> None:
        row = _TOGGLE, enabled
        await self._database.write(lambda connection: connection.execute("REPLACE INTO counters VALUES (?, ?)", row))

    async def reserve_automatic(self, turn: str | None, per_hour: int) -> bool:
        """Count one automatic consultation, and return True.

        Return False instead if this turn has had one, or if there have been `per_hour` in the last hour.
        """
        turn = turn and codec.repair(turn[:500])

        def transaction(connection: sqlite3.Connection) -> bool:
            moment = time.time()
            connection.execute("DELETE FROM auto_consultations WHERE time < ?", (moment - 3600,))
            recent = [each for (each,) in connection.execute("SELECT turn FROM auto_consultations")]
            if len(recent) >= per_hour or (turn and turn in recent):
                return False
            connection.execute("INSERT INTO auto_consultations VALUES (?, ?)", (moment, turn))
            return True

        return await self._database.write(transaction)

    def _counter(self, name: str) -> int | None:
        value: int | None = self._database.value("SELECT value FROM counters WHERE name = ?", name)
        return value
