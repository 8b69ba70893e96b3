import asyncio
import contextlib
import signal
import sqlite3

import pytest

from parley import ParleyError
from parley_daemon.storage.database import Database
from parley_daemon.storage.migrations import MIGRATIONS
from support.waiting import until


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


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


def test_the_gemini_log_and_toggle_outlive_the_daemon(world):
    world.configure('[gemini]\ncli_command = "echo"')
    consultation = world.client().consult("why?", cwd=None)
    world.client().set_auto_consult(False)
    world.signal(signal.SIGKILL)
    status = world.client().gemini_status()
    assert status.auto_consult is False
    assert status.total_consultations == 1
    assert world.outcome(status.consultations[0].id).text == consultation.response


def test_old_jobs_expire_but_a_running_one_never(world):
    running = world.begin("!sleep 50")
    client = world.client()
    world.ask("old", "echo")
    world.configure("keep_days = 0.000001")
    world.ask("new", "echo")
    until(lambda: "old" not in [job.summary for job in client.jobs().jobs])
    assert client.job(running).status == "running"


def test_a_mistyped_keep_days_deletes_nothing(world):
    world.configure('keep_days = "a year"')
    old = world.ask("old", "echo").job_id
    world.signal()
    sql(world.home.database, "UPDATE jobs SET ended = ended - 100 * 24 * 3600")
    assert world.outcome(old).text == "old"  # a daemon sweeps as it starts
    world.configure()
    world.ask("new", "echo")
    until(lambda: [job.summary for job in world.client().jobs().jobs] == ["new"])


def test_the_oldest_jobs_make_room_once_there_was_time_to_collect_them_and_the_file_shrinks(world):
    world.configure("max_store_mb = 6")
    ids = [world.ask("!repeat 2200000 x").job_id for _ in range(4)]
    world.signal()
    assert len(world.client().jobs().jobs) == 4
    world.signal()
    sql(world.home.database, "UPDATE jobs SET ended = ended - 3600")
    client = world.client()
    until(lambda: [job.job_id for job in client.jobs().jobs] == [ids[3], ids[2]])
    until(lambda: sql(world.home.database, "PRAGMA freelist_count") == [(0,)])
    world.signal()
    assert world.home.database.stat().st_size < 6 << 20


def test_with_store_prompts_off_no_prompt_reaches_the_disk_to_stay(world):
    world.configure('store_prompts = false\n[gemini]\ncli_command = "fake"')
    answer = world.ask("the-secret\n!say answer")
    world.client().consult("the-secret\n!say answer", cwd=None)
    assert world.outcome(answer.job_id).text == "answer"
    assert [path for path in world.home.path.rglob("*") if path.is_file() and b"the-secret" in path.read_bytes()] == []


def test_no_environment_is_stored(world):
    world.env["TOKEN"] = "the-secret"
    world.ask("hi", "echo")
    assert [path for path in world.home.path.rglob("*") if path.is_file() and b"the-secret" in path.read_bytes()] == []


def test_while_another_program_holds_the_lock_jobs_go_on_and_lose_nothing(world):
    talking = world.begin(f"!line one\n!wait {world.root}/go\n!line two")
    doomed = world.begin("!say so far\n!sleep 50")
    client = world.client()
    until(lambda: client.job(talking).text and client.job(doomed).text)
    with contextlib.closing(sqlite3.connect(world.home.database, isolation_level=None)) as outsider:
        outsider.execute("BEGIN IMMEDIATE")
        raw = world.raw().shake_hands()
        waiting = raw.start("agents.run", {"agent": "echo", "prompt": "new"})
        (world.root / "go").touch()
        assert world.outcome(talking).text == "one\ntwo\n"
        assert client.cancel(doomed).status == "cancelled"
        assert raw.result("ping")["pong"]
        assert not raw.was_answered(waiting)
    assert raw.reply_to(waiting)["result"]["text"] == "new"
    world.signal(signal.SIGKILL)
    assert world.outcome(talking).status == "completed"
    assert world.outcome(talking).text == "one\ntwo\n"
    assert world.outcome(doomed).status == "cancelled"


def test_a_job_that_ends_under_a_lock_survives_a_crash_and_the_next_daemon_starts_under_it(world):
    job_id = world.begin(f"!wait {world.root}/go\n!say the answer")
    with contextlib.closing(sqlite3.connect(world.home.database, isolation_level=None)) as outsider:
        outsider.execute("BEGIN IMMEDIATE")
        (world.root / "go").touch()
        assert world.outcome(job_id).status == "completed"
        world.signal(signal.SIGKILL)
        assert world.outcome(job_id).text == "the answer"
    until(lambda: not list(world.home.unsaved.iterdir()))
    world.signal()
    assert world.outcome(job_id).status == "completed"


def test_a_full_log_is_put_aside_and_the_new_one_is_private(world):
    world.home.log.write_text("x" * ((2 << 20) - 1))
    job_id = world.ask("hi", "echo").job_id
    assert world.home.log.with_name("parleyd.log.1").stat().st_size < (2 << 20) + 200
    assert f"{job_id} completed" in world.home.log.read_text()
    assert world.home.log.stat().st_mode & 0o777 == 0o600
