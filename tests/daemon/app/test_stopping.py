"""Stopping the daemon: its clients get an answer, and nothing is left behind."""

import subprocess

import pytest

from support.waiting import alive, pid_from, until


@pytest.mark.cold_start
@pytest.mark.parametrize("way", ["SIGTERM", "daemon.shutdown"])
def test_a_shutdown_answers_its_clients_and_leaves_nothing(world, way):
    daemon = world.popen("parleyd", stderr=subprocess.DEVNULL)
    until(world.is_up)
    raw = world.raw().shake_hands()
    request = raw.start("agents.run", {"agent": "fake", "prompt": f"!say so far\n!pid {world.root}/pid\n!sleep 600"})
    child = pid_from(world.root / "pid")
    assert world.raw().result("daemon.shutdown", {"if_idle": True}) == {"stopping": False}
    daemon.terminate() if way == "SIGTERM" else world.raw().result("daemon.shutdown")
    data = raw.reply_to(request)["error"]["data"]
    assert data["error_type"] == "interrupted"
    assert data["partial_text"] == "so far"
    assert daemon.wait() == 0
    assert not alive(child)
    assert not world.home.socket.exists()
    assert not list(world.home.runs.iterdir())


def test_no_job_is_accepted_once_an_idle_daemon_has_agreed_to_stop(world):
    raw = world.raw().shake_hands()
    calls = [("daemon.shutdown", [True]), ("agents.run", ["echo", "hi"])]
    raw.send([{"jsonrpc": "2.0", "id": method, "method": method, "params": params} for method, params in calls])
    stopping, refused = raw.receive()
    assert stopping["result"]["stopping"] is refused["error"]["data"]["stopping"] is True
