"""Each real CLI answers, and each of its failures is told apart."""

import shutil

import pytest

from support.real_clis import AGENTS, read_file
from support.world import write

pytestmark = pytest.mark.real_cli


def test_use_agent_gives_the_answer_the_model_and_the_usage(world, stub, agent):
    arguments = {"message": "[[say 안녕 🙂]]", "model": "chosen-model", "system_prompt": 'Talk like a "pirate".'}
    result = world.bridge().tool("use_agent", cli_name=agent, **arguments)
    assert result["response"] == "안녕 🙂"
    assert result["model"] == "chosen-model"
    assert result["usage"]["input_tokens"] == 12
    assert result["usage"]["output_tokens"] == 3
    assert stub.heard('Talk like a "pirate".')


def test_it_can_read_the_project(world, stub, agent):
    notes = write(world.project / "notes.txt", "the-canary")
    assert "the-canary" in world.ask(read_file(agent, notes), agent).text


def test_versions_and_log_ins_are_listed(world, stub):
    shutil.rmtree(world.user_home / ".qwen")
    found = {a.name: (a.version, a.authenticated) for a in world.client().agents(check_auth=True).agents}
    assert [found[agent] for agent in AGENTS] == [
        ("2.1.358", True),
        ("0.72.0", True),
        ("0.177.3", True),
        ("0.24.4", False),
    ]


def test_no_log_in_names_the_cure(world, stub, agent):
    if agent != "codex":
        shutil.rmtree(world.user_home / f".{agent}")
    del world.env["STUB_API_KEY"]
    error = world.failure("hi", agent)
    assert error.error_type == "authentication"
    assert f"`{agent}" in error.suggestion


@pytest.mark.parametrize(("status", "error_type"), [(400, "execution"), (401, "authentication")])
def test_a_refusal_by_the_provider_is_classified_and_leaves_no_prompt_behind(world, stub, agent, status, error_type):
    world.env["TMPDIR"] = str(world.project)
    error = world.failure(f"[[status {status}]]", agent)
    assert error.error_type == error_type
    assert error.partial_text == ""
    assert world.files_with("[[status") == list(world.project.iterdir()) == []


def test_a_prompt_beyond_the_clis_own_limit_is_too_large(world, stub, agent):
    assert world.failure("word " * 1_200_000, agent).error_type == "too_large"


def test_an_answer_that_codex_cuts_off_is_reported_with_its_text(world, stub):
    error = world.failure("[[cut]] [[say half]]", "codex")
    assert error.error_type == "truncated"
    assert error.partial_text == "half"


def test_an_answer_that_claude_continues_keeps_its_first_part(world, stub):
    assert world.ask("[[cut]] [[say ping-]]", "claude").text == "ping-pong"


def test_codex_insists_on_a_repository_when_asked_to(world, stub):
    assert "--skip-git-repo-check" in world.failure("hi", "codex", skip_git_repo_check=False).message
