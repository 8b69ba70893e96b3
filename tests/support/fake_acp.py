"""An ACP agent that misbehaves on request. Each line of a prompt that starts with "!" is an order."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

writing = threading.Lock()
sessions = {}
cancels = set()
answers = {}
ballast = []


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(session, text):
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": session, "update": update})


def wait(path, unless=lambda: False):
    deadline = time.monotonic() + 600
    while not Path(path).exists() and not unless() and time.monotonic() < deadline:
        time.sleep(0.01)


def permit(session, kind, *paths):
    """Announce a tool call, ask permission for it, and return the option that the client chose.

    The request itself names only the call, as the protocol allows.
    """
    call = {"toolCallId": uuid.uuid4().hex}
    request = uuid.uuid4().hex
    announced = {**call, "sessionUpdate": "tool_call", "kind": kind, "locations": [{"path": path} for path in paths]}
    send(method="session/update", params={"sessionId": session, "update": announced})
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    answers[request] = queue.Queue()
    send(
        id=request,
        method="session/request_permission",
        params={"sessionId": session, "toolCall": call, "options": options},
    )
    return answers[request].get()["result"]["outcome"]["optionId"]


def prompt(session, text):
    for line in text.split("\n"):
        order, _, argument = line.partition(" ")
        match order:
            case "!say":
                say(session, argument)
            case "!update":
                send(method="session/update", params={"sessionId": session, "update": json.loads(argument)})
            case "!describe":
                facts = {"pid": os.getpid(), "argv": sys.argv[1:], "env": dict(os.environ), "prompt": text}
                say(session, json.dumps({**facts, "session": session, **sessions[session]}))
            case "!wait":
                wait(argument, unless=lambda: session in cancels)
            case "!deaf":
                wait(argument)
            case "!permit":
                say(session, permit(session, *argument.split()))
            case "!tool":
                permit(session, "read")
            case "!helper":
                say(session, str(subprocess.Popen(["/bin/sleep", "600"], start_new_session=True).pid))
            case "!grow":
                ballast.append(b"x" * (int(argument) << 20))
            case "!noise":
                print("not JSON\n[]\n" + json.dumps({"method": "session/update", "params": 5}), flush=True)
            case "!crash":
                print(argument, file=sys.stderr, flush=True)
                os._exit(3)
            case "!stop":
                return {"result": {"stopReason": argument}}
            case "!fail":
                return {"error": {"code": int(argument), "message": "as ordered"}}
    return {"result": {"stopReason": "cancelled" if session in cancels else "end_turn"}}


def serve(message):
    params = message["params"]
    reply = {"result": {}}
    match message["method"]:
        case "initialize":
            reply = {"result": {"protocolVersion": 1}}
        case "session/new" if Path.home().joinpath(f"stall-{os.getpid()}").exists():
            return
        case "session/new":
            sessions[session := uuid.uuid4().hex] = {"cwd": params["cwd"]}
            reply = {"result": {"sessionId": session}}
        case "session/prompt":
            reply = prompt(params["sessionId"], "".join(block["text"] for block in params["prompt"]))
        case _:
            sessions[params.pop("sessionId")].update(params)
    send(id=message["id"], **reply)


if sys.argv[1:] == ["--version"]:
    sys.exit()
for message in map(json.loads, sys.stdin):
    if "method" not in message:
        answers[message["id"]].put(message)
    elif message["method"] == "session/cancel":
        cancels.add(message["params"]["sessionId"])
    else:
        threading.Thread(target=serve, args=(message,), daemon=True).start()
