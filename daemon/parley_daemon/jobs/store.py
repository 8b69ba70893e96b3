"""Jobs, their prompts and their text in the database. Text is kept in chunks, so no answer need fit in memory."""

from typing import NamedTuple

import msgspec

from parley_daemon.database import Database
from parley_protocol import codec
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Job

_decode = msgspec.json.Decoder(Job).decode
_NEWEST = 2**62


class Record(NamedTuple):
    """`answer_start` is where, in all that the agent said, the text that clients fetch begins."""

    seq: int
    job: Job
    answer_start: int = 0


class JobStore:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, job: Job, prompt: str | None) -> Record:
        with self.database.transaction():
            insert = "INSERT INTO jobs (id, cwd, job) VALUES (?, ?, ?)"
            self.database.run(insert, job.job_id, codec.repair(job.cwd), codec.encode(job))
            seq = self.database.value("SELECT last_insert_rowid()")
            if prompt is not None:
                self.database.run("INSERT INTO prompts VALUES (?, ?)", seq, codec.repair(prompt))
        return Record(seq, job)

    def save(self, record: Record, ended: float | None = None) -> None:
        update = "UPDATE jobs SET job = ?, answer_start = ?, ended = ? WHERE seq = ?"
        self.database.run(update, codec.encode(record.job), record.answer_start, ended, record.seq)

    def append(self, seq: int, start: int, text: str) -> None:
        self.database.run("INSERT INTO chunks VALUES (?, ?, ?)", seq, start, text)

    def find(self, job_id: str) -> Record:
        for record in self._select("id = ?", codec.repair(job_id)):
            return record
        message = f"there is no job {job_id[:100]!r}. It may have expired."
        error = ParleyError.invalid_params(message)
        error.data |= {"error_type": "not_found", "suggestion": "`parley jobs` lists those that are kept."}
        raise error

    def newest(self, limit: int, cwd: str | None, before: str | None) -> list[Record]:
        below = _NEWEST if before is None else self.find(before).seq
        if cwd is None:
            return self._select("seq < ? ORDER BY seq DESC LIMIT ?", below, limit)
        return self._select("cwd = ? AND seq < ? ORDER BY seq DESC LIMIT ?", codec.repair(cwd), below, limit)

    def unended(self) -> list[Record]:
        return self._select("ended IS NULL")

    def by_number(self, seq: int) -> Record | None:
        return next(iter(self._select("seq = ?", seq)), None)

    def prompt(self, seq: int) -> str | None:
        text: str | None = self.database.value("SELECT text FROM prompts WHERE job = ?", seq)
        return text

    def text(self, seq: int, start: int, count: int) -> str:
        rows = self.database.run(
            "SELECT start, text FROM chunks WHERE job = ? AND start < ?"
            " AND start >= (SELECT max(start) FROM chunks WHERE job = ? AND start <= ?) ORDER BY start",
            *(seq, start + count, seq, start),
        )
        return "".join(text[max(start - at, 0) : start + count - at] for at, text in rows)

    def text_length(self, seq: int) -> int:
        rows = self.database.run("SELECT start, text FROM chunks WHERE job = ? ORDER BY start DESC LIMIT 1", seq)
        return sum(at + len(text) for at, text in rows)

    def _select(self, condition: str, *values: object) -> list[Record]:
        rows = self.database.run(f"SELECT seq, job, answer_start FROM jobs WHERE {condition}", *values)
        return [Record(seq, _decode(job), answer_start) for seq, job, answer_start in rows]
