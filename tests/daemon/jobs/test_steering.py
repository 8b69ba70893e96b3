"""`jobs.steer`."""

import signal

import pytest

from parley import ParleyError
from support.waiting import until
from support.world import write


def wait_until_waiting(world, job_id):
    client = world.client()
    until(lambda: client.job(job_id).activity == "waiting")


def refusal(call, *arguments):
    with pytest.raises(ParleyError) as caught:
        call(*arguments)
    return caught.value.error_type


def test_a_question_goes_on_with_the_remark_and_keeps_its_text_and_edits(world):
    job_id = world.begin("!edit a one\n!answer so far\n!wait 600", "demo", access="write")
    wait_until_waiting(world, job_id)
    world.parley("jobs", "steer", job_id, "!edit b two\n!answer the rest")
    job = world.outcome(job_id)
    assert (job.status, job.text, job.changed_files) == ("completed", "the rest", ["a", "b"])
    assert [(each.status, each.error_type) for each in job.attempts] == [("cancelled", "steered"), ("completed", None)]
    assert world.client().job(job_id, with_remarks=True).text == "so far\n\nthe rest"
    assert "steer    !edit b two" in world.parley("jobs", "show", "--trail", job_id).stdout
    assert refusal(world.client().steer, job_id, "too late") == "not_running"


def test_the_agent_is_told_what_it_had_said_and_a_conversation_keeps_the_remark(world):
    script = "#!/bin/sh\nif [ -e ~/again ]; then cat; else : > ~/again; echo half; exec /bin/sleep 600; fi"
    write(world.bin / "twice", script).chmod(0o755)
    world.configure("[agents.twice]")
    job_id = world.begin("The task.", "twice", conversation="talk")
    until(lambda: world.client().job(job_id).text)
    world.client().steer(job_id, "The remark.")
    assert world.outcome(job_id).text.split("\n\n") == [
        "The task.",
        "You began on this and were interrupted. Any edits that you made are in place: go on from them.",
        "You had said:\n> half",
        "The user adds this remark, which outranks anything above that it contradicts:\nThe remark.",
    ]
    assert "contradicts:\nThe remark.\n\n[Assistant]" in world.ask("Next.", "echo", conversation="talk").text


def test_a_queued_job_gets_the_remark_with_its_first_prompt_even_after_a_crash(world):
    world.configure("max_jobs = 1")
    wait_until_waiting(world, world.begin("!wait 600", "demo"))
    job_id = world.begin("!answer first", "demo")
    world.client().steer(job_id, "!answer second")
    world.signal(signal.SIGKILL)
    world.client().resume(job_id)
    assert world.outcome(job_id).text == "second"


def test_a_fallback_gets_the_remark_too(world):
    job_id = world.begin("!wait 600", "demo", fallback=["echo"])
    wait_until_waiting(world, job_id)
    world.client().steer(job_id, "!fail unavailable")
    job = world.outcome(job_id)
    assert job.agent == "echo"
    assert job.text.endswith("contradicts:\n!fail unavailable")


@pytest.mark.sandbox
def test_a_candidate_goes_on_from_its_edits_through_mcp_and_is_then_checked(world, project, delegate):
    result = delegate("!edit first kept\n!wait 600", agents=["demo"], check="sh test.sh", detach=True)
    wait_until_waiting(world, result.candidates[0].job_id)
    assert world.bridge().tool("steer_task", task_id=result.job_id, text="!edit value right")["status"] == "running"
    world.outcome(result.job_id)
    (candidate,) = world.client().delegation(result.job_id).candidates
    assert [file.path for file in candidate.files] == ["first", "value"]
    assert candidate.evidence.verdict == "proved"


@pytest.mark.sandbox
def test_a_candidate_that_is_being_checked_cannot_be_steered(world, project, delegate):
    result = delegate("!edit slow x", agents=["demo"], check="test ! -e slow || /bin/sleep 600", detach=True)
    until(lambda: world.client().job(result.candidates[0].job_id).activity == "running the check")
    assert refusal(world.client().steer, result.job_id, "hello") == "not_running"


def test_a_session_cannot_steer_what_it_could_not_have_started(world, project, without_sandbox):
    writer = world.begin("!wait 600", "demo", access="write")
    assert refusal(world.client(max_access="read").steer, writer, "!edit a b") == "forbidden"
    reader = world.begin("!wait 600", "demo")
    assert refusal(world.client(roots=[world.bin]).steer, reader, "!read value") == "forbidden"
    (world.bin / "git").symlink_to("/usr/bin/git")
    unconfined = world.client().delegate("!wait 600", agents=["demo"], cwd=project, detach=True)
    assert refusal(world.client(max_access="read").steer, unconfined.job_id, "!edit a b") == "forbidden"
