"""Runs real MCP hosts at each MCP revision, and each AI CLI in each way, for the tables in COMPATIBILITY.md."""

import asyncio
import json
import subprocess
import sys
from importlib import metadata

from mcp import Client, StdioServerParameters

from compat.clients import CONFIG, HERE, TYPESCRIPT
from parley_mcp.server import LEGACY, MODERN
from support.model_stub import tool
from support.real_clis import AGENTS, WARM_AGENTS, codex_config, installed_version
from support.waiting import PATIENCE
from support.world import ROOT, SCRIPTS, write

REVISIONS = (MODERN, *LEGACY)


def run(world, *command, prompt=""):
    return subprocess.run(
        command, input=prompt, env=world.env, cwd=world.project, capture_output=True, text=True
    ).stdout


def python_sdk(world, _stub, server):
    async def session():
        parameters = StdioServerParameters(command=server[0], args=server[1:], env=world.env, cwd=world.project)
        async with Client(parameters) as client:
            return str((await client.call_tool("consult_gemini", {"query": "ping"})).structured_content)

    return asyncio.run(session())


def typescript_sdk(world, _stub, server):
    return run(world, *TYPESCRIPT, "mcp", *server)


def claude(world, _stub, server):
    config = json.dumps({"mcpServers": {"parley": {"command": server[0], "args": server[1:]}}})
    prompt = tool("mcp__parley__consult_gemini", {"query": "ping"})
    return run(world, "claude", "--mcp-config", config, "--allowedTools", "mcp__parley", "-p", prompt=prompt)


def codex(world, stub, server):
    table = f"[mcp_servers.parley]\ncommand = {json.dumps(server[0])}\nargs = {json.dumps(server[1:])}\nrequired = true"
    table += f"\nstartup_timeout_sec = {PATIENCE}"
    write(
        world.user_home / ".codex/config.toml",
        codex_config(stub.url, tables=f'{table}\ndefault_tools_approval_mode = "approve"'),
    )
    prompt = tool("functions/exec", 'text(await tools.mcp__parley__consult_gemini({query: "ping"}))')
    return run(world, "codex", "exec", "--skip-git-repo-check", "-", prompt=prompt)


def with_versions(rows):
    """Return the rows with the installed version after each program's name."""
    typescript = json.loads((ROOT / "clients/typescript/package.json").read_text())["devDependencies"]
    sdks = {"Python SDK": metadata.version("mcp"), "TypeScript SDK": typescript["@modelcontextprotocol/client"]}
    return {f"{name} {sdks.get(name) or installed_version(name)}": row for name, row in rows.items()}


def host_rows(world, stub):
    """Have each host call a tool at each revision. A cell is "full", or says what went wrong."""
    world.configure(CONFIG)
    world.start()
    hosts = {"Python SDK": python_sdk, "TypeScript SDK": typescript_sdk, "claude": claude, "codex": codex}

    def cell(host, revision):
        marker = world.user_home / "initialized"
        marker.unlink(missing_ok=True)
        said = host(world, stub, [sys.executable, str(HERE / "tap.py"), revision, str(SCRIPTS / "parley-mcp")])
        if "consultation_id" not in said:
            return f"failed: {said}"
        return "wrong revision" if marker.exists() == (revision == MODERN) else "full"

    return {name: {revision: cell(host, revision) for revision in REVISIONS} for name, host in hosts.items()}


def cli_rows(world, stub):
    """Ask each CLI in each way that Parley runs it. A cell is "full", or says what went wrong."""

    def cell(agent):
        job = world.outcome(world.begin("hi", agent))
        return "full" if job.text == "pong" else f"refused: {job.error_type}: {job.error}"

    others = ("opencode", "copilot")
    warm = {agent: cell(agent) for agent in (*others, *WARM_AGENTS)}
    world.configure("".join(f"[agents.{agent}]\nwarm = false\n" for agent in WARM_AGENTS))
    one_shot = {agent: cell(agent) for agent in AGENTS}
    stub.log_in(world)
    subscription = {agent: cell(agent) for agent in AGENTS}
    return {
        agent: {
            "One-shot": one_shot.get(agent, "not used"),
            "Warm, over ACP": warm.get(agent, "not used"),
            "Subscription": subscription.get(agent, "not tested"),
        }
        for agent in (*AGENTS, *others)
    }
