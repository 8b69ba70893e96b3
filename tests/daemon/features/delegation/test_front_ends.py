"""Delegation through the command and through MCP."""

import json

import pytest

from support.repository import git

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents", "project")]


def test_the_command_shows_a_table_and_exits_with_1_unless_there_is_a_best(world):
    task = "one: echo right > value\ntwo: echo other > value"
    shown = world.parley("delegate", "-a", "one,two", "--check", "sh test.sh", task).stdout
    assert [line.split()[1:7] for line in shown.splitlines()[1:3]] == [
        ["one", "passed", "proved", "1", "+1", "-1"],
        ["two", "failed", "inconclusive", "1", "+1", "-1"],
    ]
    assert "parley jobs apply job_" in shown
    failed = json.loads(world.parley("delegate", "-a", "two", "--check", "sh test.sh", "--json", task, code=1).stdout)
    assert failed["best"] is None
    assert "name it" in world.parley("jobs", "apply", failed["job_id"], code=1).stderr
    assert "Check: failed" in world.parley("jobs", "show", failed["candidates"][0]["job_id"]).stdout
    assert "No candidate changed anything" in world.parley("delegate", "$ true", code=1).stdout


def test_progress_has_a_line_for_each_candidate(delegate):
    seen = []
    delegate(
        '$ echo "$TMPDIR" > made',
        best_of=2,
        check="sleep 0.1",
        on_progress=lambda progress: seen.extend(progress.lines),
    )
    assert {"one 1: running the check", "one 2: running the check"} <= set(seen)


def test_a_read_only_host_gets_a_task_and_then_the_patch_in_pages(world):
    host = world.bridge()
    task = '$ i=0; while [ $i -lt 3000 ]; do echo "한글 $i"; i=$((i + 1)); done > long; echo right > value'
    task_id = host.tool("delegate_task", task=task, check="sh test.sh", wait=0)["task_id"]
    page = host.tool("get_task_status", task_id=task_id, timeout=50)["result"]
    assert page["candidates"][0]["check"]["status"] == "passed"
    patch = page["patch"]
    while "next_offset" in page:
        page = host.tool("get_task_status", task_id=task_id, offset=page["next_offset"])
        patch += page["patch"]
    git(world.project, "apply", stdin=patch.encode())
    assert (world.project / "long").read_text().endswith("한글 2999\n")
    assert "max_access" in host.reply_to(host.start_tool("apply_task", task_id=task_id))["error"]["message"]


def test_a_host_with_write_access_applies_and_undoes(world):
    world.configure('max_access = "write"')
    host = world.bridge()
    assert len(json.dumps(host.result("tools/list", {"_meta": host.meta}))) < 12_000
    task_id = host.tool("delegate_task", task="$ touch made")["task_id"]
    assert host.tool("apply_task", task_id=task_id)["files"] == ["made"]
    host.tool("apply_task", task_id=task_id, undo=True)
    assert not (world.project / "made").exists()
