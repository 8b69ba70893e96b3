"""Jobs go on, or fail clearly, while the database is locked or the disk is full."""

import contextlib
import os
import signal
import sqlite3

import psutil
import pytest

from support.waiting import pid_from, until


def test_while_another_program_holds_the_lock_jobs_go_on_and_lose_nothing(world):
    talking = world.begin(f"!line one\n!wait {world.root}/go\n!line two")
    doomed = world.begin("!say so far\n!sleep 600")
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


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs to limit another process's file size")
def test_a_full_disk_gives_a_clear_error_and_the_daemon_recovers(world):
    job_id = world.begin(f"!pid {world.root}/pid\n!wait {world.root}/go\n!say done")
    pid_from(world.root / "pid")
    daemon = psutil.Process(world.pid)
    limits = daemon.rlimit(psutil.RLIMIT_FSIZE)
    daemon.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))  # every write of the daemon's now fails
    (world.root / "go").touch()
    job = world.outcome(job_id)
    refusal = world.failure("hi", "echo")
    assert job.status == "failed"
    assert job.error_type == "storage"
    assert refusal.error_type == "storage"
    assert "Free some space" in refusal.suggestion
    daemon.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert world.ask("hi", "echo").text == "hi"
    os.kill(daemon.pid, signal.SIGKILL)
    until(lambda: not world.is_up())
    assert world.outcome(job_id).error_type == "storage"
