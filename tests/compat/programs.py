"""MCP revisions against real hosts, and the AI CLIs. Each cell is a run."""

import asyncio
import json
import subprocess
import sys
from importlib import metadata

import pytest
from mcp import Client, StdioServerParameters

from compat.versions import CONFIG, HERE, TYPESCRIPT
from parley_mcp.server import LEGACY, MODERN
from support.model_stub import tool
from support.real_clis import AGENTS, WARM_AGENTS, codex_config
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
    write(
        world.user_home / ".codex/config.toml",
        codex_config(stub.url, tables=f'{table}\ndefault_tools_approval_mode = "approve"'),
    )
    prompt = tool("functions/exec", 'text(await tools.mcp__parley__consult_gemini({query: "ping"}))')
    return run(world, "codex", "exec", "--skip-git-repo-check", "-", prompt=prompt)


def host_rows(world, stub):
    world.configure(CONFIG)
    typescript = json.loads((ROOT / "clients/typescript/package.json").read_text())["devDependencies"]
    versions = {agent.name: agent.version for agent in world.client().agents().agents}
    hosts = {
        f"Python SDK {metadata.version('mcp')}": python_sdk,
        f"TypeScript SDK {typescript['@modelcontextprotocol/client']}": typescript_sdk,
        f"claude {versions['claude']}": claude,
        f"codex {versions['codex']}": codex,
    }

    def cell(host, revision):
        marker = world.user_home / "initialized"
        marker.unlink(missing_ok=True)
        said = host(world, stub, [sys.executable, str(HERE / "tap.py"), revision, str(SCRIPTS / "parley-mcp")])
        if "consultation_id" not in said or marker.exists() == (revision == MODERN):
            pytest.fail(f"{host.__name__} did not complete a call at {revision}: {said}")
        return "full"

    return {name: {revision: cell(host, revision) for revision in REVISIONS} for name, host in hosts.items()}


def cli_rows(world, stub):
    def cell(agent):
        job = world.outcome(world.begin("hi", agent))
        return "full" if job.text == "pong" else f"refused: {job.error_type}"

    versions = {agent.name: agent.version for agent in world.client().agents().agents}
    others = {
        f"{a} {versions[a]}": {"One-shot": "not used", "Warm, over ACP": cell(a)} for a in ("opencode", "copilot")
    }
    warm = {agent: cell(agent) for agent in WARM_AGENTS}
    world.configure("".join(f"[agents.{agent}]\nwarm = false\n" for agent in WARM_AGENTS))
    rows = {f"{a} {versions[a]}": {"One-shot": cell(a), "Warm, over ACP": warm.get(a, "not used")} for a in AGENTS}
    stub.log_in(world)
    for agent in AGENTS:
        rows[f"{agent} {versions[agent]}"]["Subscription"] = cell(agent)
    return rows | {name: row | {"Subscription": "not tested"} for name, row in others.items()}
