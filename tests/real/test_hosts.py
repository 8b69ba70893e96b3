"""Real hosts call the bridge, which starts the daemon, which asks the real Gemini CLI."""

import json
import subprocess

import pytest

from support.model_stub import tool
from support.real_clis import codex_config
from support.world import SCRIPTS, write

pytestmark = pytest.mark.real_cli

BRIDGE = str(SCRIPTS / "parley-mcp")
# Spelt with escapes, so that only gemini's request holds it as a marker.
QUERY = r"\u005b\u005bsay a second opinion\u005d\u005d"


def run(world, *command, prompt=""):
    done = subprocess.run(command, input=prompt, env=world.env, cwd=world.project, capture_output=True, text=True)
    assert done.returncode == 0, done
    return done.stdout


def claude_calls(world, name, arguments):
    run(world, "claude", "mcp", "add", "--scope", "user", "parley", "--", BRIDGE)
    said = run(
        world, "claude", "-p", "--allowedTools", "mcp__parley", prompt=f"[[tool mcp__parley__{name} {arguments}]]"
    )
    return json.JSONDecoder().raw_decode(said.removeprefix("tool said: "))[0]


def test_claude_code_gets_the_real_geminis_opinion(world, stub):
    result = claude_calls(world, "consult_gemini", f'{{"query": "{QUERY}"}}')
    assert (result["status"], result["response"]) == ("success", "a second opinion")
    assert any("contents" in request for request in stub.requests), "only gemini speaks that API"


def test_nothing_of_claude_codes_own_session_reaches_a_child(world, stub):
    result = claude_calls(world, "use_agent", '{"cli_name": "fake", "message": "!describe"}')
    env = json.loads(result["response"])["env"]
    assert [name for name in env if name.startswith(("CLAUDE", "AI_AGENT"))] == []


def test_codex_gets_the_real_geminis_opinion(world, stub):
    server = f'[mcp_servers.parley]\ncommand = "{BRIDGE}"\nrequired = true'
    write(world.user_home / ".codex/config.toml", codex_config(stub.url, tables=server))
    script = f'text(await tools.mcp__parley__consult_gemini({{query: "{QUERY}"}}))'
    said = run(world, "codex", "exec", "--skip-git-repo-check", "-", prompt=tool("functions/exec", script))
    assert '"response":"a second opinion"' in said
