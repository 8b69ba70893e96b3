"""What is stored about consultations: the last hundred, the counts, and the auto-consult toggle."""

import time

import msgspec

from parley_daemon.database import Database
from parley_protocol import codec
from parley_protocol.gemini import LogEntry

_KEPT = 100


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, entry: LogEntry, *, count_only: bool) -> None:
        with self._database.transaction():
            self._set(f"gemini.{entry.status}", self.count(entry.status) + 1)
            if not count_only:
                self._database.run("INSERT INTO consultations (entry) VALUES (?)", codec.encode(entry))
                self._database.run("DELETE FROM consultations WHERE seq <= last_insert_rowid() - ?", _KEPT)

    def entries(self) -> list[LogEntry]:
        rows = self._database.run("SELECT entry FROM consultations ORDER BY seq")
        return [msgspec.json.decode(entry, type=LogEntry) for (entry,) in rows]

    def count(self, status: str) -> int:
        return self._get(f"gemini.{status}") or 0

    @property
    def toggle(self) -> bool | None:
        value = self._get("gemini.auto_consult")
        return None if value is None else bool(value)

    def set_toggle(self, enabled: bool) -> None:
        self._set("gemini.auto_consult", enabled)

    def spend(self, turn: str | None, per_hour: int) -> bool:
        """Counts an automatic consultation, unless this turn has had one or the hour's are used up."""
        moment, turn = time.time(), turn and codec.repair(turn[:500])
        self._database.run("DELETE FROM auto_consultations WHERE time < ?", moment - 3600)
        recent = [each for (each,) in self._database.run("SELECT turn FROM auto_consultations")]
        if len(recent) >= per_hour or (turn and turn in recent):
            return False
        self._database.run("INSERT INTO auto_consultations VALUES (?, ?)", moment, turn)
        return True

    def _get(self, name: str) -> int | None:
        value: int | None = self._database.value("SELECT value FROM counters WHERE name = ?", name)
        return value

    def _set(self, name: str, value: int) -> None:
        self._database.run("REPLACE INTO counters VALUES (?, ?)", name, value)
