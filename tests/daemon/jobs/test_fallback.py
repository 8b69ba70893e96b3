"""Another agent takes over from one that has no quota, no log-in or no provider."""

import pytest

from support.real_clis import use_sandbox
from support.repository import commit
from support.world import write

SPENT = "You have hit your usage limit. Your quota will reset after 2h."


def failing(world, name, message=SPENT, first="true"):
    write(world.bin / name, f'#!/bin/sh\n{first}\necho run >> ~/{name}.runs\necho "{message}" >&2\nexit 1').chmod(0o755)


@pytest.fixture
def spent(world):
    """An agent whose quota is spent, and whose fallback is `echo`."""
    failing(world, "spent")
    world.custom_agents["spent"] = 'fallback = ["echo"]\n'
    world.configure('[gemini]\ncli_command = "spent"')


def test_the_fallback_is_a_further_attempt_and_the_result_says_who_answered_and_why(world, spent):
    answer = world.ask("hi", "spent", conversation="talk")
    assert answer.agent == "echo"
    assert answer.text == "hi"
    assert (
        f"spent could not answer (rate_limit), so echo was asked. spent: exited with code 1. {SPENT}" in answer.warnings
    )
    assert [attempt.status for attempt in world.client().job(answer.job_id).attempts] == ["failed", "completed"]
    assert "[User]\nhi" in world.ask("more", "spent", conversation="talk").text
    assert world.client().consult("why?", cwd=None).agent == "echo"
    assert (world.user_home / "spent.runs").read_text() == "run\n"


def test_only_a_listed_agent_takes_over_and_only_for_a_quota_a_log_in_or_an_outage(world):
    assert world.failure("!complain HTTP 503\n!exit 1").error_type == "unavailable"
    assert world.failure("!exit 1", fallback=["echo"]).error_type == "execution"
    assert "Did you mean 'echo'" in world.failure("hi", fallback=["ecko"]).message
    shown = world.parley("ask", "-a", "fake", "--fallback", "codex,echo", "!complain Not logged in\n!exit 1")
    assert "The fallback codex was passed over" in shown.stderr
    assert (
        "fallback"
        in world.bridge().tool("use_agent", fails=True, cli_name="fake", message="hi", fallback=["echo"])["error"]
    )


def test_a_job_that_has_edited_the_checkout_is_not_run_again(world):
    error = world.failure("!shell echo > made\n!complain HTTP 429\n!exit 1", access="write", fallback=["echo"])
    assert error.data["changed_files"] == ["made"]
    assert "No fallback was asked" in error.data["warnings"][0]


def test_a_panel_does_not_end_up_with_one_agent_twice(world, spent):
    failing(world, "spent2")
    world.configure('[agents.spent2]\nfallback = ["echo"]')
    responses = world.client().ask_panel("hi", agents=["spent", "spent2"]).responses
    assert [each.agent for each in responses.values() if each.success] == ["echo"]
    assert world.client().ask_panel("hi", agents=["spent", "echo"]).responses["spent"].error_type == "rate_limit"


@pytest.mark.sandbox
def test_a_reviewer_falls_back_and_a_delegate_goes_on_from_the_edits_so_far(world):
    use_sandbox(world, "bubblewrap")
    commit(world.project, {"file": "old"})
    failing(world, "spent", first="echo half > file")
    world.configure('[agents.spent]\nfallback = ["fake"]')
    (candidate,) = world.client().delegate("!shell cat file", agents=["spent"], cwd=world.project).candidates
    assert candidate.agent == "fake"
    assert candidate.summary == "half\n"
    write(world.project / "file", "new")
    review = world.client().review(agents=["spent"], cwd=world.project, focus='\n!say {"findings": []}')
    assert [(each.agent, each.status) for each in review.reviewers] == [("fake", "ok")]
    assert "so fake was asked" in review.warnings[0]


def test_an_agent_that_has_just_failed_its_log_in_is_not_called_available(world, spent):
    world.failure("!complain Not logged in\n!exit 1")
    assert world.failure("hi", "spent", fallback=[]).data["available_agents"] == ["echo"]
