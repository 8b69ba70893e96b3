"""Only the owner can reach the daemon, and a session is held to the limits that it declared."""

import json
import os
import stat
import subprocess
import sys

import pytest

from parley import ParleyError
from support.peers import hello


@pytest.mark.cold_start
def test_only_the_owner_can_reach_the_daemons_files(world):
    world.ask("hi", "echo")
    assert stat.S_IMODE(world.home.path.stat().st_mode) == 0o700
    made = [path for path in world.home.path.rglob("*") if path != world.home.config]
    assert world.home.socket in made
    assert [path for path in made if path.stat().st_mode & 0o077] == []


@pytest.mark.cold_start
@pytest.mark.skipif(os.getuid() != 0, reason="only root can connect as another user")
def test_another_user_is_turned_away_even_when_the_modes_let_them_in(world):
    world.start()
    for path in (world.root, world.user_home, world.home.path, world.home.socket):
        path.chmod(0o777)
    visitor = (
        "import os, socket, sys; peer = socket.socket(socket.AF_UNIX); os.setuid(54321); peer.connect(sys.argv[1]);"
        "peer.settimeout(8); print(peer.recv(100))"
    )
    assert subprocess.check_output([sys.executable, "-c", visitor, world.home.socket]) == b"b''\n"
    assert "refused a connection from uid 54321" in world.home.log.read_text()


def test_a_session_is_held_to_its_own_limits(world):
    (world.project / "way-out").symlink_to(world.user_home)
    client = world.client(max_access="read", roots=[world.project])
    for options in ({"cwd": world.project, "access": "write"}, {"cwd": world.root}, {"cwd": world.project / "way-out"}):
        with pytest.raises(ParleyError) as caught:
            client.ask("hi", agent="echo", **options)
        assert caught.value.error_type == "forbidden"
    assert client.ask("hi", agent="echo", cwd=world.project).text == "hi"


def test_a_request_sent_with_ready_in_one_write_is_already_held_to_the_hello(world):
    raw = world.raw()
    session = raw.result("initialize", hello(max_access="read"))["session_id"]
    run = {"agent": "echo", "prompt": "hi", "cwd": str(world.project), "access": "write"}
    calls = [("ready", {"session_id": session}), ("agents.run", run)]
    raw.send("\n".join(json.dumps({"jsonrpc": "2.0", "id": m, "method": m, "params": p}) for m, p in calls).encode())
    assert raw.reply_to("agents.run")["error"]["data"]["error_type"] == "forbidden"
