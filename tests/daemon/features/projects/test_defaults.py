"""What a project's table does to delegations and reviews."""

import json

import pytest

from parley import ParleyError
from support.repository import commit, git
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents", "project")]

FIX = "$ echo right > value"


def configure(world, keys):
    world.configure(f'[projects."{world.project}"]\n{keys}\n')


def outcomes(result):
    return sorted((each.agent, each.check.status) for each in result.candidates)


def test_the_command_mcp_and_the_protocol_all_get_the_check_and_the_agents(world, delegate):
    configure(world, 'check = "sh test.sh"\nagents = ["two", "three"]')
    expected = [("three", "passed"), ("two", "passed")]
    assert outcomes(delegate(FIX, retries=1)) == expected
    by_command = json.loads(world.parley("delegate", "--json", FIX).stdout)
    for result in (by_command, world.bridge().tool("delegate_task", task=FIX)):
        assert sorted((each["agent"], each["check"]["status"]) for each in result["candidates"]) == expected


def test_a_request_overrides_the_table(world, delegate):
    configure(world, 'check = "false"\nagents = ["two", "three"]')
    assert outcomes(delegate(FIX, check="sh test.sh", agents=["one"])) == [("one", "passed")]
    assert outcomes(delegate(FIX, best_of=1)) == [("two", "failed")]


def test_no_check_leaves_the_projects_out_also_when_the_task_is_continued(world, delegate):
    configure(world, 'check = "false"')
    first = json.loads(world.parley("delegate", "--json", "--no-check", FIX).stdout)
    assert first["check_command"] is None
    assert delegate("$ touch more", continue_from=first["best"]).check_command is None
    assert world.bridge().tool("delegate_task", task=FIX, no_check=True)["best"]
    assert "not both" in world.parley("delegate", "--no-check", "--check", "true", FIX, code=1).stderr


def test_from_a_worktrees_sub_folder_the_check_runs_at_its_root(world, delegate):
    commit(world.project, {"src/a": ""})
    git(world.project, "worktree", "add", "-q", world.root / "linked")
    configure(world, 'check = "sh test.sh"')
    result = delegate("$ echo right > ../value", cwd=world.root / "linked/src")
    assert (result.check_command, outcomes(result)) == ("cd ..; sh test.sh", [("one", "passed")])


def test_variables_and_ignored_files_reach_this_projects_check_and_no_others(world, delegate):
    world.env["SHOP_MODE"] = "slow"
    other = world.root / "other"
    commit(other, {".gitignore": ".env\n"})
    for folder in (world.project, other):
        write(folder / ".env", "included")
    configure(world, 'env = ["SHOP_MODE"]\nworkspace_include = [".env"]')
    check = 'echo "$SHOP_MODE,$(cat .env 2>/dev/null)"'
    assert delegate(FIX, check=check).baseline.output.strip() == "slow,included"
    assert delegate(FIX, check=check, cwd=other).baseline.output.strip() == ","


@pytest.mark.parametrize(
    ("line", "given"), [('chek = "true"', {"check": "true"}), ('agent = "two"', {"agents": ["two"]})]
)
def test_a_misspelt_default_refuses_the_job_that_would_need_it(world, delegate, line, given):
    configure(world, line)
    with pytest.raises(ParleyError, match="Did you mean"):
        delegate(FIX)
    assert delegate(FIX, **given).best


def test_the_projects_agents_review(world):
    configure(world, 'agents = ["two"]')
    write(world.project / "value", "right\n")
    client = world.client()
    assert [each.agent for each in client.review(cwd=world.project).reviewers] == ["two"]
    assert [each.agent for each in client.review(cwd=world.project, agents=["one"]).reviewers] == ["one"]
