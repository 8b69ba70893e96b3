import json
import signal
import subprocess

from support.peers import Peer, hello
from support.waiting import until
from support.world import write


def test_connect_starts_the_daemon_and_delivers_replies_pending_at_the_end_of_input(world):
    process = world.popen("parley", "connect", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    peer = Peer(process.stdout, process.stdin)
    peer.result("ready", {"session_id": peer.result("initialize", hello())["session_id"]})
    request = peer.start("agents.run", {"agent": "fake", "prompt": "!sleep 1\n!say late"})
    process.stdin.close()
    assert peer.reply_to(request)["result"]["text"] == "late"
    assert process.wait() == 0


def test_connect_fails_when_the_daemon_dies_with_a_reply_pending(world):
    code = f"import time; open('{world.root}/begun', 'w'); time.sleep(600)"
    request = write(world.root / "request", {"id": 1, "method": "execute", "params": {"code": code}})
    with request.open() as stdin:
        process = world.popen("parley", "connect", "--legacy", stdin=stdin, stderr=subprocess.PIPE)
    until((world.root / "begun").exists)
    world.signal(signal.SIGKILL)
    assert process.wait() == 1
    assert b"closed the connection" in process.stderr.read()


def test_legacy_mode_needs_no_handshake_and_maps_the_old_names(world):
    requests = [
        {"jsonrpc": "2.0", "id": 1, "method": "execute", "params": {"code": "import os; x = os.getcwd()", "old": 1}},
        {"id": 2, "method": "repl/execute", "params": {"code": "print(x); 1 / 0"}},
    ]
    lines = world.parley(
        "connect", "--legacy", stdin="{bad\n" + "\n".join(map(json.dumps, requests))
    ).stdout.splitlines()
    assert lines[0] == "__READY__"
    bad, first, second = map(json.loads, lines[1:])
    assert bad["error"]["code"] == -32700
    assert first["result"]["success"] is True
    assert second["id"] == 2
    assert second["result"]["success"] is False
    assert second["result"]["stdout"] == f"{world.project}\n"
    assert "ZeroDivisionError" in second["result"]["stderr"]


def test_the_daemon_points_a_client_without_a_handshake_to_legacy_mode(world):
    for method in ("execute", "repl/execute", "execute_code"):
        error = world.raw().error(method, {"code": "1"})
        assert error["code"] == -32003
        assert "parley connect --legacy" in error["message"]
