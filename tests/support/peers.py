"""Talks to the daemon and to the MCP bridge in raw JSON-RPC, with none of Parley's own code."""

import itertools
import json
import socket
import subprocess

from support.waiting import PATIENCE

META = "io.modelcontextprotocol/"


class Peer:
    """Sends and receives JSON-RPC, one message to a line. Notifications are collected in `notifications`."""

    def __init__(self, reader, writer):
        self.reader = reader
        self.writer = writer
        self.notifications = []
        self._ids = itertools.count(1)
        self._replies = {}

    def send(self, message):
        self.writer.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
        self.writer.flush()

    def receive(self):
        line = self.reader.readline()
        return json.loads(line) if line else None

    def start(self, method, params=None, **more):
        request_id = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params or {}, **more})
        return request_id

    def notify(self, method, params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def reply_to(self, request_id):
        while request_id not in self._replies:
            message = self.receive()
            assert message is not None, "the connection closed"
            if "method" in message:
                self.notifications.append(message)
            else:
                self._replies[message["id"]] = message
        return self._replies.pop(request_id)

    def was_answered(self, request_id):
        return request_id in self._replies

    def result(self, method, params=None):
        reply = self.reply_to(self.start(method, params))
        assert "result" in reply, reply
        return reply["result"]

    def error(self, method, params=None, **more):
        reply = self.reply_to(self.start(method, params, **more))
        assert "error" in reply, reply
        return reply["error"]


class RawClient(Peer):
    """A peer on the daemon's socket."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))
        super().__init__(self.socket.makefile("rb"), self.socket.makefile("wb"))

    def shake_hands(self, protocol="1.1.0", capabilities=("agents", "gemini", "jobs"), **more):
        self.hello = self.result("initialize", hello(protocol, capabilities, **more))
        self.result("ready", {"session_id": self.hello["session_id"]})
        return self

    def close(self):
        for end in (self.reader, self.writer, self.socket):
            end.close()


def hello(protocol="1.0.0", capabilities=("agents",), **more):
    """Return the parameters of an `initialize` request."""
    return {
        "client": {"name": "test", "version": "1"},
        "protocol": {"min": "1.0.0", "preferred": protocol},
        "capabilities": dict.fromkeys(capabilities, "1.0.0"),
        **more,
    }


class McpHost(Peer):
    """A peer that starts an MCP server and talks to it over stdio, as a host does."""

    def __init__(self, command, env, cwd, name="test-host", stderr=subprocess.PIPE):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=stderr)
        self.meta = {
            f"{META}protocolVersion": "2026-07-28",
            f"{META}clientInfo": {"name": name, "version": "1"},
            f"{META}clientCapabilities": {},
        }
        super().__init__(self.process.stdout, self.process.stdin)

    def start_tool(self, name, meta=None, /, **arguments):
        return self.start("tools/call", {"name": name, "arguments": arguments, "_meta": self.meta | (meta or {})})

    def tool(self, name, /, *, fails=False, **arguments):
        result = self.reply_to(self.start_tool(name, **arguments))["result"]
        assert result["isError"] is fails, result
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result["structuredContent"]

    def close(self):
        self.process.kill()
        with self.process:
            pass
