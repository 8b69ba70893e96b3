import json
import os
import signal
import stat
import subprocess
import sys

import pytest

from parley_common.home import Home
from support.waiting import alive, pid_from, until
from support.world import write

pytestmark = pytest.mark.cold_start


def test_twelve_starters_get_one_daemon_that_outlives_them(world):
    ask = b'{"jsonrpc": "2.0", "id": 1, "method": "daemon.status"}\n'
    starters = [world.popen("parley", "connect", stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(12)]
    for starter in starters:
        starter.stdin.write(ask)
        starter.stdin.flush()
    pids = {json.loads(starter.communicate()[0])["result"]["pid"] for starter in starters}
    assert pids == {world.pid}
    assert {process.pid for process in world.processes() if "--on-demand" in process.cmdline()} == pids


def test_the_daemon_survives_the_killing_of_its_starters_group(world):
    started = world.root / "started"
    starter = world.popen("parley", "ask", "-a", "fake", f"!pid {started}\n!sleep 50", start_new_session=True)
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


@pytest.mark.parametrize("way", ["SIGTERM", "daemon.shutdown"])
def test_a_shutdown_answers_its_clients_and_leaves_nothing(world, way):
    daemon = world.popen("parleyd", stderr=subprocess.DEVNULL)
    until(world.is_up)
    raw = world.raw().shake_hands()
    request = raw.start("agents.run", {"agent": "fake", "prompt": f"!say so far\n!pid {world.root}/pid\n!sleep 50"})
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


def test_only_the_owner_can_reach_the_daemons_files(world):
    world.ask("hi", "echo")
    assert stat.S_IMODE(world.home.path.stat().st_mode) == 0o700
    made = [path for path in world.home.path.rglob("*") if path != world.home.config]
    assert world.home.socket in made
    assert [path for path in made if path.stat().st_mode & 0o077] == []


@pytest.mark.skipif(os.getuid() != 0, reason="only root can connect as another user")
def test_another_user_is_turned_away_even_when_the_modes_let_them_in(world):
    world.start()
    for path in (world.root, world.user_home, world.home.path, world.home.socket):
        path.chmod(0o777)
    visitor = (
        "import os, socket, sys; peer = socket.socket(socket.AF_UNIX); os.setuid(54321); peer.connect(sys.argv[1]);"
        "print(peer.recv(100))"
    )
    assert subprocess.check_output([sys.executable, "-c", visitor, world.home.socket], timeout=8) == b"b''\n"
    assert "refused a connection from uid 54321" in world.home.log.read_text()


def test_a_home_too_long_for_a_socket_works(world):
    world.env["PARLEY_HOME"] = str(world.root / ("é " * 60))
    world.home = Home(world.env["PARLEY_HOME"])
    world.configure()
    assert world.parley("ask", "-a", "echo", "hi").stdout == "hi\n"
    assert not world.home.socket.is_relative_to(world.root)


def test_a_daemon_that_cannot_start_says_why(world):
    world.env["PARLEY_HOME"] = str(write(world.root / "a-file", ""))
    assert "PARLEY_HOME must be a folder" in world.parley("agents", code=1).stderr


def test_a_project_cannot_put_its_own_code_in_the_daemons_place(world):
    write(world.project / "parley_daemon/__main__.py", "raise SystemExit('hijacked')")
    assert world.parley("ask", "-a", "echo", "hi").stdout == "hi\n"


def test_the_log_names_sessions_and_requests_but_no_prompt_or_environment(world):
    raw = world.raw().shake_hands(env={**world.env, "TOKEN": "secret-token"})
    raw.send(
        {"jsonrpc": "2.0", "id": "req-7", "method": "agents.run", "params": {"agent": "echo", "prompt": "secret-1"}}
    )
    raw.reply_to("req-7")
    raw.error("agents.run", {"agent": "fake", "prompt": "!complain secret-2\n!exit 1"})
    log = world.parley("daemon", "logs").stdout
    assert f"{raw.hello['session_id']} request='req-7' agents.run" in log
    assert "secret" not in log
