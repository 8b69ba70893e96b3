"""Reads and edits a daemon's database from outside."""

import contextlib
import sqlite3


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()
