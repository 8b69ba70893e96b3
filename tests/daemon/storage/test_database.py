"""The database file: migrations, copies and damage."""

import asyncio

import pytest

from parley import ParleyError
from parley_daemon.storage.database import Database
from parley_daemon.storage.migrations import MIGRATIONS
from support.database import sql


def test_a_migration_keeps_the_data_and_one_that_fails_changes_nothing(world):
    job_id = world.ask("kept", "echo").job_id
    path = world.home.database
    world.signal()
    assert sql(path, "PRAGMA journal_mode") == [("wal",)]
    with pytest.raises(ParleyError):
        Database(path, [*MIGRATIONS, "DELETE FROM chunks; SELECT nonsense FROM jobs"])
    assert world.outcome(job_id).text == "kept"
    world.signal()
    Database(path, [*MIGRATIONS, "ALTER TABLE chunks ADD COLUMN new DEFAULT 7"]).close()
    assert sql(path, "PRAGMA user_version") == [(len(MIGRATIONS) + 1,)]
    assert sql(path, "SELECT text, new FROM chunks") == [("kept", 7)]


def test_a_newer_database_is_refused_untouched(world):
    world.start().signal()
    sql(world.home.database, "PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in world.home.path.glob("parley.db*")}
    assert "schema version 99" in world.parley("jobs", code=1).stderr
    assert {path: path.read_bytes() for path in world.home.path.glob("parley.db*")} == before


def test_a_stopped_daemon_leaves_everything_in_one_file_that_can_be_copied(world):
    world.ask("hi", "echo")
    world.signal()
    assert list(world.home.path.glob("parley.db*")) == [world.home.database]
    assert sql(world.home.database, "SELECT text FROM chunks") == [("hi",)]
    assert sql(world.home.database, "SELECT sum(jobs) FROM usage") == [(1,)]


@pytest.mark.parametrize(
    "transaction",
    [
        lambda connection: connection.executemany("INSERT INTO numbers VALUES (?)", [(3,)]),
        lambda connection: connection.execute("SELECT * FROM numbers"),
    ],
    ids=["many rows written", "rows left unread"],
)
def test_a_cursor_that_a_transaction_returns_does_not_hold_the_file_open(tmp_path, transaction):
    path = tmp_path / "parley.db"
    database = Database(path, ["CREATE TABLE numbers (n); INSERT INTO numbers VALUES (1), (2)"])
    asyncio.run(database.write(transaction))
    database.close()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("place", [0, 3 * 4096], ids=["header", "table"])
def test_a_corrupt_database_is_set_aside_with_a_message(world, place):
    world.ask("hi", "echo")
    world.signal()
    with world.home.database.open("r+b") as file:
        file.seek(place)
        file.write(b"garbage!" * 500)
    damaged = world.home.database.read_bytes()
    warning = world.parley("jobs").stderr
    (kept,) = world.home.path.glob("parley.db.corrupt-*")
    assert str(kept) in warning
    assert kept.read_bytes() == damaged
    assert world.ask("hi", "echo").text == "hi"
