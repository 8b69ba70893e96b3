"""The cases of section 7 of the JSON-RPC 2.0 specification, on the real listener with the methods that they call."""

import asyncio
import json
import threading

import pytest
from msgspec import Struct

from parley_daemon.server.listener import Listener
from parley_protocol.limits import Limits
from parley_protocol.methods import Method
from support.peers import RawClient


class Subtraction(Struct):
    minuend: int
    subtrahend: int


class Numbers(Struct):
    a: int = 0
    b: int = 0
    c: int = 0
    d: int = 0
    e: int = 0


@pytest.fixture
def notified():
    return []


@pytest.fixture
def raw(world, notified):
    def route(name, params, function):
        async def handler(_call, given):
            return function(given)

        listener.dispatcher.handles(Method(name, params, object, ""))(handler)

    async def serve():
        async with listener.accepting(world.root / "socket"):
            listening.set()
            await asyncio.to_thread(finished.wait)
        await listener.hang_up()

    listener = Listener(Limits())
    listening = threading.Event()
    finished = threading.Event()
    route("subtract", Subtraction, lambda given: given.minuend - given.subtrahend)
    route("sum", Numbers, lambda given: given.a + given.b + given.c)
    route("get_data", Numbers, lambda _: ["hello", 5])
    route("crash", Numbers, lambda _: {}["a secret"])
    for name in ("update", "notify_hello", "notify_sum"):
        route(name, Numbers, notified.append)
    thread = threading.Thread(target=asyncio.run, args=(serve(),))
    thread.start()
    listening.wait()
    client = RawClient(world.root / "socket")
    yield client
    client.close()
    finished.set()
    thread.join()


def call(method, params=None, **more):
    return {"jsonrpc": "2.0", "method": method, **({} if params is None else {"params": params}), **more}


def outcome(reply):
    if isinstance(reply, list):
        return list(map(outcome, reply))
    assert reply["jsonrpc"] == "2.0"
    assert ("result" in reply) != ("error" in reply)
    return reply["id"], reply["result"] if "result" in reply else reply["error"]["code"]


CASES = {
    "positional": (call("subtract", [42, 23], id=1), (1, 19)),
    "positional, swapped": (call("subtract", [23, 42], id=2), (2, -19)),
    "named": (call("subtract", {"subtrahend": 23, "minuend": 42}, id=3), (3, 19)),
    "named, swapped": (call("subtract", {"minuend": 42, "subtrahend": 23}, id=4), (4, 19)),
    "unknown method": (call("foobar", id="1"), ("1", -32601)),
    "invalid JSON": (b'{"jsonrpc": "2.0", "method": "foobar, "params": "bar", "baz]', (None, -32700)),
    "invalid request": (call(1, "bar"), (None, -32600)),
    "batch, invalid JSON": (
        b'[{"jsonrpc": "2.0", "method": "sum", "id": "1"}, {"jsonrpc": "2.0", "method"]',
        (None, -32700),
    ),
    "empty batch": ([], (None, -32600)),
    "invalid batch of one": ([1], [(None, -32600)]),
    "invalid batch": ([1, 2, 3], [(None, -32600)] * 3),
    "mixed batch": (
        [
            call("sum", [1, 2, 4], id="1"),
            call("notify_hello", [7]),
            call("subtract", [42, 23], id="2"),
            {"foo": "boo"},
            call("foo.get", {"name": "myself"}, id="5"),
            call("get_data", id="9"),
        ],
        [("1", 7), ("2", 19), (None, -32600), ("5", -32601), ("9", ["hello", 5])],
    ),
    # Beyond the specification's examples:
    "null id": (call("sum", id=None), (None, 0)),
    "an invalid request keeps its id": ({"jsonrpc": "1.0", "method": "sum", "id": 7}, (7, -32600)),
    "a boolean is no id": (call("sum", id=True), (None, -32600)),
    "too many parameters": (call("subtract", [1, 2, 3], id=1), (1, -32602)),
    "1.0 is an integer": (call("subtract", [3.0, 1], id=1), (1, 2)),
    "a batch too large": ([call("sum", id=1)] * 1001, (None, -32600)),
    "the largest batch": ([call("sum", id=1)] * 1000, [(1, 0)] * 1000),
}


@pytest.mark.parametrize(("message", "expected"), CASES.values(), ids=CASES)
def test_the_reply_is_as_specified(raw, message, expected):
    raw.send(message)
    assert outcome(raw.receive()) == expected


def test_notifications_are_acted_on_and_never_answered(raw, notified):
    raw.send(call("update", [1, 2, 3, 4, 5]))
    raw.send(call("foobar"))
    raw.send([call("notify_sum", [1, 2, 4]), call("notify_hello", [7])])
    raw.socket.shutdown(1)
    assert raw.receive() is None
    assert notified == [Numbers(1, 2, 3, 4, 5), Numbers(1, 2, 4), Numbers(7)]


def test_an_exception_shows_the_client_nothing_of_itself(raw):
    error = raw.error("crash")
    assert error["code"] == -32603
    assert "secret" not in json.dumps(error)
