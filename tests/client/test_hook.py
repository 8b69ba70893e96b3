import json
import subprocess
import sys

import pytest

from parley_daemon.features.consult.masking import mask_keys
from support.world import write

UNSURE = "I'm not sure this is right."


@pytest.fixture(autouse=True)
def _gemini_echoes(world):
    world.configure('auto_consults_per_hour = 2\n[gemini]\ncli_command = "echo"\nrate_limit_delay = 0')


def stop(world, reply=UNSURE, **more):
    event = {"last_assistant_message": reply, "cwd": str(world.project), "session_id": "s", **more}
    output = world.parley("hook", "stop", stdin=json.dumps(event)).stdout
    return output and json.loads(output)


def test_an_unsure_reply_is_sent_with_the_question_and_without_keys(world):
    entries = [
        {"type": "user", "message": {"content": "an older question"}},
        {"type": "user", "message": {"content": [{"type": "text", "text": "why? password=hunter22"}]}},
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": "a tool's output"}]}},
        {"type": "user", "isMeta": True, "message": {"content": "a note"}},
    ]
    transcript = write(world.root / "transcript", "\n".join(map(json.dumps, entries)) + "\n{cut")
    decision = stop(world, f"{UNSURE} It uses sk-ant-{'a1' * 20}.", transcript_path=str(transcript))
    assert decision["decision"] == "block"
    request, opinion = decision["reason"].split("Gemini said:")
    assert "Reconsider" in request
    assert f"> why? password=[masked]\n> \n> The agent's reply:\n> {UNSURE} It uses [masked]" in opinion


def test_it_acts_once_a_turn_and_within_a_budget_that_outlives_the_daemon(world):
    assert not stop(world, stop_hook_active=True)
    assert [bool(stop(world, prompt_id=turn)) for turn in "aab"] == [True, False, True]
    world.signal()
    assert not stop(world, prompt_id="c")


def test_it_obeys_the_toggle_and_never_fires_inside_a_child(world):
    world.client().set_auto_consult(False)
    assert not stop(world)
    world.client().set_auto_consult(True)
    world.env["PARLEY_DEPTH"] = "1"
    assert not stop(world)
    assert world.client().jobs().jobs == []


def test_any_failure_lets_the_turn_end(world):
    assert world.parley("hook", "stop", stdin="not json").stdout == ""
    for config in ('[gemini]\ncli_command = "absent"', "[broken"):
        world.configure(config)
        assert not stop(world)


def test_a_question_for_the_user_is_passed_over_unless_the_hook_is_eager(world):
    reply = "I see two options: a queue or a lock. Which would you like first?"
    assert world.client().call("gemini.detect", {"text": reply})["has_uncertainty"] is True
    assert not stop(world, reply)
    world.configure('eager_auto_consult = true\n[gemini]\ncli_command = "echo"')
    assert stop(world, reply)


def test_a_users_pattern_counts_in_the_hook_and_in_detect(world):
    write(world.home.patterns, "[uncertainty]\nbeats me")
    assert stop(world, "Beats me.")
    found = world.client().call("gemini.detect", {"text": "Beats me."})
    assert found["has_uncertainty"] is True
    assert found["found_patterns"] == ["uncertainty: beats me"]


def test_a_confident_reply_starts_no_daemon_and_loads_nothing_heavy(world):
    command = [sys.executable, "-X", "importtime", "-m", "parley", "hook", "stop"]
    done = subprocess.run(command, input=b'{"last_assistant_message": "Done."}', env=world.env, capture_output=True)
    loaded = set(done.stderr.decode().split())
    assert "parley.hook" in loaded
    assert loaded.isdisjoint({"asyncio", "click", "msgspec"})
    assert not world.is_up()


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("", "AKIA" + "A1" * 8, " "),
        ("", "ghp_" + "x" * 36, " "),
        ("", "AIza" + "x" * 35, " "),
        ("postgres://me:", "p4ss", "@db/x"),
        ('"api_key": "', "abcdef123", '"'),
        ("Authorization: Bearer ", "abc123def", ""),
        ("", "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----", " after"),
        ("value ", "aB3" * 12, " "),
        ("SECRET_KEY_BASE=", "0f" * 16, ""),
        ('API_KEY  = "', "abcdefgh", '"'),
        ("**API key:** `", "abcdefgh", "`"),
        ("DB_PASS=", "hunter22", ""),
        ("mysql --password ", "hunter22", " db"),
        ("Authorization: token ", "0f" * 20, ""),
        ("my aws secret is ", "wJ4lrX/K7MDENG/bPxRf/CYKEY", ""),
    ],
)
def test_what_looks_like_a_key_is_masked_and_the_rest_is_not(before, secret, after):
    ordinary = f" and tests pass: 120/120, monkey_patch: applied, key src/v2/authentication_keys.py at {'a1' * 20}"
    assert mask_keys(before + secret + after + ordinary) == f"{before}[masked]{after}{ordinary}"
