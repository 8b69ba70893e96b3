"""An account whose quota is spent cools down, and is shown as limited until its reset."""

import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from parley_daemon.agents.accounts.resets import reset_time
from support.waiting import until

SPENT = "You have hit your usage limit. Your quota will reset after 2h."


def test_after_a_quota_error_that_account_cools_down_and_others_are_named(world):
    world.configure("max_jobs = 1")
    prompt = f"!count {world.root}/runs\n!say ok"
    spent = world.begin(f"!wait {world.root}/go\n!complain HTTP 429\n!exit 1")
    waiting = world.begin(prompt)
    (world.root / "go").touch()
    assert world.outcome(spent).error_type == world.outcome(waiting).error_type == "rate_limit"
    error = world.failure(prompt)
    assert error.error_type == "rate_limit"
    assert error.data["available_agents"] == ["echo"]
    assert "Available now: echo." in error.suggestion
    assert not (world.root / "runs").exists()
    world.env["FAKE_API_KEY"] = "another account"
    assert world.ask(prompt).text == "ok"


def test_the_cool_down_passes(world):
    world.configure("cooldown_seconds = 0.3")
    world.failure("!complain quota exceeded\n!exit 1")
    raw = world.raw().shake_hands()
    until(lambda: "result" in raw.reply_to(raw.start("agents.run", {"agent": "fake", "prompt": "!say ok"})))


def test_a_mere_mention_of_a_limit_or_a_key_starts_no_cool_down(world):
    noise = '!complain Using API key from env; rate limit: 4999 left\n!complain File "rate_limit.py"\n!exit 1'
    assert world.failure(noise).error_type == "execution"


def test_who_is_limited_is_shown_and_trying_anyway_clears_it(world):
    resets_at = world.failure(f"!complain {SPENT}\n!exit 1").data["resets_at"]
    assert "fake is limited until" in world.parley("agents").stdout
    assert resets_at in [cli["limited_until"] for cli in world.bridge().tool("list_agents")["clis"]]
    assert world.failure("!say ok").data["resets_at"] == resets_at
    world.parley("ask", "-a", "fake", "--ignore-cooldown", "!say ok")
    assert world.ask("!say ok").text == "ok"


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
