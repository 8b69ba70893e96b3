"""Spent quotas, and going round them."""

import json
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from parley_daemon.agents.accounts.resets import reset_time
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


def test_who_is_limited_is_shown_and_trying_anyway_clears_it(world):
    resets_at = world.failure(f"!complain {SPENT}\n!exit 1").data["resets_at"]
    assert "fake is limited until" in world.parley("agents").stdout
    assert resets_at in [cli["limited_until"] for cli in world.bridge().tool("list_agents")["clis"]]
    assert world.failure("!say ok").data["resets_at"] == resets_at
    world.parley("ask", "-a", "fake", "--ignore-cooldown", "!say ok")
    assert world.ask("!say ok").text == "ok"


def test_an_agent_that_has_just_failed_its_log_in_is_not_called_available(world, spent):
    world.failure("!complain Not logged in\n!exit 1")
    assert world.failure("hi", "spent", fallback=[]).data["available_agents"] == ["echo"]


def test_usage_counts_jobs_by_day_and_shows_what_is_unknown_as_that(world):
    world.client().ask_panel("!say ok", agents=["fake", "echo"])
    world.ask("hi", "echo")
    echo = json.loads(world.parley("usage", "--json", "--since", "2h").stdout)["agents"][-1]
    assert echo["jobs"] == sum(day["jobs"] for day in echo["days"]) == 2
    assert echo["input_tokens"] is None
    assert "unknown" in world.parley("usage").stdout
    assert "12h, 7d" in world.parley("usage", "--since", "soon", code=2).stderr


@pytest.mark.parametrize(
    "wording",
    [
        "reset after 49h0m0s",
        "resets in 2 days 1 hour",
        "reset at {utc:%m-%d %H:%M:%S} UTC",
        "again at {local:%b %dth, %Y %I:%M %p}",
    ],
)
def test_a_reset_time_is_read_in_each_clis_words(wording):
    zone = ZoneInfo("America/New_York")
    moment = time.time() + 49 * 3600
    message = wording.format(utc=datetime.fromtimestamp(moment, UTC), local=datetime.fromtimestamp(moment, zone))
    assert abs(reset_time(message, zone) - moment) < 61
