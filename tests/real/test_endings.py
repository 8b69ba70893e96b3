"""However a model's stream ends, the answer is whole and said once, or the job fails."""

import pytest

from support.real_clis import log_in_with_google
from support.waiting import PATIENCE

pytestmark = pytest.mark.real_cli

BAD_ENDINGS = {
    "claude": ["none", "error", "max_tokens", "refusal", "pause_turn", "model_context_window_exceeded"],
    "codex": ["none", "drop", "error", "max_output_tokens", "content_filter"],
    "gemini": ["none", "drop", "error", "MAX_TOKENS", "SAFETY", "RECITATION", "MALFORMED_FUNCTION_CALL"],
    "qwen": ["none", "drop", "error", "length", "content_filter"],
}


def outcomes(world, agent, endings):
    ids = {ending: world.begin(f"go [[end {ending}]] [[say Whole.]]", agent) for ending in endings}
    return {ending: world.client().job(job_id, wait=3 * PATIENCE) for ending, job_id in ids.items()}


def test_no_bad_ending_passes_for_an_answer(world, stub, agent):
    jobs = outcomes(world, agent, BAD_ENDINGS[agent])
    assert {ending: job.status for ending, job in jobs.items()} == dict.fromkeys(jobs, "failed")
    assert [ending for ending, job in jobs.items() if "FIRST-HALF" not in job.text] == []
    assert world.files_with("[[end") == []


@pytest.mark.parametrize(("agent", "endings"), [("gemini", ["none 1"]), ("qwen", ["none 1", "length 1"])])
@pytest.mark.usefixtures("driver")
def test_a_reply_that_the_cli_starts_over_is_said_once(world, stub, agent, endings):
    assert {job.text for job in outcomes(world, agent, endings).values()} == {"Whole."}


@pytest.mark.usefixtures("driver")
def test_a_reply_that_qwen_continues_keeps_its_first_part(world, stub):
    assert world.ask("go [[end drop 1]]", "qwen").text == "FIRST-HALF pong"


def test_a_google_log_in_is_checked_too_and_leaves_no_prompt(world, stub, driver):
    log_in_with_google(world, stub.url)
    jobs = outcomes(world, "gemini", ["none", "none 1", *(["MAX_TOKENS"] if driver == "file" else [])])
    assert jobs.pop("none 1").text == "Whole."
    assert {job.error_type for job in jobs.values()} == {"truncated"}
    assert world.files_with("[[end") == []
