"""Real hosts call the bridge, which starts the daemon, which asks the real Gemini CLI."""

import json
import re
import shutil
import subprocess

import pytest

from support.model_stub import tool
from support.real_clis import codex_config, shell
from support.repository import commit
from support.verifying import PYTEST
from support.world import ROOT, SCRIPTS, write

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
    assert result["status"] == "success"
    assert result["response"] == "a second opinion"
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


def test_the_stop_hook_makes_claude_code_reconsider_once(world, stub):
    settings = world.user_home / ".claude/settings.json"
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": f"{SCRIPTS}/parley hook stop"}]}]}
    write(settings, json.loads(settings.read_text()) | {"hooks": hooks})
    run(world, "claude", "-p", prompt="the-users-question [[say I am not sure this is right.]]")
    (to_gemini,) = [json.dumps(request) for request in stub.requests if "contents" in request]
    assert "The user asked:\\nthe-users-question" in to_gemini
    assert "Gemini said:\\n> I am not sure this is right." in json.dumps(stub.requests[-1])
    assert "messages" in stub.requests[-1], "Claude had the last word"


@pytest.mark.sandbox
def test_the_verifying_hook_tells_claude_code_once_which_test_its_turn_broke(world, stub):
    commit(world.project, {"calc.py": "ONE = 1\n", "test_calc.py": "import calc\ndef test_one():\n    1 / calc.ONE\n"})
    world.configure(f'[projects."{world.project}"]\ncheck = "{PYTEST}"')
    world.parley("install", "claude-code", "--verify")
    write(world.project / "calc.py", "ONE = 0  # the user's own edit\n")
    run(world, "claude", "-p", prompt="a question")
    assert not world.is_up()

    run(world, "claude", "-p", "--allowedTools", "Bash", prompt=shell("claude", "echo ONE = 0 > calc.py"))
    told = "> Broken: 1 test fails with this change, and did not before.\\n>   broken         test_calc.py::test_one"
    assert [request for request in stub.requests if told in json.dumps(request)] == stub.requests[-1:]
    assert [job.kind for job in world.client().jobs().jobs] == ["verification"]


def test_a_review_by_all_four_real_clis(world, stub):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    run(world, *git, "init")
    run(world, *git, "commit", "--allow-empty", "-m", "first")
    write(world.project / "a.py", "x = 1 / 0\n")
    reply = json.dumps(
        {"findings": [{"file": "a.py", "line": 9, "severity": "high", "title": "Zero", "quote": "1 / 0"}]}
    )
    (finding,) = world.bridge().tool("review_changes", focus=f"[[say {reply}]]")["findings"]
    assert finding["line"] == 1
    assert finding["verified"] is True
    assert finding["agents"] == ["claude", "codex", "gemini", "qwen"]


def test_each_real_host_takes_what_install_writes(world, stub):
    for host in ("claude-code", "codex", "gemini"):
        world.parley("install", host)
    write(world.user_home / ".gemini/trustedFolders.json", {str(world.project): "TRUST_FOLDER"})
    call = tool("mcp__parley__gemini_status", {})
    assert "total_consultations" in run(world, "claude", "-p", "--allowedTools", "mcp__parley", prompt=call)
    assert re.search("parley.*Connected", run(world, "/bin/sh", "-c", "gemini mcp list 2>&1"))
    assert "GEMINI_API_KEY" in json.loads(run(world, "codex", "mcp", "list", "--json"))[0]["transport"]["env_vars"]


def test_doctor_checks_the_real_clis_without_a_model_call(world, stub):
    def examine(code):
        agents = json.loads(world.parley("doctor", "--json", code=code).stdout)["agents"][:4]
        return [(agent["flags_accepted"], agent["login"]) for agent in agents]

    assert examine(0) == [(True, "found"), (True, "found"), (True, "unknown"), (True, "found")]
    assert [request for request in stub.requests if request] == []
    for name in ("claude", "gemini", "codex", "qwen"):
        shutil.rmtree(world.user_home / f".{name}")
    assert examine(1) == [(True, "missing")] * 4


def test_a_variable_that_gemini_withholds_is_forwarded_by_name(world, stub):
    world.env["OPENAI_API_KEY"] = "made-up"
    world.parley("install", "gemini")
    assert "made-up" not in (world.user_home / ".gemini/settings.json").read_text()
    write(world.user_home / ".gemini/trustedFolders.json", {str(world.project): "TRUST_FOLDER"})
    message = "!shell echo got:$OPENAI_API_KEY:${CODEX_API_KEY-unset}"
    call = tool("mcp_parley_use_agent", {"cli_name": "fake", "message": message, "wait_for_previous": True})
    assert "got:made-up:unset" in run(world, "gemini", "--yolo", prompt=call)


def test_the_plugin_installs_with_its_bridge_its_skill_and_its_commands(world, stub):
    (world.bin / "parley-mcp").symlink_to(BRIDGE)
    run(world, "claude", "plugin", "marketplace", "add", str(ROOT))
    run(world, "claude", "plugin", "install", "parley@parley")
    call = tool("mcp__plugin_parley_parley__use_agent", {"cli_name": "echo", "message": "through-the-plugin"})
    said = run(world, "claude", "-p", "--allowedTools", "mcp__plugin_parley_parley", prompt=f"/parley:ask {call}")
    assert '"response":"through-the-plugin"' in said
    assert stub.heard("Put this to another AI CLI")
    assert stub.heard("How to brief the other AI CLIs")


def test_codex_reads_the_skill_that_install_gives_it(world, stub):
    world.parley("install", "codex")
    run(world, "codex", "exec", "--skip-git-repo-check", "-", prompt="hi")
    assert stub.heard("parley/SKILL.md")
    world.parley("uninstall")
    assert list((world.user_home / ".agents/skills").iterdir()) == []
