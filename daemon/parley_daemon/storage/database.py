"""Opens parley.db: migrates an older one, refuses a newer one, and sets a corrupt one aside."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from parley_daemon.storage.migrations import MIGRATIONS
from parley_daemon.storage.writer import Transaction, Writer, is_locked
from parley_daemon.system.disk.files import identity_of
from parley_daemon.system.log import log, log_exception
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

T = TypeVar("T")

LOCK_SECONDS = 30.0
"""How long a request waits for another program to unlock the database."""

_READ_SECONDS = 0.02
_SMALL_CACHE = "PRAGMA cache_size = -512;"  # KiB; the system caches the file anyway
_CHECKED_AT_EVERY_START = 64 * MIB  # a larger file is checked only once it has given trouble


class Database:
    """The daemon's database. Reads run on the event loop: with a WAL they wait for no writer. Writes go to a thread.

    A read does not see a write that is still on its way; await the write, or `caught_up`, where that matters.
    """

    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
        self.warnings: list[str] = []
        self._path = path
        self._wal = path.with_name(f"{path.name}-wal")
        self._suspect = path.with_name(f"{path.name}.suspect")
        self._migrations = migrations
        self._loop: asyncio.AbstractEventLoop | None = None
        self._last_write: asyncio.Future[Any] | None = None
        self._is_locked_out = False
        self._waiters: set[asyncio.Event] = set()
        self._connect()

    @property
    def is_deleted(self) -> bool:
        """Whether the file has gone, or its log has, so that what is written now would be lost."""
        return identity_of(self._path) is None or identity_of(self._wal) != self._wal_identity

    @property
    def is_replaced(self) -> bool:
        return identity_of(self._path) not in (None, self._identity)

    def restore(self) -> None:
        """Write a deleted file anew from the open connection. Unlike other writes, this holds up the event loop."""
        copy = self._path.with_name(f"{self._path.name}.restored")
        copy.unlink(missing_ok=True)
        copy.touch(mode=0o600)

        def back_up(connection: sqlite3.Connection) -> None:
            connection.commit()
            with contextlib.closing(sqlite3.connect(copy)) as target:
                connection.backup(target)

        self._writer.submit(back_up).result(LOCK_SECONDS)
        self.close()
        for suffix in ("-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        copy.replace(self._path)
        self._connect()

    def read(self, statement: str, *values: object) -> list[Any]:
        """Return all the rows of a query."""
        try:
            return self._reader.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from None

    def value(self, statement: str, *values: object) -> Any:
        """Return the first column of a query's first row, or None if it has no rows."""
        rows = self.read(statement, *values)
        return rows[0][0] if rows else None

    def submit(self, transaction: Transaction[T]) -> asyncio.Future[T]:
        """Queue a transaction, which waits out any lock. If nobody awaits the result, a failure is only logged."""
        self._loop = asyncio.get_running_loop()
        write = asyncio.wrap_future(self._writer.submit(transaction))
        write.add_done_callback(_log_if_failed)
        self._last_write = write
        return write

    async def write(self, transaction: Transaction[T]) -> T:
        """Commit a transaction and return its result, or raise if the database stays locked."""
        try:
            async with asyncio.timeout(LOCK_SECONDS):
                return await self.submit(transaction)
        except TimeoutError:
            raise self.locked() from None

    async def wait_unless_locked(self, write: asyncio.Future[Any]) -> None:
        """Wait for `write` and raise its error, but return early if another program is keeping it waiting."""
        if not write.done() and not self._is_locked_out:
            waiter = asyncio.Event()
            write.add_done_callback(lambda _: waiter.set())
            self._waiters.add(waiter)
            try:
                await waiter.wait()
            finally:
                self._waiters.remove(waiter)
        if write.done() and not write.cancelled():
            write.result()

    async def caught_up(self) -> None:
        """Wait until reads see all that has been submitted, unless another program holds the lock."""
        if self._last_write:
            with contextlib.suppress(ParleyError):
                await self.wait_unless_locked(self._last_write)

    def locked(self) -> ParleyError:
        """Return the error for a database that another program has kept locked."""
        message = f"Another program has kept {self._path} locked for too long."
        return ParleyError.failure(Code.STORAGE, message, "End that program's transaction, then ask again.")

    def bytes_in_use(self) -> int:
        pages = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return int(pages * self.value("PRAGMA page_size"))

    async def give_back_space(self) -> None:
        """Shrink the file in small steps, so that other writes get their turn between them."""

        def step(connection: sqlite3.Connection) -> None:
            connection.executescript("PRAGMA incremental_vacuum(500)")  # `execute` stops after one page

        free_before = None
        while (free := self.value("PRAGMA freelist_count")) and free != free_before:
            free_before = free
            await self.write(step)

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def _connect(self) -> None:
        try:
            connection = self._open_or_begin_anew(self._migrations)
            self._reader = sqlite3.connect(self._path, isolation_level=None, timeout=_READ_SECONDS)
            self._reader.executescript(f"PRAGMA query_only = ON; {_SMALL_CACHE} SELECT count(*) FROM sqlite_master;")
        except sqlite3.Error as error:
            raise self._explain(error) from None
        self._suspect.unlink(missing_ok=True)
        self._identity = identity_of(self._path)
        self._wal_identity = identity_of(self._wal)
        self._writer = Writer(connection, self._explain, self._on_lock)

    def _on_lock(self, is_locked_out: bool) -> None:
        def note() -> None:
            self._is_locked_out = is_locked_out
            for waiter in self._waiters if is_locked_out else ():
                waiter.set()

        if self._loop:
            self._loop.call_soon_threadsafe(note)

    def _open_or_begin_anew(self, migrations: Sequence[str]) -> sqlite3.Connection:
        try:
            return self._open(migrations)
        except sqlite3.DatabaseError as error:
            if not _is_corruption(error):
                raise
        self._set_aside()
        return self._open(migrations)

    def _open(self, migrations: Sequence[str]) -> sqlite3.Connection:
        version = self._inspect(len(migrations)) if self._path.exists() else 0
        self._path.touch(mode=0o600)  # SQLite gives its WAL the same mode
        connection = sqlite3.connect(self._path, isolation_level=None, timeout=15, check_same_thread=False)
        try:
            if version == 0:  # this takes the write lock, and has an effect only on a new file
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                f"PRAGMA journal_size_limit = {8 * MIB}; PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST;"
                + _SMALL_CACHE
            )
            for number, script in enumerate(migrations[version:], version + 1):
                connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _inspect(self, newest: int) -> int:
        """Return the schema's version, without changing a byte. Raises if the file is too new or is corrupt."""
        mode = "mode=ro" if self._wal.exists() else "immutable=1"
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
        """Rename a corrupt database, and warn of that."""
        kept = f"{self._path}.corrupt-{time.time_ns() // 1_000_000}"
        for suffix in ("-wal", "-shm", ""):
            with contextlib.suppress(FileNotFoundError):
                Path(f"{self._path}{suffix}").rename(f"{kept}{suffix}")
        self.warnings.append(f"The database was corrupt. It is kept as {kept}, and a new one was begun.")
        log.warning(self.warnings[-1])

    def _explain(self, error: sqlite3.Error) -> ParleyError:
        if is_locked(error):
            return self.locked()
        cure = "Free some space on that disk, or lower `max_store_mb` in config.toml."
        if _is_corruption(error):
            cure = "Run `parley daemon stop`. The next daemon sets the damaged file aside."
            with contextlib.suppress(OSError):
                self._suspect.touch(mode=0o600)
        return ParleyError.failure(Code.STORAGE, f"Could not use {self._path}: {error}.", cure)


def _log_if_failed(write: asyncio.Future[Any]) -> None:
    """Log a write that the database could not make, or that met a fault in Parley. Nobody may be awaiting it."""
    error = None if write.cancelled() else write.exception()
    if isinstance(error, ParleyError):
        if error.code == Code.STORAGE:  # any other is a transaction's own answer to its caller
            log.error("a write failed: %s", error.message)
    elif error:
        log_exception("a write failed", error)


def _is_corruption(error: sqlite3.Error) -> bool:
    return type(error) is sqlite3.DatabaseError  # every other fault has a subclass
