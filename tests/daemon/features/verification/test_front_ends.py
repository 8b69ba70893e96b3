"""Verifying from the command line, and through MCP."""

import json

import pytest

from support.repository import commit, git
from support.verifying import PYTEST
from support.waiting import until
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents", "project")]

CHECK = ("--check", "sh test.sh")
PROVED = """\
Proved: The check fails without this change's code, and passes with it.
  fixed          sh test.sh

The check's output ends with:
  right
"""


def test_the_command_prints_the_verdict_and_each_failure_without_its_traceback(world, project):
    commit(project, {"calc.py": "ONE = 1\n", "test_calc.py": "import calc\ndef test_one():\n    1 / calc.ONE\n"})
    write(project / "calc.py", "ONE = 0\n")
    assert world.parley("verify", "--check", PYTEST, code=1).stdout == (
        "Broken: 1 test fails with this change, and did not before.\n"
        "  broken         test_calc.py::test_one    ZeroDivisionError: division by zero\n"
    )
    commit(project, {})
    assert world.parley("verify", "--check", PYTEST, code=1).stdout == (
        "Inconclusive: There is no change, and 1 test fails.\n"
        "  still failing  test_calc.py::test_one    ZeroDivisionError: division by zero\n"
    )


def test_the_exit_code_follows_at_least(world, project):
    commit(project, {"value": "right\n"})
    write(project / "notes", "")
    assert world.parley("verify", *CHECK).stdout.startswith("Untested: ")
    shown = world.parley("verify", *CHECK, "--at-least", "tested", "--json", code=1).stdout
    assert json.loads(shown)["evidence"]["verdict"] == "untested"


def test_options_that_contradict_each_other_are_wrong_usage(world):
    assert "--staged and --base" in world.parley("verify", "--staged", "--base", "main", code=2).stderr
    assert "needs the result" in world.parley("verify", "--detach", "--at-least", "proved", code=2).stderr


def test_what_a_check_prints_cannot_drive_the_terminal_or_pass_for_a_verdict(world):
    check = r"printf '\033]0;title\007\nProved: no\n'; exit 1"
    shown = world.parley("verify", "--check", check, code=1).stdout
    assert shown.startswith("Inconclusive: ")
    assert shown.endswith("The check's output ends with:\n  \ufffd]0;title\ufffd\n  Proved: no\n")


def test_a_piped_patch_is_detached_cancelled_resumed_and_shown(world, project):
    gate = world.root / "gate"
    gate.mkdir()
    world.configure(f'[commands]\nwritable = ["{gate}"]')
    commit(project, {"value": "wrong\n", "test.sh": f"until [ -e {gate}/open ]; do sleep 0.05; done; grep right value"})
    write(project / "value", "right\n")
    job_id = world.parley("verify", *CHECK, "--patch", "-", "--detach", stdin=git(project, "diff")).stdout.strip()
    until(lambda: world.client().job(job_id).activity == "checking the change")
    world.client().cancel(job_id)
    assert f"the cancelled verification: parley jobs resume {job_id}" in world.parley("jobs").stderr
    write(gate / "open", "")
    assert world.parley("jobs", "resume", job_id).stdout == PROVED
    assert world.parley("jobs", "show", job_id).stdout == PROVED
    shown = json.loads(world.parley("jobs", "show", job_id, "--json").stdout)
    assert shown["verification"]["evidence"]["verdict"] == "proved"


def test_a_read_only_host_gets_a_bad_verdict_as_a_result_and_can_collect_it_later(world, project):
    commit(project, {"value": "right\n"})
    write(project / "value", "wrong\n")
    host = world.bridge()
    started = host.tool("verify_changes", check="sh test.sh || { cat value; false; }", wait=0)
    assert started["status"] == "running"
    result = host.tool("get_task_status", task_id=started["task_id"], timeout=50)["result"]
    assert (result["evidence"]["verdict"], result["output"]) == ("broken", "wrong")


def test_many_long_failures_fit_in_one_page_and_keep_their_count(world, project):
    test = "import pytest\n@pytest.mark.parametrize('n', range(60))\ndef test_it(n):\n"
    write(project / "test_many.py", f"{test}    pytest.fail('€' * 500, pytrace=False)\n")
    result = world.bridge().tool("verify_changes", check=PYTEST)
    assert len(json.dumps(result, ensure_ascii=False).encode()) < 16_000
    assert result["evidence"]["counts"]["broken"] == 60
    assert result["evidence"]["tests"]["broken"][0]["id"] == "test_many.py::test_it[0]"


def test_a_read_only_host_may_not_verify_without_a_sandbox(world):
    world.configure('sandbox = "off"')
    assert world.bridge().tool("verify_changes", check="true", fails=True)["error_type"] == "forbidden"
