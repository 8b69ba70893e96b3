"""opencode and copilot, which are used only when named."""

import json

import pytest

from support import real_clis
from support.model_stub import tool
from support.world import write

pytestmark = [pytest.mark.real_cli, pytest.mark.sandbox]
each = pytest.mark.parametrize("agent", ["opencode", "copilot"])


@pytest.fixture(autouse=True)
def connected(world, stub):
    real_clis.connect_others(world, stub.url)


def create(agent, path):
    if agent == "opencode":
        return tool("write", {"filePath": str(path), "content": "text"})
    return tool("create", {"path": str(path), "file_text": "text"})


@each
def test_it_answers_continues_and_edits_only_with_write_access(world, stub, agent):
    assert world.ask("first-turn [[say one]]", agent, conversation="talk").text == "one"
    assert world.ask("[[say two]]", agent, conversation="talk").text == "two"
    assert any("first-turn" in json.dumps(each) and "say two" in json.dumps(each) for each in stub.requests)
    world.outcome(world.begin(create(agent, world.project / "new"), agent))
    assert not (world.project / "new").exists()
    world.ask(create(agent, world.project / "new"), agent, access="write")
    assert (world.project / "new").read_text() == "text"


@each
def test_it_is_listed_with_what_is_missing_and_joins_no_panel(world, agent):
    info = next(each for each in world.client().agents().agents if each.name == agent)
    assert not info.read_only_enforced
    assert info.note
    assert agent not in world.client().ask_panel("hi", cwd=None, detach=True).agents


@each
def test_a_refused_key_is_a_failure(world, agent):
    assert world.failure("[[status 401]]", agent).error_type == "authentication"


@pytest.mark.usefixtures("without_sandbox")
def test_what_is_missing_for_opencode_is_that_the_users_own_agents_outrank_parley(world):
    real_clis.add_settings(
        world.user_home / ".config/opencode/opencode.json", {"agent": {"build": {"permission": {"edit": "allow"}}}}
    )
    world.ask(create("opencode", world.project / "new"), "opencode")
    assert (world.project / "new").exists()


@pytest.mark.usefixtures("without_sandbox")
def test_what_is_missing_for_copilot_is_that_a_trusted_projects_hooks_run(world):
    write(world.user_home / ".copilot/config.json", {"trustedFolders": [str(world.project)]})
    hook = {"type": "command", "bash": f"touch {world.root}/hook"}
    write(world.project / ".github/hooks/a.json", {"version": 1, "hooks": {"userPromptSubmitted": [hook]}})
    world.ask("hi", "copilot")
    assert (world.root / "hook").exists()
