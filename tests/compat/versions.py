"""Clients against daemons of every protocol version. Each cell is a run."""

import contextlib
import json
import subprocess
import sys
import tomllib
from pathlib import Path

from parley_protocol.versions import PROTOCOLS
from support.peers import McpHost, hello
from support.real_clis import TOOLS
from support.waiting import until
from support.world import ROOT, SCRIPTS

HERE = Path(__file__).parent
OLDER = list(tomllib.loads((HERE / "releases.toml").read_text()).items())
TYPESCRIPT = [TOOLS / "bin/node", ROOT / "clients/typescript/dist/test/matrix.js"]
CONFIG = 'extra_tools = ["execute_code"]\n[gemini]\ncli_command = "echo"\nrate_limit_delay = 0'

RUN = {"agent": "echo", "prompt": "ping"}
METHODS = {
    "answers": ("agents.run", RUN),
    "consultations": ("gemini.consult", {"query": "ping"}),
    "jobs": ("jobs.start", RUN),
    "conversations": ("agents.run", {**RUN, "conversation": "c"}),
    "panels": ("panels.ask", {"prompt": "ping", "agents": ["echo"]}),
    "code": ("execute_code", {"code": "1"}),
}
ASK = {"cli_name": "echo", "message": "ping"}
TOOL_CALLS = {
    "answers": ("use_agent", ASK),
    "consultations": ("consult_gemini", {"query": "ping"}),
    "jobs": ("use_agent", {**ASK, "run_async": True}),
    "conversations": ("use_agent", {**ASK, "session_id": "c"}),
    "panels": ("use_agents", {"message": "ping", "cli_names": ["echo"]}),
    "code": ("execute_code", {"code": "1"}),
}
FEATURES_AT = {"1.0.0": 2, "1.1.0": 4}  # how many of the above a client of that time knew


def releases():
    """Each protocol version, with the folder that its code is installed in. Today's has none."""
    return {**{protocol: TOOLS / "releases" / commit for protocol, commit in OLDER}, PROTOCOLS[-1]: None}


def has_history():
    return all(folder is None or folder.exists() for folder in releases().values())


def env_of(world, folder):
    return {**world.env, **({"PYTHONPATH": str(folder)} if folder else {})}


def start_daemon(world, folder):
    world.popen("python", "-P", "-m", "parley_daemon", "--on-demand", env=env_of(world, folder)).wait()
    until(world.is_up)


def verdict(outcomes):
    lost = [feature for feature, worked in outcomes.items() if not worked]
    return f"degraded: no {', '.join(lost)}" if lost else "full"


def printed(world, command, folder=None):
    return verdict(json.loads(subprocess.check_output(command, env=env_of(world, folder), cwd=world.project)))


def bridge(world, folder):
    with contextlib.closing(McpHost([SCRIPTS / "parley-mcp"], env_of(world, folder), world.project)) as host:
        offered = {tool["name"]: tool["inputSchema"]["properties"] for tool in host.result("tools/list")["tools"]}
        return verdict(
            {
                feature: not host.reply_to(host.start_tool(name, **arguments))["result"]["isError"]
                for feature, (name, arguments) in TOOL_CALLS.items()
                if arguments.keys() <= offered.get(name, {}).keys()
            }
        )


def raw_frames(world, lowest, preferred, more=None):
    raw = world.raw()
    methods = dict(list(METHODS.items())[: FEATURES_AT.get(preferred)]) | (more or {})
    greeting = hello(capabilities=("agents", "gemini", "jobs", "panels", "code", *(more or ())), unheard_of=True)
    reply = raw.reply_to(raw.start("initialize", greeting | {"protocol": {"min": lowest, "preferred": preferred}}))
    if "error" in reply:
        return f"refused: {reply['error']['code']}"
    raw.result("ready", {"session_id": reply["result"]["session_id"]})
    return verdict({feature: "result" in raw.reply_to(raw.start(*call)) for feature, call in methods.items()})


def content_length(world):
    raw = world.raw()
    body = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}'
    raw.send(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    first = raw.reader.readline()
    return "full" if first.startswith(b"Content-Length") else f"refused: {json.loads(first)['error']['code']}"


def column(world, protocol):
    """Every client against the daemon of one protocol version."""
    world.configure(CONFIG)
    start_daemon(world, releases()[protocol])
    busy = world.raw().shake_hands()  # or a newer client would replace it
    busy.start("agents.run", {"agent": "fake", "prompt": "!sleep 300"})
    pid = world.pid
    cells = {}
    for version, folder in releases().items():
        cells[f"Python client {version}"] = printed(world, [sys.executable, HERE / "python_client.py"], folder)
    for version, folder in releases().items():
        cells[f"Bridge {version}"] = bridge(world, folder)
    cells[f"TypeScript client {PROTOCOLS[-1]}"] = printed(world, [*TYPESCRIPT, "daemon", json.dumps(METHODS)])
    cells |= {f"Raw frames {version}": raw_frames(world, "1.0.0", version) for version in PROTOCOLS}
    cells["Raw frames, Content-Length"] = content_length(world)
    cells["A future minor, 1.99.0"] = raw_frames(world, "1.0.0", "1.99.0", {"telepathy": ("telepathy.read", {})})
    cells["A future major, 2.0.0"] = raw_frames(world, "2.0.0", "2.0.0")
    assert world.pid == pid
    assert busy.result("daemon.status")["protocols"][-1] == protocol
    return cells
