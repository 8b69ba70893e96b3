"""A loopback stand-in for the four model APIs, on which the real CLIs complete a turn.

The reply is "pong" unless the newest prompt has markers:

    [[say TEXT]]          reply with TEXT
    [[delay SECONDS]]     wait before each reply that is not an error
    [[hold]]              keep back the reply, but no tool call, until the stub's `may_answer()` is true
    [[status CODE]]       fail every request with that HTTP status
    [[flaky CODE COUNT]]  fail only the first COUNT requests
    [[cut]]               end the reply as if the token limit was reached
    [[end REASON COUNT]]  end the first COUNT replies (default: all) with that finish reason, after "FIRST-HALF ".
                          "none" ends the stream with no reason, "drop" hangs up in it, and "error" sends an error.
    [[tool NAME JSON]]    call a tool; several run in order, then the reply is "tool said: ..."
    [[finally TEXT]]      reply with TEXT after the tools

For the Responses API, NAME may be `namespace/name`, and a JSON string makes a free-form call.
In JSON, ATTACHED stands for the path of the file that the prompt says is attached.
"""

import json
import re
import sys
import threading
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MARKER = re.compile(r"\[\[(say|finally|delay|hold|status|flaky|cut|end|tool) ?(.*?)\]\](?!\])", re.S)
TOKENS_IN = 12
TOKENS_OUT = 3
FIRST_HALF = "FIRST-HALF "
ERROR_NAMES = {
    400: ("invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "UNAUTHENTICATED"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
}


def tool(name, arguments):
    """Return the marker that makes the stub call that tool."""
    return f"[[tool {name} {json.dumps(arguments)}]]"


@dataclass
class Turn:
    """What the stub must answer: the newest prompt that has markers, and the tool results since."""

    prompt: str = ""
    results: list = field(default_factory=list)

    @classmethod
    def latest(cls, history):
        turn = cls()
        for role, text in history:
            if role == "tool":
                turn.results.append(text)
            elif role == "assistant":
                turn = cls()
            elif MARKER.search(text):
                turn = cls(text)
        return turn

    @property
    def markers(self):
        return dict(MARKER.findall(self.prompt))

    @property
    def call(self):
        calls = [value for kind, value in MARKER.findall(self.prompt) if kind == "tool"]
        if len(self.results) >= len(calls):
            return None
        name, _, arguments = calls[len(self.results)].partition(" ")
        attached = re.search(r"is attached as (\S+)\. ", self.prompt)
        return name, json.loads(arguments.replace("ATTACHED", attached[1]) if attached else arguments)

    @property
    def text(self):
        if self.results:
            return self.markers.get("finally", f"tool said: {self.results[-1]}")
        return self.markers.get("say", "pong")

    def ending(self, normal, cut):
        return cut if "cut" in self.markers else normal


@dataclass
class Fault:
    """An error that the stub gives to every model call, for `seconds` from the first.

    With status 200, the body is sent as an event of the stream.
    """

    status: int
    body: dict
    headers: dict = field(default_factory=dict)
    seconds: float = float("inf")
    since: float | None = None

    def applies(self):
        self.since = self.since or time.monotonic()
        return time.monotonic() - self.since <= self.seconds

    @property
    def content_type(self):
        return "text/event-stream" if self.status == 200 else "application/json"

    @property
    def text(self):
        data = json.dumps(self.body)
        return f"event: {self.body['type']}\ndata: {data}\n\n" if self.status == 200 else data


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def blocks(content):
    return [{"text": content}] if isinstance(content, str) else content or []


def flatten(content):
    return "\n".join(block.get("text") or json.dumps(block) for block in blocks(content))


def history(body):
    """Yield ("user" | "assistant" | "tool", text) from a request to any of the APIs."""
    for item in body.get("messages") or body.get("input") or body.get("contents") or []:
        role = {"model": "assistant"}.get(item.get("role"), item.get("role"))
        if item.get("type", "").endswith("_call_output") or role == "tool":
            yield "tool", flatten(item.get("output") or item.get("content"))
        elif role in ("user", "assistant"):
            for block in blocks(item.get("content") or item.get("parts")):
                if block.get("type") == "tool_result":
                    yield "tool", flatten(block.get("content"))
                elif "functionResponse" in block:
                    yield "tool", json.dumps(block["functionResponse"].get("response"))
                elif block.get("text"):
                    yield role, block["text"]


def anthropic_events(turn, model):
    if turn.call:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": turn.call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.call[1])}
        stop = "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": turn.text}
        stop = turn.ending("end_turn", "max_tokens")
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    return [
        {"type": "message_start", "message": {**message, "stop_reason": None, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(turn, model):
    response = {"id": new_id("resp"), "model": model}
    if turn.call:
        namespace, _, name = turn.call[0].rpartition("/")
        arguments = turn.call[1]
        item = {"id": new_id("fc"), "call_id": new_id("call"), "name": name}
        if isinstance(arguments, str):
            item.update(type="custom_tool_call", input=arguments)
        else:
            item.update(type="function_call", arguments=json.dumps(arguments))
        if namespace:
            item["namespace"] = namespace
    else:
        content = [{"type": "output_text", "text": turn.text}]
        item = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": content}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    end = {**response, "usage": usage, **turn.ending({}, {"incomplete_details": {"reason": "max_output_tokens"}})}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": turn.ending("response.completed", "response.incomplete"), "response": end},
    ]


def chat_events(turn, model):
    delta = {"role": "assistant", "content": turn.text}
    finish = turn.ending("stop", "length")
    if turn.call:
        function = {"name": turn.call[0], "arguments": json.dumps(turn.call[1])}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        delta = {"role": "assistant", "content": None, "tool_calls": [call]}
        finish = "tool_calls"
    head = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "created": 0, "model": model}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    return [
        {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]


def gemini_events(turn, _model):
    part = {"functionCall": {"name": turn.call[0], "args": turn.call[1]}} if turn.call else {"text": turn.text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": turn.ending("STOP", "MAX_TOKENS")}
    usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
    return [{"candidates": [candidate], "usageMetadata": {**usage, "totalTokenCount": TOKENS_IN + TOKENS_OUT}}]


def ended_by(reason, events):
    """Return the events of a reply, from any of the APIs, changed to end for `reason`."""
    *start, last = events
    is_broken = reason in ("none", "drop", "error")
    error = {"type": "api_error", "code": 500, "status": "INTERNAL", "message": "stub error in the stream"}
    if "candidates" in last:
        last["candidates"][0]["finishReason"] = reason
        if is_broken:
            del last["candidates"][0]["finishReason"]
        return [last, {"error": error}] if reason == "error" else [last]
    if "choices" in last:
        last["choices"][0]["finish_reason"] = reason
        return [*start, {"error": error}] if reason == "error" else start if is_broken else events
    if last["type"] == "message_stop":
        start[-1]["delta"]["stop_reason"] = reason
        return (
            [*start[:3], {"type": "error", "error": error}] if reason == "error" else start[:3] if is_broken else events
        )
    if reason == "error":
        return [*start, {"type": "response.failed", "response": {"error": {**error, "code": "server_error"}}}]
    last["response"]["incomplete_details"] = {"reason": reason}
    return start if is_broken else [*start, {**last, "type": "response.incomplete"}]


STREAMS = {
    "messages": anthropic_events,
    "responses": responses_events,
    "completions": chat_events,
    "streamGenerateContent": gemini_events,
}


def example_of(schema):
    """Return the simplest value that fits a JSON schema. That is enough for gemini's model router."""
    if "enum" in schema:
        return schema["enum"][0]
    kind = str(schema.get("type", "object")).lower()
    if kind == "object":
        return {key: example_of(value) for key, value in schema.get("properties", {}).items()}
    return {"string": "stub", "integer": 1, "number": 1, "boolean": False}.get(kind, [])


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append({})
        self.fail(404)

    def do_HEAD(self):
        self.send(200, "")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        is_code_assist = "v1internal" in self.path  # the API behind a Google log-in
        self.body = body = body.get("request", body) if is_code_assist else body
        self.server.requests.append(body)
        endpoint = re.split("[/:]", self.path.partition("?")[0])[-1]
        if endpoint in ("count_tokens", "countTokens"):
            self.send(200, json.dumps({"input_tokens": TOKENS_IN, "totalTokens": TOKENS_IN}))
        elif endpoint == "generateContent":
            config = body.get("generationConfig", {})
            value = example_of(config.get("responseJsonSchema") or config.get("responseSchema") or {})
            self.send(200, json.dumps(gemini_events(Turn(f"[[say {json.dumps(value)}]]"), None)[0]))
        elif endpoint == "loadCodeAssist":
            self.send(200, json.dumps({"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "stub"}))
        elif endpoint in STREAMS:
            self.complete(Turn.latest(history(body)), STREAMS[endpoint], body.get("model"))
        else:
            self.fail(404)

    def complete(self, turn, make_events, model):
        if (fault := self.server.fault) and fault.applies():
            self.send(fault.status, fault.text, fault.content_type, headers=fault.headers)
            return
        status, count = turn.markers.get("flaky", "0 0").split()
        self.server.attempts[turn.prompt] += 1
        if "status" in turn.markers or self.server.attempts[turn.prompt] <= int(count):
            self.fail(int(turn.markers.get("status", status)))
            return
        self.server.closing.wait(float(turn.markers.get("delay", 0)))
        if "hold" in turn.markers and not turn.call:
            self.server.hold()
        events = make_events(turn, model)
        reason = self.odd_ending(turn)
        if reason:
            events = ended_by(reason, make_events(Turn(f"[[say {FIRST_HALF}]]"), model))
        if "v1internal" in self.path:
            events = [{"response": event} for event in events]
        lines = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        if make_events is chat_events and reason not in ("none", "drop"):
            lines.append("data: [DONE]\n\n")
        self.send(200, "".join(lines), "text/event-stream", missing_bytes=100 if reason == "drop" else 0)

    def odd_ending(self, turn):
        """Return the finish reason that an `[[end]]` marker sets for this reply, or None.

        The marker holds for the whole conversation, so also when a CLI asks the model to go on.
        """
        found = re.search(r"\[\[end (\w+) ?(\d*)\]\]", json.dumps(self.body))
        if found is None or turn.call:
            return None
        self.server.attempts[found[0]] += 1
        return found[1] if not found[2] or self.server.attempts[found[0]] <= int(found[2]) else None

    def fail(self, status):
        kind, name = ERROR_NAMES.get(status, ("api_error", "INTERNAL"))
        error = {"type": kind, "code": status, "status": name, "message": f"stub error {status}"}
        self.send(status, json.dumps({"type": "error", "error": error}))

    def send(self, status, text, content_type="application/json", missing_bytes=0, headers=None):
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data) + missing_bytes))
        for name, value in (headers or self.server.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
        if missing_bytes:
            time.sleep(0.2)  # or the reset could overtake the text
            self.close_connection = True

    def log_message(self, *args):
        pass


class ModelStub(ThreadingHTTPServer):
    """A loopback model server, which runs while it is used as a context manager.

    `requests` has each body received, and no keys. `headers` go with each response.
    """

    request_queue_size = 64
    handler = Handler

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.attempts = Counter()
        self.fault = None
        self.headers = {}
        self.may_answer = lambda: False
        self.closing = threading.Event()

    def hold(self):
        """Block until `may_answer()` is true, or the stub closes."""
        while not self.may_answer() and not self.closing.is_set():
            self.closing.wait(0.02)

    def release(self):
        """Let every reply that `[[hold]]` keeps back go out, now and from now on."""
        self.may_answer = lambda: True

    def heard(self, text):
        """Return whether `text` was anywhere in any request."""
        needle = json.dumps(text)[1:-1]
        return any(needle in json.dumps(body) for body in self.requests)

    def tool_results(self):
        """Return the whole of what the model was told of each tool call, in its longest conversation."""
        return max(([text for role, text in history(body) if role == "tool"] for body in self.requests), key=len)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a cancelled CLI hangs up
            super().handle_error(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.closing.set()
        self.shutdown()
        self.server_close()
