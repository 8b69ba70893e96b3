"""Starting the daemon: exactly one runs, and it takes nothing over from the process that started it."""

import json
import os
import signal
import subprocess
import sys

import pytest

from support.waiting import PATIENCE, pid_from
from support.world import SCRIPTS, write

pytestmark = pytest.mark.cold_start

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def start_daemon(world, shell_words, **options):
    script = f'{shell_words} "$0" --on-demand'
    return subprocess.run(["/bin/sh", "-c", script, SCRIPTS / "parleyd"], env=world.env, capture_output=True, **options)


def test_twelve_starters_get_one_daemon_that_outlives_them(world):
    ask = b'{"jsonrpc": "2.0", "id": 1, "method": "daemon.status"}\n'
    starters = [world.popen("parley", "connect", stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(12)]
    for starter in starters:
        starter.stdin.write(ask)
        starter.stdin.flush()
    pids = {json.loads(starter.communicate()[0])["result"]["pid"] for starter in starters}
    assert pids == {world.pid}
    assert {pid for pid, words in world.command_lines().items() if "--on-demand" in words} == pids


def test_the_daemon_survives_the_killing_of_its_starters_group(world):
    started = world.root / "started"
    starter = world.popen("parley", "ask", "-a", "fake", f"!pid {started}\n!sleep 600", start_new_session=True)
    pid_from(started)
    os.killpg(starter.pid, signal.SIGKILL)
    starter.wait()
    assert world.is_up()


def test_a_stale_socket_is_cleared(world):
    world.start().signal(signal.SIGKILL)
    assert world.home.socket.exists()
    assert world.parley("ask", "-a", "echo", "hi").stdout == "hi\n"


def test_a_second_daemon_by_hand_says_why_it_will_not_run(world):
    second = world.start().popen("parleyd", stderr=subprocess.PIPE)
    assert b"already running" in second.communicate()[1]
    assert second.returncode == 1
    assert world.is_up()


def test_a_daemon_that_cannot_start_says_why(world):
    world.env["PARLEY_HOME"] = str(write(world.root / "a-file", ""))
    assert "PARLEY_HOME must be a folder" in world.parley("agents", code=1).stderr


def test_a_project_cannot_put_its_own_code_in_the_daemons_place(world):
    write(world.project / "parley_daemon/__main__.py", "raise SystemExit('hijacked')")
    assert world.parley("ask", "-a", "echo", "hi").stdout == "hi\n"


@linux_only
def test_the_first_clients_umask_niceness_and_limits_reach_no_later_job(world):
    start_daemon(world, "umask 077; ulimit -t 1000; ulimit -Sf 100000; /usr/bin/nice -n 7")
    report = "umask; ulimit -t; ulimit -f; /usr/bin/nice"
    expected = subprocess.run(["/bin/sh", "-c", report], capture_output=True, text=True, check=True).stdout
    assert world.parley("ask", "-a", "fake", f"!shell {report}").stdout == expected


def test_a_daemon_started_on_demand_keeps_none_of_its_starters_output_open(world):
    assert start_daemon(world, "exec 7>&1;", timeout=PATIENCE).returncode == 0
    assert world.is_up()
