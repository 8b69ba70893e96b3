"""Delegation with the real CLIs, pip and npm."""

import json
import shutil
import subprocess
import sys

import pytest

from support import real_clis
from support.model_stub import tool
from support.real_clis import AGENTS, confined_shell
from support.repository import commit, state_of
from support.world import SCRIPTS, write

pytestmark = [pytest.mark.real_cli, pytest.mark.sandbox]


def create(agent, name):
    """By the CLI's own edit tool."""
    if agent == "codex":
        patch = f"*** Begin Patch\n*** Add File: {name.name}\n+written\n*** End Patch"
        return tool("functions/exec", f"text(await tools.apply_patch({patch!r}))")
    return real_clis.write_file(agent, name)


@pytest.fixture
def project(world):
    commit(
        world.project, {"test.sh": "grep -q written new.txt && cat node_modules/verdict", ".gitignore": "node_modules"}
    )
    write(world.project / "node_modules/verdict", "the-tests-pass\n")
    return world.project


@pytest.mark.parametrize("agent", AGENTS)
def test_each_cli_edits_a_file_and_runs_the_tests_in_its_copy(world, stub, project, agent):
    before = state_of(project)
    command = "git add -A && git commit -q -m x && sh test.sh"
    task = create(agent, project / "new.txt") + confined_shell(agent, command)
    result = world.client().delegate(task, agents=[agent], cwd=project, check="sh test.sh")
    (candidate,) = result.candidates
    told = candidate.summary.removeprefix("tool said: ")
    assert real_clis.steady(agent, told) == real_clis.told_of_success(agent, command, "the-tests-pass")
    assert [file.path for file in candidate.files] == ["new.txt"]
    assert state_of(project) == before
    world.client().apply(result.job_id)
    assert (project / "new.txt").read_text() == "written\n"


@pytest.mark.parametrize("agent", ["claude", "qwen"])
def test_with_no_sandbox_a_cli_edits_its_copy_and_has_no_shell(world, stub, project, agent, without_sandbox):
    task = create(agent, project / "new.txt") + confined_shell(agent, "touch by-shell")
    result = world.client().delegate(task, agents=[agent], cwd=project)
    assert [file.path for file in result.candidates[0].files] == ["new.txt"]
    assert not (project / "new.txt").exists()


@pytest.mark.parametrize(("agent", "files"), [("claude", ["by-shell", "new.txt"]), ("qwen", ["new.txt"])])
def test_in_srt_only_a_cli_whose_edits_follow_no_link_has_a_shell(world, stub, project, agent, files):
    real_clis.use_sandbox(world, "srt")
    world.env["PATH"] += f":{real_clis.TOOLS / 'bin'}"
    task = create(agent, project / "new.txt") + confined_shell(agent, "touch by-shell")
    result = world.client().delegate(task, agents=[agent], cwd=project)
    assert [file.path for file in result.candidates[0].files] == files


def test_claude_code_delegates_to_codex(world, stub, project):
    hidden = json.dumps(create("codex", project / "new.txt")).replace("[", r"\u005b").replace("]", r"\u005d")
    call = f'[[tool mcp__parley__delegate_task {{"task": {hidden}, "agents": ["codex"], "check": "sh test.sh"}}]]'
    config = json.dumps({"mcpServers": {"parley": {"command": str(SCRIPTS / "parley-mcp")}}})
    command = ["claude", "--mcp-config", config, "--allowedTools", "mcp__parley", "-p"]
    said = subprocess.run(command, input=call, env=world.env, cwd=project, capture_output=True, text=True).stdout
    result = json.JSONDecoder().raw_decode(said.removeprefix("tool said: "))[0]
    assert "+written" in result["patch"]
    world.parley("jobs", "apply", result["best"])
    assert (project / "new.txt").exists()


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_real_editable_install_and_a_real_npm_workspace_load_the_candidates_code(world, stub, sandbox):
    def run(*command):
        subprocess.run(command, env=world.env, cwd=world.project, capture_output=True, check=True)

    world.configure(f'sandbox = "{sandbox}"')
    files = {
        "pyproject.toml": '[project]\nname = "lib"\nversion = "1"\n[build-system]\nbuild-backend = "hatchling.build"\n'
        "requires = []",
        "src/lib/__init__.py": "VALUE = 'original'",
        "package.json": {"workspaces": ["packages/*"]},
        "packages/a/package.json": {"name": "a", "version": "1.0.0"},
        "packages/a/index.js": "module.exports = 'original'",
        ".gitignore": ".venv\nnode_modules\npackage-lock.json",
    }
    commit(world.project, files)
    run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--prefix", ".venv", "-e", ".")
    run(shutil.which("npm"), "install", "--offline", "--no-audit")

    task = "!shell sed -i s/original/candidate/ src/lib/__init__.py packages/a/index.js\n!say done"
    check = """.venv/bin/python -c 'import lib; print(lib.VALUE)' && node -p 'require("a")'"""
    result = world.client().delegate(task, agents=["fake"], cwd=world.project, check=check)
    assert result.baseline.output == "original\noriginal\n"
    assert result.candidates[0].check.output == "candidate\ncandidate\n"
    assert result.best
