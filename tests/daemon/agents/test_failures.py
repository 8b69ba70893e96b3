"""Each way in which a CLI fails has its error type, its message and its advice."""

import pytest

from support.waiting import with_enough_time
from support.world import write


@pytest.mark.parametrize(
    ("prompt", "error_type", "says"),
    [
        ("!say  ", "empty_response", "without an answer"),
        ("!complain Error: not logged in", "authentication", "not logged in"),
        ("!complain HTTP 429\n!exit 1", "rate_limit", "429"),
        ("!complain broken at line 429\n!exit 2", "execution", "exited with code 2"),
        ("!say half\n!shell kill -9 $PPID", "execution", "signal 9"),
        ("x" * ((8 << 20) + 1), "too_large", "8,388,608 bytes"),
        (" ", "invalid_params", "empty"),
    ],
    ids=range(7),
)
def test_no_failure_passes_for_success_or_leaves_a_file(world, prompt, error_type, says):
    error = world.failure(prompt)
    assert error.error_type == error_type
    assert says in error.message
    assert world.job_files() == []


def test_a_missing_agent_comes_with_its_cure(world):
    assert "npm install -g @openai/codex" in world.failure("hi", "Codex").suggestion
    assert "Did you mean 'gemini'?" in world.failure("hi", "gemnii").message
    write(world.bin / "fake", "#!/no/such/interpreter\n")
    assert "`#!` line" in world.failure("hi").suggestion


@pytest.mark.cold_start
@pytest.mark.parametrize(
    ("stderr", "error_type"),
    [
        ("FileNotFoundError: src/quota.py", "execution"),
        ("cannot open lib/authentication.js:429", "execution"),
        ("NameError: name 'rate_limit' is not defined", "execution"),
        ("the quota column is missing", "execution"),
        ("Error 503: the quota service exceeded its deadline", "unavailable"),
        ("You exceeded your current quota", "rate_limit"),
    ],
)
def test_a_crash_that_merely_mentions_a_quota_is_no_rate_limit(world, stderr, error_type):
    assert world.failure(f"!complain {stderr}\n!exit 1").error_type == error_type


@pytest.mark.cold_start
def test_a_time_out_shows_the_prompt_that_the_cli_was_waiting_at(world):
    prompt = f"!shell printf 'Paste your API key: ' >&2\n!pid {world.root}/asked\n!sleep 600"
    error = with_enough_time(
        lambda seconds: world.failure(prompt, timeout=seconds),
        got_far_enough=lambda _: (world.root / "asked").exists(),
        seconds=2,
    )
    assert error.message.endswith("Paste your API key:")
    assert "waiting for a log-in" in error.suggestion


@pytest.mark.cold_start
def test_a_wrapper_that_adds_a_conflicting_flag_is_named(world):
    complaint = "error: the argument --full-auto cannot be used with --sandbox"
    write(world.bin / "codex", f"#!/bin/sh\necho '{complaint}' >&2; exit 2").chmod(0o755)
    assert str(world.bin / "codex") in world.failure("hi", "codex").suggestion


def test_a_log_in_prompt_finds_no_terminal_to_wait_at(world):
    error = world.failure("!shell read answer </dev/tty || echo 'Please log in again' >&2\n!exit 1")
    assert error.error_type == "authentication"
