import json
import shutil
import subprocess

import pytest

from support.waiting import alive, until
from support.world import ROOT, write

pytestmark = pytest.mark.cold_start


def test_a_daemon_started_on_demand_exits_when_idle_but_not_while_a_job_runs(world):
    world.configure("idle_minutes = 0.02")
    job_id = world.begin("!sleep 2.5\n!say done")
    pid = world.pid
    world.raw().shake_hands()  # a silent client keeps nothing alive
    until(lambda: not alive(pid))
    assert world.outcome(job_id).text == "done"


def test_a_daemon_run_by_hand_stays(world):
    world.configure("idle_minutes = 0.0001")
    daemon = world.popen("parleyd", stderr=subprocess.DEVNULL)
    until(world.is_up)
    assert world.ask("!say still here").text == "still here"
    assert world.pid == daemon.pid


def test_one_started_with_the_command_stays_too(world):
    world.configure("idle_minutes = 0.0001")
    pid = json.loads(world.parley("daemon", "start", "--json").stdout)["pid"]
    assert f"pid {pid}" in world.parley("daemon", "status").stdout


def start_release(world, version):
    """Today's code under another version number."""
    copy = shutil.copytree(ROOT / "protocol", world.root / version)
    write(copy / "parley_protocol/release.py", f'VERSION = "{version}"')
    world.popen("parleyd", "--on-demand", env={**world.env, "PYTHONPATH": str(copy)}).wait()
    until(world.is_up)
    return world.pid


def version_after_asking(world):
    assert world.parley("ask", "-a", "echo", "hi").stdout == "hi\n"
    return json.loads(world.parley("daemon", "status", "--json").stdout)["version"]


def test_a_newer_client_replaces_an_older_daemon_only_once_it_is_idle(world):
    old = start_release(world, "0.0.9")
    job_id = world.begin(f"!wait {world.root}/go\n!say done")
    assert version_after_asking(world) == "0.0.9"
    (world.root / "go").touch()
    assert world.outcome(job_id).text == "done"
    assert version_after_asking(world) != "0.0.9"
    until(lambda: not alive(old))


def test_an_older_client_never_replaces_a_newer_daemon(world):
    start_release(world, "0.10.0")
    assert version_after_asking(world) == "0.10.0"
