"""What the next daemon knows of the jobs that ran when the last one was killed."""

import contextlib
import json
import signal
import sqlite3
import subprocess

import psutil
import pytest

from support.gemini_events import calls, lines, tools
from support.stubborn_tree import stubborn_tree
from support.waiting import alive, pid_from, until
from support.world import write


def test_after_kill_9_nothing_survives_and_nothing_runs_twice(world):
    world.configure("max_jobs = 1")
    prompt, pids = stubborn_tree(world)
    running = world.begin(prompt)
    queued = world.begin(prompt)
    tree = pids()
    world.signal(signal.SIGKILL)
    until(lambda: not any(map(alive, tree)) and not world.processes())
    jobs = [world.outcome(running), world.outcome(queued)]
    assert [(job.status, job.error_type, job.text) for job in jobs] == [
        ("interrupted", "interrupted", "so far"),
        ("interrupted", "interrupted", ""),
    ]
    assert world.job_files() == []
    assert len((world.root / "runs").read_text().split()) == 1


def test_the_next_daemon_cleans_up_and_saves_unread_text_when_the_reaper_died_too(world):
    job_id = world.begin(f"!say 하나\n!wait {world.root}/go\n!say  둘\n!pid {world.root}/pid\n!sleep 600")
    client = world.client()
    until(lambda: client.job(job_id).text)
    next(child for child in psutil.Process(world.pid).children() if "reaper" in " ".join(child.cmdline())).kill()
    world.signal(signal.SIGKILL)
    (world.root / "go").touch()
    orphan = pid_from(world.root / "pid")
    assert world.outcome(job_id).text == "하나 둘"
    assert not alive(orphan)


def test_after_kill_9_a_job_keeps_its_duration_its_trail_and_its_edits(world, gemini):
    write(world.project / "older", "")
    prompt = lines(calls("1", "run_shell_command", command="make")) + "!shell : > made\n!sleep 600"
    job_id = world.begin(prompt, "gemini", access="write")
    client = world.client()
    until(lambda: client.job(job_id).duration > 2.5)
    world.signal(signal.SIGKILL)
    job = world.outcome(job_id)
    assert job.duration > 1
    assert [attempt.status for attempt in job.attempts] == ["interrupted"]
    assert job.changed_files == ["made"]
    assert tools(world, job_id) == [("command", "make", "interrupted")]


def test_after_kill_9_a_consultation_is_in_the_log(world):
    world.configure('[gemini]\ncli_command = "fake"')
    query = f"why?\n!pid {world.root}/pid\n!sleep 600"
    world.raw().shake_hands().start("gemini.consult", {"query": query, "comparison_mode": False})
    pid_from(world.root / "pid")
    world.signal(signal.SIGKILL)
    status = world.client().gemini_status()
    assert [(entry.query, entry.status) for entry in status.consultations] == [(query, "error")]
    assert status.failed_consultations == 1


def test_after_kill_9_a_review_shows_its_findings_so_far(world):
    world.env["PATH"] += ":/usr/bin:/bin"
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", world.project]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    write(world.project / "a.py", "x = 1 / 0\n")
    finding = {"file": "a.py", "severity": "high", "title": "Division by zero", "quote": "1 / 0"}
    write(world.bin / "quick", f"#!/bin/sh\necho '{json.dumps({'findings': [finding]})}'").chmod(0o755)
    world.configure('[agents.quick]\n[agents.slow]\ncommand = "sleep"\nextra_args = ["50"]')
    client = world.client()
    job_id = client.review(agents=["quick", "slow"], cwd=world.project, detach=True).job_id
    until(lambda: client.panel(job_id).review.findings)
    client.gemini_status()  # it waits for the writes so far
    world.signal(signal.SIGKILL)
    assert "[high] Division by zero" in world.parley("jobs", "show", job_id, code=1).stdout


@pytest.mark.cold_start
def test_one_bad_record_does_not_stop_a_start(world):
    client = world.client()
    panel = client.ask_panel(
        f"!pid {world.root}/pid\n!sleep 600", agents=["fake", "a" * 99 + " b"], cwd=None, detach=True
    )
    garbled = world.begin("!sleep 600")
    pid_from(world.root / "pid")
    world.signal(signal.SIGKILL)
    with contextlib.closing(sqlite3.connect(world.home.database, isolation_level=None)) as database:
        database.execute("UPDATE jobs SET job = '{\"status\": 5' WHERE id = ?", (garbled,))
    assert world.outcome(panel.job_id).status == "interrupted"
    assert garbled not in [job.job_id for job in world.client().jobs().jobs]
