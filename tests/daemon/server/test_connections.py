import contextlib
import socket

from support.waiting import until


def test_requests_on_one_connection_overtake_each_other(world):
    raw = world.raw().shake_hands()
    go = world.root / "go"
    slow = raw.start("agents.run", {"agent": "fake", "prompt": f"!wait {go}\n!say slow"})
    assert raw.result("agents.run", {"agent": "echo", "prompt": "quick"})["text"] == "quick"
    go.touch()
    assert raw.reply_to(slow)["result"]["text"] == "slow"


def test_many_clients_each_get_their_own_session_and_answers(world):
    clients = [world.raw().shake_hands() for _ in range(20)]
    asked = [
        (raw, raw.start("agents.run", {"agent": "echo", "prompt": f"{n}.{m}"}), f"{n}.{m}")
        for n, raw in enumerate(clients)
        for m in range(3)
    ]
    assert all(raw.reply_to(request)["result"]["text"] == text for raw, request, text in asked)
    ids = {raw.hello["session_id"] for raw in clients}
    assert len(ids) == 20
    assert all(len(each) >= len("sess_") + 32 for each in ids)


def test_bad_messages_get_errors_and_the_connection_goes_on(world):
    raw = world.raw().shake_hands()
    for message, code, limit in [
        (b"\xff\xfe nonsense", -32700, None),
        (b"[" * 200_000, -32600, "nesting_depth"),
        (b'"' + b"x" * (33 << 20) + b'"', -32600, "message_bytes"),
    ]:
        raw.send(message)
        error = raw.receive()["error"]
        assert error["code"] == code
        assert error.get("data", {}).get("limit") == limit
        assert raw.result("ping")


def test_an_unknown_parameter_is_refused_by_name(world):
    error = world.raw().shake_hands().error("agents.run", {"prompt": "hi", "timeuot": 5})
    assert "no parameter 'timeuot'. Did you mean 'timeout'?" in error["message"]


def test_a_client_that_has_finished_writing_still_gets_its_reply(world):
    raw = world.raw().shake_hands()
    request = raw.start("agents.run", {"agent": "fake", "prompt": "!sleep 0.1\n!say late"})
    raw.socket.shutdown(socket.SHUT_WR)
    assert raw.reply_to(request)["result"]["text"] == "late"
    assert raw.receive() is None


def test_clients_that_never_shake_hands_or_stop_reading_are_dropped_alone(world):
    silent = world.raw()
    deaf = world.raw().shake_hands()
    bystander = world.raw().shake_hands()
    deaf.start("agents.run", {"agent": "fake", "prompt": "!repeat 4000000 x"})
    assert silent.receive()["error"]["data"] == {"error_type": "handshake", "limit": "handshake_seconds"}
    assert silent.receive() is None
    until(lambda: bystander.result("daemon.status")["clients"] == 1)
    with contextlib.suppress(ConnectionResetError):
        assert len(deaf.reader.read()) < 4_000_000
