"""Processes, deleted files and paused clients, as they come on real machines."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys

import psutil
import pytest

from support.peers import RawClient
from support.waiting import alive, pid_from, until
from support.world import SCRIPTS, write

pytestmark = pytest.mark.cold_start
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

# As ssh-agent does: it detaches, closes its output, and hides its environment even from its own user.
HIDING_HELPER = """
import os, sys
if os.fork():
    sys.exit()
os.setsid()
os.environ.clear()
os.closerange(0, 3)
os.execve(sys.executable, [sys.executable, "-c", f'''
import ctypes, os, time
ctypes.CDLL(None).prctl(4, 0)
open({sys.argv[1]!r} + ".new", "w").write(str(os.getpid()))
os.rename({sys.argv[1]!r} + ".new", {sys.argv[1]!r})
time.sleep(100)'''], {})
"""


def start_daemon(world, shell_words, **options):
    script = f'{shell_words} "$0" --on-demand'
    return subprocess.run(["/bin/sh", "-c", script, SCRIPTS / "parleyd"], env=world.env, capture_output=True, **options)


def test_clean_up_spares_the_session_of_a_stranger_that_carries_the_jobs_variable(world):
    job_id = world.begin(f"!shell echo $PARLEY_RUN_FOLDER > {world.root}/folder\n!pid {world.root}/pid\n!sleep 50")
    pid_from(world.root / "pid")
    script = f"/bin/sleep 50 & read f < {world.root}/folder; PARLEY_RUN_FOLDER=$f /bin/sleep 51 & wait"
    with subprocess.Popen(["/bin/sh", "-c", script], env={}, start_new_session=True) as leader:
        try:
            children = psutil.Process(leader.pid).children
            until(lambda: [child.cmdline()[-1:] for child in children()] == [["50"], ["51"]])
            innocent = children()[0]
            world.client().cancel(job_id)
            assert alive(leader.pid)
            assert alive(innocent.pid)
        finally:
            os.killpg(leader.pid, signal.SIGKILL)


@linux_only
@pytest.mark.parametrize("way", ["completes", "kill -9"])
def test_a_helper_that_hides_every_other_mark_is_ended(world, way):
    script = write(world.root / "hide.py", HIDING_HELPER)
    job_id = world.begin(f"!shell {sys.executable} {script} {world.root}/pid\n!wait {world.root}/go\n!say ok")
    helper = pid_from(world.root / "pid")
    if way == "completes":
        (world.root / "go").touch()
        assert world.outcome(job_id).text == "ok"
    else:
        world.signal(signal.SIGKILL)
    until(lambda: not alive(helper), timeout=10)


@linux_only
def test_jobs_end_with_a_daemon_whose_interpreter_has_been_removed(world):
    (world.root / "venv").symlink_to(SCRIPTS.parent)
    python = world.root / "venv/bin/python"
    subprocess.run([python, "-m", "parley_daemon", "--on-demand"], env=world.env, stderr=subprocess.PIPE, check=True)
    world.begin(f"!helper session {world.root}/helper\n!pid {world.root}/cli\n!sleep 50")
    pids = [pid_from(world.root / name) for name in ("helper", "cli")]
    (world.root / "venv").unlink()
    world.signal(signal.SIGKILL)
    until(lambda: not any(map(alive, pids)), timeout=10)


@linux_only
def test_a_cancel_works_while_the_daemon_is_out_of_descriptors(world):
    client = world.client()
    job_id = world.begin(f"!helper session {world.root}/helper\n!pid {world.root}/cli\n!sleep 50")
    pids = [pid_from(world.root / name) for name in ("helper", "cli")]
    client.connect()
    daemon = psutil.Process(world.pid)
    daemon.rlimit(psutil.RLIMIT_NOFILE, (64, 64))
    with contextlib.ExitStack() as idle:
        for _ in range(80):
            idle.enter_context(contextlib.closing(RawClient(world.home.socket)))
        until(lambda: daemon.num_fds() == 64)
        assert client.cancel(job_id).status == "cancelled"
        assert not any(map(alive, pids))
        assert world.job_files() == []


@linux_only
def test_the_first_clients_umask_niceness_and_limits_reach_no_later_job(world):
    start_daemon(world, "umask 077; ulimit -t 1000; ulimit -Sf 100000; /usr/bin/nice -n 7")
    report = "umask; ulimit -t; ulimit -f; /usr/bin/nice"
    expected = subprocess.run(["/bin/sh", "-c", report], capture_output=True, text=True, check=True).stdout
    assert world.parley("ask", "-a", "fake", f"!shell {report}").stdout == expected


def test_a_daemon_started_on_demand_keeps_none_of_its_starters_output_open(world):
    assert start_daemon(world, "exec 7>&1;", timeout=30).returncode == 0
    assert world.is_up()


def test_with_its_home_deleted_a_daemon_gives_way_to_a_new_one(world):
    host = world.bridge()
    host.tool("use_agent", cli_name="echo", message="one")
    old = world.pid
    shutil.rmtree(world.home.path)
    world.configure()
    assert host.tool("use_agent", cli_name="echo", message="two")["response"] == "two"
    until(lambda: not alive(old))
    assert world.pid != old


@pytest.mark.parametrize("pattern", ["run", "parley.db", "parley.db*", "parley.db-wal", "empty"])
def test_a_deleted_file_is_noticed_and_no_job_vanishes(world, pattern):
    before = world.ask("before", "echo").job_id
    for path in world.home.path.glob(pattern):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert "was deleted while the daemon ran" in world.parley("doctor", code=1).stdout
    after = world.ask("after", "echo", cwd=None).job_id
    world.signal(signal.SIGKILL)
    assert [world.outcome(job_id).text for job_id in (before, after)] == ["before", "after"]


def test_a_deleted_socket_comes_back(world):
    pid = world.start().pid
    world.home.socket.unlink()
    until(world.is_up)
    assert world.pid == pid


def test_one_bad_record_does_not_stop_a_start(world):
    client = world.client()
    panel = client.ask_panel(
        f"!pid {world.root}/pid\n!sleep 50", agents=["fake", "a" * 99 + " b"], cwd=None, detach=True
    )
    garbled = world.begin("!sleep 50")
    pid_from(world.root / "pid")
    world.signal(signal.SIGKILL)
    with contextlib.closing(sqlite3.connect(world.home.database, isolation_level=None)) as database:
        database.execute("UPDATE jobs SET job = '{\"status\": 5' WHERE id = ?", (garbled,))
    assert world.outcome(panel.job_id).status == "interrupted"
    assert garbled not in [job.job_id for job in world.client().jobs().jobs]


def test_a_new_worktree_leaves_the_bridges_variables_alone(world):
    world.configure('extra_tools = ["execute_code"]')
    git = [shutil.which("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", world.project]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    host = world.bridge()
    host.tool("execute_code", code="kept = 7")
    subprocess.run([*git, "worktree", "add", "-q", world.root / "tree"], check=True)
    assert host.tool("execute_code", code="kept")["value"] == "7"


def test_a_client_that_was_paused_for_too_long_still_gets_its_whole_answer(world):
    client = world.client()
    prompt = f"!pid {world.root}/pid\n!wait {world.root}/go\n!repeat 500000 0123456789"
    asker = world.popen("parley", "ask", "-a", "fake", prompt, stdout=subprocess.PIPE)
    pid_from(world.root / "pid")
    watcher = world.popen("parley", "jobs", "watch", client.jobs().jobs[0].job_id, stdout=subprocess.PIPE)
    asker.send_signal(signal.SIGSTOP)
    (world.root / "go").touch()
    until(lambda: world.home.log.read_text().count("stopped reading") == 2)
    asker.send_signal(signal.SIGCONT)
    for process in (asker, watcher):
        assert process.stdout.read() == b"0123456789" * 500_000 + b"\n"
        assert process.wait() == 0


def test_the_time_out_covers_a_silent_stdin_and_a_flag_skips_it(world):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    waiting = world.popen("parley", "ask", "-a", "echo", "--timeout", "0.3", "hi", **options)
    skipping = world.popen("parley", "ask", "-a", "echo", "--no-stdin", "hi", **options)
    assert b"did not end within 0.3 s" in waiting.stderr.read()
    assert waiting.wait() == 1
    assert skipping.stdout.read() == b"hi\n"


def test_no_command_runs_a_program_from_the_projects_node_modules(world):
    world.env["PATH"] = f"{world.project}/node_modules/.bin:{world.env['PATH']}:/usr/bin:/bin"
    subprocess.run([shutil.which("git"), "init", "-q", world.project], check=True)
    for name in ("gemini", "git"):
        write(world.project / "node_modules/.bin" / name, f"#!/bin/sh\n: > {world.root}/ran").chmod(0o755)
    assert not json.loads(world.parley("agents", "--json").stdout)["agents"][1]["installed"]
    world.parley("doctor")
    assert "readable review" in world.parley("review", "-a", "echo", code=1).stdout
    world.ask("!say ok", access="write")
    assert not (world.root / "ran").exists()


@pytest.mark.parametrize(
    ("stderr", "error_type"),
    [
        ("FileNotFoundError: src/quota.py", "execution"),
        ("cannot open lib/authentication.js:429", "execution"),
        ("NameError: name 'rate_limit' is not defined", "execution"),
        ("the quota column is missing", "execution"),
        ("Error 503: the quota service exceeded its deadline", "unavailable"),
        ("You exceeded your current quota", "rate_limit"),
    ],
)
def test_a_crash_that_merely_mentions_a_quota_is_no_rate_limit(world, stderr, error_type):
    assert world.failure(f"!complain {stderr}\n!exit 1").error_type == error_type


def test_a_time_out_shows_the_prompt_that_the_cli_was_waiting_at(world):
    error = world.failure("!shell printf 'Paste your API key: ' >&2\n!sleep 50", timeout=2)
    assert error.message.endswith("Paste your API key:")
    assert "waiting for a log-in" in error.suggestion


def test_a_wrapper_that_adds_a_conflicting_flag_is_named(world):
    complaint = "error: the argument --full-auto cannot be used with --sandbox"
    write(world.bin / "codex", f"#!/bin/sh\necho '{complaint}' >&2; exit 2").chmod(0o755)
    assert str(world.bin / "codex") in world.failure("hi", "codex").suggestion


def test_what_a_filter_prints_after_the_cli_has_exited_is_kept(world):
    assert world.ask("!shell (/bin/sleep 0.05; printf late) &\n!say early, ").text == "early, late"
