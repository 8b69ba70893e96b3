"""The bridge keeps one session for `execute_code`."""

import shutil
import subprocess

import pytest

pytestmark = pytest.mark.cold_start


def test_a_new_worktree_leaves_the_bridges_variables_alone(world):
    world.configure('extra_tools = ["execute_code"]')
    git = [shutil.which("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", world.project]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    host = world.bridge()
    host.tool("execute_code", code="kept = 7")
    subprocess.run([*git, "worktree", "add", "-q", world.root / "tree"], check=True)
    assert host.tool("execute_code", code="kept")["value"] == "7"
