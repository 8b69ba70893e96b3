"""Runs every kind of client against one daemon, and reports which features worked for each."""

import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path

from compat.releases import EARLIER, RELEASES, TODAY
from parley_protocol.versions import PROTOCOLS
from support.peers import McpHost, hello
from support.real_clis import TOOLS
from support.world import ROOT, SCRIPTS

HERE = Path(__file__).parent
TYPESCRIPT = [TOOLS / "bin/node", ROOT / "clients/typescript/dist/test/matrix.js"]
WITH_TYPESCRIPT = [EARLIER["0.6.0"], EARLIER["0.7.0"], TODAY]
CONFIG = 'extra_tools = ["execute_code"]\n[gemini]\ncli_command = "echo"\nrate_limit_delay = 0'
CAPABILITIES = ("agents", "gemini", "jobs", "panels", "code", "delegation")

RUN = {"agent": "echo", "prompt": "ping"}
ASK = {"cli_name": "echo", "message": "ping"}
TASK = {"task": "!shell : > made\n!say ok", "agents": ["fake"]}
TOOL_CALLS = {
    "answers": ("use_agent", ASK),
    "consultations": ("consult_gemini", {"query": "ping"}),
    "jobs": ("use_agent", {**ASK, "run_async": True}),
    "conversations": ("use_agent", {**ASK, "session_id": "c"}),
    "panels": ("use_agents", {"message": "ping", "cli_names": ["echo"]}),
    "code": ("execute_code", {"code": "1"}),
    "delegation": ("delegate_task", TASK),
}


def method_calls(world):
    """Return the method and the parameters that try each feature."""
    return {
        "answers": ("agents.run", RUN),
        "consultations": ("gemini.consult", {"query": "ping"}),
        "jobs": ("jobs.start", RUN),
        "conversations": ("agents.run", {**RUN, "conversation": "c"}),
        "panels": ("panels.ask", {"prompt": "ping", "agents": ["echo"]}),
        "code": ("execute_code", {"code": "1"}),
        "delegation": ("delegation.start", {**TASK, "cwd": str(world.project)}),
        "changes": ("jobs.subscribe", {}),
    }


def run_script(world, release, *command):
    return json.loads(subprocess.check_output(command, env=release.env(world), cwd=world.project))


def bridge(world, release):
    with contextlib.closing(McpHost([SCRIPTS / "parley-mcp"], release.env(world), world.project)) as host:
        offered = {tool["name"]: tool["inputSchema"]["properties"] for tool in host.result("tools/list")["tools"]}
        return {
            feature: not host.reply_to(host.start_tool(name, **arguments))["result"]["isError"]
            for feature, (name, arguments) in TOOL_CALLS.items()
            if arguments.keys() <= offered.get(name, {}).keys()
        }


def go_dashboard(world, program):
    done = subprocess.run([program, "-once"], env=world.env, capture_output=True, text=True)
    if done.returncode:
        return int(re.search(r"\((-\d+)\)$", done.stderr)[1])
    return {
        "jobs": bool(re.search(r"^job_\w+ +agent +\w+ +(running|completed)", done.stdout, re.M)),
        "changes": not done.stderr,
    }


def raw_frames(world, calls, *, lowest, preferred, capabilities=CAPABILITIES):
    raw = world.raw()
    greeting = hello(capabilities=capabilities, unheard_of=True)
    reply = raw.reply_to(raw.start("initialize", greeting | {"protocol": {"min": lowest, "preferred": preferred}}))
    if "error" in reply:
        return reply["error"]["code"]
    raw.result("ready", {"session_id": reply["result"]["session_id"]})
    return {feature: "result" in raw.reply_to(raw.start(*call)) for feature, call in calls.items()}


def content_length(world):
    raw = world.raw()
    body = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}'
    raw.send(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    first = raw.reader.readline()
    return {"ping": True} if first.startswith(b"Content-Length") else json.loads(first)["error"]["code"]


def try_every_client(world, features_of_protocol, dashboard):
    """Return, for each client, whether each of its features worked, or the code with which it was refused.

    A client of raw frames tries the features that `features_of_protocol` gives for its protocol version.
    """
    calls = method_calls(world)
    results = {}
    for release in RELEASES:
        script = HERE / "python_client.py"
        results[f"Python client {release.version}"] = run_script(world, release, sys.executable, script)
    for release in RELEASES:
        results[f"Bridge {release.version}"] = bridge(world, release)
    for release in WITH_TYPESCRIPT:
        package = release.folder / "typescript" if release.folder else ROOT / "clients/typescript"
        known = {feature: calls[feature] for feature in features_of_protocol[release.protocol]}
        command = TOOLS / "bin/node", package / "dist/test/matrix.js", "daemon", json.dumps(known)
        results[f"TypeScript client {release.version}"] = run_script(world, TODAY, *command)
    results["Go dashboard"] = go_dashboard(world, dashboard)
    for protocol in PROTOCOLS:
        known = {feature: calls[feature] for feature in features_of_protocol[protocol]}
        results[f"Raw frames, protocol {protocol}"] = raw_frames(world, known, lowest="1.0.0", preferred=protocol)
    results["Raw frames, Content-Length"] = content_length(world)
    results["A future minor, protocol 1.99.0"] = raw_frames(
        world,
        calls | {"telepathy": ("telepathy.read", {})},
        lowest="1.0.0",
        preferred="1.99.0",
        capabilities=(*CAPABILITIES, "telepathy"),
    )
    results["A future major, protocol 2.0.0"] = raw_frames(world, calls, lowest="2.0.0", preferred="2.0.0")
    return results
