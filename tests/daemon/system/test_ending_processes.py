"""Every process of a job ends with the job, and no other process does."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

from support.peers import RawClient
from support.stubborn_tree import stubborn_tree
from support.waiting import alive, pid_from, until, with_enough_time
from support.world import SCRIPTS, write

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
time.sleep(600)'''], {})
"""


def test_a_timeout_ends_the_whole_tree_and_keeps_the_partial_text(world):
    kinds = ("group", "session", "hidden")
    helpers = "".join(f"!helper {kind} {world.root / kind}\n" for kind in kinds)
    error = with_enough_time(
        lambda seconds: world.failure(f"!say so far\n!stubborn\n{helpers}!sleep 600", timeout=seconds),
        got_far_enough=lambda _: (world.root / kinds[-1]).exists(),
        seconds=3,
    )
    assert error.error_type == "timeout"
    assert error.partial_text == "so far"
    assert not any(alive(pid_from(world.root / kind)) for kind in kinds)
    assert world.job_files() == []


@pytest.mark.parametrize("kind", ["group", "session", "hidden"])
def test_a_helper_that_outlives_the_cli_is_ended(world, kind):
    assert world.ask(f"!helper {kind} {world.root}/pid\n!say done").text == "done"
    assert not alive(pid_from(world.root / "pid"))


def test_cancel_ends_the_whole_tree_and_keeps_the_partial_text(world):
    prompt, pids = stubborn_tree(world)
    job_id = world.begin(prompt)
    tree = pids()
    assert world.client().cancel(job_id).status == "cancelled"
    assert not any(map(alive, tree))
    assert world.outcome(job_id).text == "so far"
    assert world.job_files() == []


def test_cancel_asks_politely_first(world):
    script = f"trap 'printf goodbye; exit' TERM; : > {world.root}/ready; while :; do /bin/sleep 0.05; done"
    job_id = world.begin(f'!stubborn\n!shell /usr/bin/env --default-signal /bin/sh -c "{script}"')
    until((world.root / "ready").exists)
    world.client().cancel(job_id)
    assert world.outcome(job_id).text == "goodbye"


@pytest.mark.cold_start
def test_clean_up_spares_the_session_of_a_stranger_that_carries_the_jobs_variable(world):
    job_id = world.begin(f"!shell echo $PARLEY_RUN_FOLDER > {world.root}/folder\n!pid {world.root}/pid\n!sleep 600")
    pid_from(world.root / "pid")
    script = f"/bin/sleep 600 & read f < {world.root}/folder; PARLEY_RUN_FOLDER=$f /bin/sleep 601 & wait"
    with subprocess.Popen(["/bin/sh", "-c", script], env={}, start_new_session=True) as leader:
        try:
            children = psutil.Process(leader.pid).children
            until(lambda: [child.cmdline()[-1:] for child in children()] == [["600"], ["601"]])
            innocent = children()[0]
            world.client().cancel(job_id)
            assert alive(leader.pid)
            assert alive(innocent.pid)
        finally:
            os.killpg(leader.pid, signal.SIGKILL)


@pytest.mark.cold_start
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
    until(lambda: not alive(helper))


@pytest.mark.cold_start
@linux_only
def test_jobs_end_with_a_daemon_whose_interpreter_has_been_removed(world):
    (world.root / "venv").symlink_to(SCRIPTS.parent)
    python = world.root / "venv/bin/python"
    subprocess.run([python, "-m", "parley_daemon", "--on-demand"], env=world.env, stderr=subprocess.PIPE, check=True)
    world.begin(f"!helper session {world.root}/helper\n!pid {world.root}/cli\n!sleep 600")
    pids = [pid_from(world.root / name) for name in ("helper", "cli")]
    (world.root / "venv").unlink()
    world.signal(signal.SIGKILL)
    until(lambda: not any(map(alive, pids)))


@pytest.mark.cold_start
@linux_only
def test_a_cancel_works_while_the_daemon_is_out_of_descriptors(world):
    client = world.client()
    job_id = world.begin(f"!helper session {world.root}/helper\n!pid {world.root}/cli\n!sleep 600")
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
