"""The one thread that writes to the database, so that the event loop never waits for the disk or for a lock."""

import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

Transaction = Callable[[sqlite3.Connection], T]
"""Runs on the writer's thread. It must not touch anything that the event loop may change meanwhile."""

_BUSY_MILLISECONDS = 50
_CLOSING_SECONDS = 2.0


class Writer:
    """Commits transactions in the order in which they were submitted.

    While another program holds the write lock, the oldest transaction waits for as long as it takes, unless its
    future is cancelled. `on_lock` is told, from the writer's thread, when such a wait begins and ends.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        explain: Callable[[sqlite3.Error], Exception],
        on_lock: Callable[[bool], None],
    ) -> None:
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
        self._connection = connection
        self._explain = explain
        self._on_lock = on_lock
        self._is_locked_out = False
        self._give_up_at: float | None = None
        self._queue: queue.SimpleQueue[tuple[Transaction[Any], Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="database", daemon=True)
        self._thread.start()

    def submit(self, transaction: Transaction[T]) -> Future[T]:
        future: Future[T] = Future()
        self._queue.put((transaction, future))
        return future

    def close(self) -> None:
        """Commit what is waiting, unless the database stays locked for a moment longer, and end the thread."""
        self._give_up_at = time.monotonic() + _CLOSING_SECONDS
        self._queue.put(None)
        self._thread.join()
        self._connection.close()

    def _serve(self) -> None:
        while entry := self._queue.get():
            self._run(*entry)
            del entry  # it may hold megabytes of text

    def _run(self, transaction: Transaction[T], future: Future[T]) -> None:
        try:
            with self._connection:  # commits, or rolls back
                self._begin(future)
                if not future.set_running_or_notify_cancel():
                    return
                result = transaction(self._connection)
                if isinstance(result, sqlite3.Cursor):
                    result.close()  # or it would keep the file open after `close`, with its data still in the WAL
        except Exception as error:
            if future.running() or future.set_running_or_notify_cancel():
                future.set_exception(self._explain(error) if isinstance(error, sqlite3.Error) else error)
        else:
            future.set_result(result)

    def _begin(self, future: Future[Any]) -> None:
        """Begin a transaction, waiting for the write lock until `future` is cancelled or the writer has to close."""
        try:
            while not future.cancelled():
                try:
                    self._connection.execute("BEGIN IMMEDIATE")
                    return
                except sqlite3.OperationalError as error:
                    is_too_late = self._give_up_at is not None and time.monotonic() > self._give_up_at
                    if not is_locked(error) or is_too_late:
                        raise
                    self._note_lock(True)
        finally:
            self._note_lock(False)

    def _note_lock(self, is_locked_out: bool) -> None:
        if is_locked_out != self._is_locked_out:
            self._is_locked_out = is_locked_out
            self._on_lock(is_locked_out)


def is_locked(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
