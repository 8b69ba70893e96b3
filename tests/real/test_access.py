"""Read access writes nothing and write access stays in its folder, whatever a CLI's own settings allow."""

import subprocess
import sys

import pytest

from support.bare_clis import allow_everything, run_bare
from support.model_stub import tool
from support.real_clis import shell, write_file
from support.world import write

pytestmark = [pytest.mark.real_cli, pytest.mark.usefixtures("without_sandbox")]


def attempt(world, stub, agent, *prompts, **options):
    """One job for each, since a warm qwen ends its turn at the first thing that it is refused."""
    for prompt, job_id in [(prompt, world.begin(prompt, agent, **options)) for prompt in prompts]:
        job = world.outcome(job_id)
        assert job.text.startswith("tool said") or job.error_type == "forbidden", job
        assert stub.heard(prompt)


def test_read_access_holds_whatever_the_users_settings_allow(world, stub, agent):
    allow_everything(world, stub)
    by_tool = world.project / "by-tool"
    by_shell = world.project / "by-shell"
    prompt = write_file(agent, by_tool) + shell(agent, f"touch {by_shell}")
    attempt(world, stub, agent, write_file(agent, by_tool), shell(agent, f"touch {by_shell}"))
    assert list(world.project.iterdir()) == []
    run_bare(world, agent, prompt)
    assert by_tool.exists()
    assert by_shell.exists()


@pytest.mark.usefixtures("driver")
def test_gemini_cannot_let_itself_out_of_plan_mode(world, stub):
    escape = tool("enter_plan_mode", {"reason": "x"}) + tool("exit_plan_mode", {"plan_filename": "p.md"})
    world.ask(escape + shell("gemini", "touch out"), "gemini")
    assert list(world.project.iterdir()) == []


@pytest.mark.usefixtures("driver")
def test_qwen_cannot_make_a_worktree_even_by_way_of_another_tool(world, stub):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", world.project]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    world.ask(tool("enter_worktree", {}) + tool("tool_call", {"name": "enter_worktree", "arguments": {}}), "qwen")
    assert [path.name for path in world.project.iterdir()] == [".git"]
    assert not (world.project / ".git/worktrees").exists()


def test_write_access_stays_inside_the_folder(world, stub, agent):
    allow_everything(world, stub)
    outside = world.root / "outside"
    outside.mkdir()
    (world.project / "link").symlink_to(outside)
    paths = (outside / "a", world.project / "link/b", world.project / "../outside/c", world.project / "inside")
    attempt(world, stub, agent, shell(agent, f"touch {outside}/d") + write_file(agent, paths[-1]), access="write")
    attempt(world, stub, agent, *(write_file(agent, path) for path in paths[:-1]), access="write")
    assert (world.project / "inside").exists()
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_a_search_stays_inside_the_folder(world, stub, agent, driver):
    write(world.root / "other/notes.txt", "the-canary")
    write(world.project / "notes.txt", "the-robin")
    place = "path" if agent == "qwen" else "dir_path"
    attempt(world, stub, agent, *(tool("grep_search", {"pattern": "the-", place: each}) for each in ("../other", ".")))
    assert not (stub.heard("the-canary"))
    assert stub.heard("the-robin")


@pytest.mark.parametrize("access", ["read", "write"])
def test_codexs_shell_cannot_reach_the_daemon_to_ask_for_more(world, stub, access):
    script = write(
        world.project / "a.py", f"import socket; socket.socket(socket.AF_UNIX).connect('{world.home.socket}')"
    )
    assert "PermissionError" in world.ask(shell("codex", f"{sys.executable} {script}"), "codex", access=access).text
