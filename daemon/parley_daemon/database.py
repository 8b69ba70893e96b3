"""Opens parley.db: migrates an older one, refuses a newer one, and sets a corrupt one aside."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from parley_daemon.log import log
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

# The schema's version is the number of these that have run. Never edit one that has been released.
MIGRATIONS = (
    """
    CREATE TABLE jobs (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        cwd TEXT NOT NULL,
        conversation TEXT,
        ended REAL,
        answer_start INTEGER NOT NULL DEFAULT 0,
        job BLOB NOT NULL  -- parley_protocol.jobs.Job, as JSON
    );
    CREATE INDEX jobs_by_folder ON jobs (cwd);
    CREATE INDEX jobs_by_end ON jobs (ended);
    CREATE INDEX jobs_by_conversation ON jobs (conversation) WHERE conversation IS NOT NULL;
    CREATE TABLE prompts (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, text TEXT NOT NULL);
    CREATE TABLE chunks (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        start INTEGER NOT NULL,
        text TEXT NOT NULL,
        UNIQUE (job, start)
    );
    CREATE TABLE conversations (
        name TEXT PRIMARY KEY,
        last_job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        state BLOB NOT NULL
    );
    CREATE INDEX conversations_by_job ON conversations (last_job);
    CREATE TABLE consultations (seq INTEGER PRIMARY KEY, entry BLOB NOT NULL);
    CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
    """,
    """
    CREATE TABLE panels (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, result BLOB NOT NULL);
    CREATE TABLE auto_consultations (time REAL NOT NULL, turn TEXT);
    UPDATE conversations SET  -- a name now holds in one place, and the state lists its jobs
        state = CAST(json_object(
            'jobs', json((
                SELECT json_group_array(seq) FROM jobs
                WHERE conversation = name AND seq >= json_extract(CAST(state AS TEXT), '$.first_job')
                    AND json_extract(CAST(job AS TEXT), '$.status') = 'completed'
            )),
            'agent', '', 'cwd', '', 'session_id', NULL, 'total_usage', json_object()
        ) AS BLOB),
        name = json_extract(CAST(state AS TEXT), '$.cwd') || '//' || name;
    DROP INDEX jobs_by_conversation;
    """,
)
_CHECKED_AT_EVERY_START = 64 * MIB  # a larger file is checked only once it has given trouble


class Database:
    """Used from the event loop: with a WAL, a commit is a few writes and no wait for the disk."""

    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
        self.warnings: list[str] = []
        self._path = path
        self._suspect = path.with_name(f"{path.name}.suspect")
        try:
            try:
                self._connection = self._open(migrations)
            except sqlite3.DatabaseError as error:
                if not _is_corruption(error):
                    raise
                self._set_aside()
                self._connection = self._open(migrations)
        except sqlite3.Error as error:
            raise self._explain(error) from None
        self._suspect.unlink(missing_ok=True)

    def run(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from None

    def value(self, statement: str, *values: object) -> Any:
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self.run("BEGIN")
        try:
            yield
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.run("ROLLBACK")

    def bytes_in_use(self) -> int:
        pages = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return int(pages * self.value("PRAGMA page_size"))

    def give_back_space(self, pages: int) -> bool:
        """Shrinks the file by up to `pages`, and says whether there are more to give."""
        try:
            self._connection.executescript(f"PRAGMA incremental_vacuum({pages})")  # `execute` stops after one page
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from None
        return bool(self.value("PRAGMA freelist_count"))

    def close(self) -> None:
        self._connection.close()

    def _open(self, migrations: Sequence[str]) -> sqlite3.Connection:
        version = self._inspect(len(migrations)) if self._path.exists() else 0
        self._path.touch(mode=0o600)  # SQLite gives its WAL the same mode
        connection = sqlite3.connect(self._path, isolation_level=None)
        try:
            connection.executescript(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                f"PRAGMA journal_size_limit = {8 * MIB}; PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST;"
                "PRAGMA cache_size = -512;"  # KiB; the system caches the file anyway
            )
            for number, script in enumerate(migrations[version:], version + 1):
                connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _inspect(self, newest: int) -> int:
        """The schema's version, found without changing a byte."""
        mode = "mode=ro" if self._path.with_name(f"{self._path.name}-wal").exists() else "immutable=1"
        with contextlib.closing(sqlite3.connect(f"{self._path.as_uri()}?{mode}", uri=True)) as connection:
            version: int = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > newest:
                message = f"{self._path} has schema version {version}, and this Parley knows only {newest}."
                raise ParleyError.failure(Code.STORAGE, message, "Upgrade Parley, or set another PARLEY_HOME.")
            worth_checking = self._path.stat().st_size < _CHECKED_AT_EVERY_START or self._suspect.exists()
            if worth_checking and connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("the integrity check failed")
        return version

    def _set_aside(self) -> None:
        kept = f"{self._path}.corrupt-{time.time_ns() // 1_000_000}"
        for suffix in ("-wal", "-shm", ""):
            with contextlib.suppress(FileNotFoundError):
                Path(f"{self._path}{suffix}").rename(f"{kept}{suffix}")
        self.warnings.append(f"The database was corrupt. It is kept as {kept}, and a new one was begun.")
        log.warning(self.warnings[-1])

    def _explain(self, error: sqlite3.Error) -> ParleyError:
        cure = "Free some space on that disk, or lower `max_store_mb` in config.toml."
        if _is_corruption(error):
            cure = "Run `parley daemon stop`. The next daemon sets the damaged file aside."
            with contextlib.suppress(OSError):
                self._suspect.touch(mode=0o600)
        return ParleyError.failure(Code.STORAGE, f"Could not use {self._path}: {error}.", cure)


def _is_corruption(error: sqlite3.Error) -> bool:
    return type(error) is sqlite3.DatabaseError  # every other fault has a subclass
