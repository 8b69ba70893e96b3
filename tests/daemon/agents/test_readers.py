"""Output that the real CLIs cannot be made to print on request, printed by a child that bears their name."""

import json

import pytest


def lines(*events):
    return "".join(f"!line {json.dumps(event)}\n" for event in events)


def delta(text):
    return {"type": "stream_event", "event": {"type": "content_block_delta", "delta": {"text": text}}}


def gemini_says(text):
    return {"type": "message", "role": "assistant", "content": text}


CODEX_SAYS = {"type": "item.completed", "item": {"type": "agent_message", "text": "half"}}
RESULT = {"type": "result", "subtype": "success"}


@pytest.mark.parametrize(
    ("agent", "output", "error_type", "partial"),
    [
        ("claude", lines(delta("half")), "truncated", "half"),
        ("gemini", lines(gemini_says("half")), "truncated", "half"),
        ("codex", lines(CODEX_SAYS), "truncated", "half"),
        ("claude", lines({**RESULT, "result": "half", "stop_reason": "max_tokens"}), "truncated", "half"),
        ("claude", lines(delta("half"), {**RESULT, "result": ""}), "empty_response", "half"),
        ("claude", lines({"type": "result", "subtype": "error_during_execution"}), "execution", ""),
        ("qwen", lines({**RESULT, "result": "[API Error: 401 no]"}), "authentication", ""),
        ("gemini", lines({"type": "result", "status": "success"}), "empty_response", ""),
        ("codex", "!line not json\n" + lines([], {"type": 5}), "empty_response", ""),
    ],
    ids=range(9),
)
def test_exit_code_0_does_not_make_a_success(world, agent, output, error_type, partial):
    world.install_fake(agent)
    error = world.failure(f"Orders:\n{output}", agent)
    assert error.error_type == error_type
    assert error.partial_text == partial


def test_a_bad_byte_or_half_an_emoji_in_an_event_costs_one_character(world):
    world.install_fake("gemini")
    event = json.dumps(gemini_says("a?b\ud83d")).encode().replace(b"?", b"\xff")
    output = f"!hex {event.hex()}0a\n" + lines({"type": "result", "status": "success"})
    assert world.ask(output, "gemini").text == "a\ufffdb\ufffd"


def test_a_rejected_flag_fails_the_job_after_a_single_run(world):
    world.install_fake("gemini")
    error = world.failure(
        f"!count {world.root}/runs\n!complain Unknown argument: policy\n!complain --api-key\n!exit 1", "gemini"
    )
    assert error.error_type == "execution"
    assert "never runs it without" in error.suggestion
    assert len((world.root / "runs").read_text().split()) == 1
