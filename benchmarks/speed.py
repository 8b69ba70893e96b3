""".venv/bin/python benchmarks/speed.py [NAME...]: Parley beside the bare CLIs and a peer. About five minutes.

A whole run also redraws docs/performance.svg.
"""

import contextlib
import json
import shutil
import socket
import statistics
import subprocess
import sys
import time
from functools import partial

from harness import RATIO, Figure, fresh_world, go_offline, medians, report, resident

import chart
import toolchain
from parley_common.config import Config
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.turn import Turn
from parley_daemon.system.disk.files import write_private_files
from support import real_clis
from support.model_stub import ModelStub
from support.peers import McpHost
from support.waiting import until
from support.world import ROOT, SCRIPTS

BARE = {"gemini": ["gemini", "--skip-trust"], "qwen": ["qwen"]}
ECHO_SERVER = """
import asyncio, sys
async def echo(reader, writer):
    while line := await reader.readline():
        writer.write(line)
        await writer.drain()
async def main():
    await (await asyncio.start_unix_server(echo, sys.argv[1])).serve_forever()
asyncio.run(main())
"""


@contextlib.contextmanager
def real_world():
    """Yield a throwaway world in which the real CLIs talk to the model stub."""
    with fresh_world() as world, ModelStub() as stub:
        world.home.cache.mkdir()  # so that it starts with an empty compile cache
        real_clis.connect(world, stub.url)
        world.env["TMPDIR"] = str(world.bin)
        yield world


def run(world, command, env=None):
    done = subprocess.run(command, input=b"hi", env=world.env | (env or {}), cwd=world.project, capture_output=True)
    assert b"pong" in done.stdout, done


def ask(host, agent):
    assert host.tool("use_agent", cli_name=agent, message="hi")["response"] == "pong"


def ms(seconds):
    return f"{seconds * 1e3:,.0f} ms" if seconds > 0.02 else f"{seconds * 1e3:.2f} ms"


def later_question(_peer):
    """Compare a question to an agent that is already running with a run of its bare CLI."""
    for agent, target in (("gemini", 30), ("qwen", 8)):
        with real_world() as world:
            run(world, BARE[agent])
            host = world.bridge()
            ask(host, agent)
            ours, bare = medians(11, lambda h=host, a=agent: ask(h, a), lambda w=world, a=agent: run(w, BARE[a]))
        yield Figure(f"A later question to {agent}", ms(ours), f"bare CLI: {ms(bare)}", bare / ours, "at least", target)


def first_question(_peer):
    """Compare the first question ever with a run of the bare CLI.

    It includes starting the bridge and the daemon, and filling Node's compile cache.
    """
    for agent in BARE:
        rounds = []
        for _ in range(5):
            with real_world() as world:
                run(world, BARE[agent])
                rounds.append(
                    medians(1, lambda w=world, a=agent: ask(w.bridge(), a), lambda w=world, a=agent: run(w, BARE[a]))
                )
        ours, bare = map(statistics.median, zip(*rounds, strict=True))
        yield Figure(f"A first question to {agent}", ms(ours), f"bare CLI: {ms(bare)}", ours / bare, "at most", 1)


def kept_warm(_peer):
    """Compare a first question under `keep_warm` with a run of bare gemini, once the host has been open a while."""

    def is_ready(raw):
        return any(each["memory_mb"] and not each["jobs"] for each in raw.result("daemon.status")["warm"]["processes"])

    rounds = []
    for _ in range(5):
        with real_world() as world:
            run(world, BARE["gemini"])
            world.configure("[agents.gemini]\nkeep_warm = true")
            host = world.bridge()
            host.result("tools/list", {"_meta": host.meta})
            until(world.is_up)
            until(partial(is_ready, world.raw()))
            rounds.append(medians(1, partial(ask, host, "gemini"), partial(run, world, BARE["gemini"])))
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    yield Figure("A first question with `keep_warm`", ms(ours), f"bare gemini: {ms(bare)}", ours / bare, "at most", 0.1)


def quick_clis(_peer):
    """Compare a question to claude and to codex with their bare CLIs, given the same flags."""
    for agent in ("claude", "codex"):
        with real_world() as world:
            turn = Turn(prompt="hi", cwd=world.project, env=world.env)
            launch = Catalog(Config(), world.home.cache).find(agent).one_shot.launch(turn, world.root)
            write_private_files(launch.files)
            host = world.bridge()
            ask(host, agent)
            ours, bare = medians(
                41, lambda h=host, a=agent: ask(h, a), lambda w=world, a=agent, s=launch: run(w, [a, *s.args], s.env)
            )
        yield Figure(
            f"A question to {agent}", ms(ours), f"bare CLI, same flags: {ms(bare)}", ours / bare, "at most", 1.1
        )


def sandbox_cost(_peer):
    """Measure the time that bubblewrap adds to a question. The agent is `cat`, so the sandbox is all that differs."""
    with fresh_world() as world:
        real_clis.use_sandbox(world, "bubblewrap")
        world.configure('[agents.confined]\ncommand = "cat"\nsandbox = true')
        client = world.client()
        assert client.agents().agents[-3].sandbox == "bubblewrap"
        inside, outside = medians(201, *(partial(client.ask, "hi", agent=name) for name in ("confined", "echo")))
    times = ms(inside), f"no sandbox: {ms(outside)}"
    added = (inside - outside) * 1e3
    yield Figure("Time that bubblewrap adds to a question", *times, added, "at most", 30, unit="ms")


def eight_at_once(_peer):
    """Compare the peak memory of eight questions at once with that of eight bare CLIs.

    All eight wait for the model at the same time. Parley's figure includes the daemon and the bridge.
    """
    with real_world() as world:
        run(world, BARE["gemini"])
        host = world.start().bridge()
        peak = 0
        client = world.client()
        pid = world.pid
        calls = [host.start_tool("use_agent", cli_name="gemini", message="[[delay 5]]") for _ in range(8)]
        until(lambda: client.jobs().jobs)
        while client.call("daemon.status")["active_jobs"]:
            peak = max(peak, resident(pid) + resident(host.process.pid))
            time.sleep(0.2)
        assert all(host.reply_to(call)["result"]["structuredContent"]["response"] == "pong" for call in calls)

        bare_peak = 0
        pipe = subprocess.PIPE
        options = {"env": world.env, "cwd": world.project, "stdin": pipe, "stdout": pipe, "stderr": subprocess.DEVNULL}
        clis = [subprocess.Popen(BARE["gemini"], **options) for _ in range(8)]
        for cli in clis:
            cli.stdin.write(b"[[delay 5]]")
            cli.stdin.close()
        while any(cli.poll() is None for cli in clis):
            bare_peak = max(bare_peak, sum(resident(cli.pid) for cli in clis if cli.returncode is None))
            time.sleep(0.2)
        assert all(b"pong" in cli.stdout.read() for cli in clis)
    sizes = f"{peak:,.0f} MB", f"8 bare CLIs: {bare_peak:,.0f} MB"
    yield Figure("Memory for 8 gemini questions at once", *sizes, peak / bare_peak, "at most", 0.25)


def greeted(command, world):
    """Start an MCP server, initialize it and list its tools, and return the host that is connected to it."""
    host = McpHost([command], world.env, world.project, stderr=subprocess.DEVNULL)
    client = {"name": "benchmark", "version": "1"}
    host.result("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    host.notify("notifications/initialized", {})
    assert host.result("tools/list")["tools"]
    return host


def bridge_start(peer):
    """Compare the bridge's time to its first `tools/list`, and its memory then, with the peer's."""
    with fresh_world() as world:
        commands = (SCRIPTS / "parley-mcp", peer)
        hosts = []
        ours, theirs = medians(21, *(lambda c=command: hosts.append(greeted(c, world)) for command in commands))
        our_size, their_size = (resident(host.process.pid) for host in hosts[-2:])
        for host in hosts:
            host.close()
    yield Figure(
        "The bridge, from start to `tools/list`", ms(ours), f"peer: {ms(theirs)}", ours / theirs, "at most", 0.3
    )
    sizes = f"{our_size:.0f} MB", f"peer: {their_size:.0f} MB"
    yield Figure("The bridge's memory then", *sizes, our_size / their_size, "at most", 0.7)


def instant_command(peer):
    """Compare the time that Parley and the peer each add to running `cat`."""

    def call(host):
        reply = host.result("tools/call", {"name": "use_agent", "arguments": {"cli_name": "echo", "message": "hi"}})
        assert json.loads(reply["content"][0]["text"])["response"] == "hi"

    with fresh_world() as world, contextlib.ExitStack() as hosts:
        world.env["TMPDIR"] = str(world.bin)
        ours, theirs = (
            hosts.enter_context(contextlib.closing(greeted(c, world))) for c in (SCRIPTS / "parley-mcp", peer)
        )
        theirs.result("tools/call", {"name": "add_agent", "arguments": {"name": "echo", "command": "cat"}})
        cat = [shutil.which("cat")]
        ours, theirs, alone = medians(
            500, lambda: call(ours), lambda: call(theirs), lambda: subprocess.run(cat, input=b"hi", capture_output=True)
        )
    ours = ours - alone
    theirs = theirs - alone
    yield Figure("Time added to an instant command", ms(ours), f"peer: {ms(theirs)}", ours / theirs, "at most", 1)


def round_trip(_peer):
    """Compare a `ping` of the daemon with a bare asyncio server's echo of the same line."""

    def volley(connection):
        for _ in range(200):
            connection.sendall(request)
            reply = connection.recv(4096)
        assert b'"error"' not in reply

    with fresh_world() as world, socket.socket(socket.AF_UNIX) as echo:
        path = world.root / "echo"
        raw = world.raw().shake_hands()
        world.popen("python", "-c", ECHO_SERVER, path)
        until(lambda: echo.connect_ex(str(path)) == 0)
        raw.socket.settimeout(None)
        message = {"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {}}
        request = json.dumps({**message, "metadata": {"session_id": raw.hello["session_id"]}}).encode() + b"\n"
        ours, bare = (t / 200 * 1e6 for t in medians(101, lambda: volley(raw.socket), lambda: volley(echo)))
    times = f"{ours:.0f} µs", f"asyncio line echo: {bare:.0f} µs"
    yield Figure("A validated JSON-RPC round trip", *times, ours / bare, "at most", 2.5)


BENCHMARKS = [
    *(later_question, first_question, kept_warm, quick_clis, sandbox_cost),
    *(eight_at_once, bridge_start, instant_command, round_trip),
]

if __name__ == "__main__":
    toolchain.install_agent_clis()
    toolchain.install_sandboxes()
    peer = toolchain.install_peer()
    go_offline()
    chosen = [benchmark for benchmark in BENCHMARKS if benchmark.__name__ in sys.argv or not sys.argv[1:]]
    figures = [figure for benchmark in chosen for figure in benchmark(peer)]
    if chosen == BENCHMARKS:
        (ROOT / "docs/performance.svg").write_text(
            chart.draw([each for each in figures if each.unit == RATIO]), encoding="utf-8"
        )
    report(figures)
