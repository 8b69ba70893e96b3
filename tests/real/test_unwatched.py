"""Steering and `max_tokens` with the real CLIs."""

import pytest

from support import real_clis
from support.model_stub import TOKENS_IN
from support.waiting import until
from support.world import write

pytestmark = pytest.mark.real_cli


def test_a_cli_that_is_steered_answers_with_the_remark(world, stub, agent):
    stub.may_answer = lambda: stub.heard("second-thoughts")
    job_id = world.begin("first-task [[hold]]", agent)
    until(lambda: stub.heard("first-task"))
    world.client().steer(job_id, "second-thoughts [[say steered]]")
    job = world.outcome(job_id)
    assert (job.status, job.text) == ("completed", "steered"), job
    assert job.attempts[0].error_type == "steered"


@pytest.mark.parametrize("name", ["claude", "qwen"])
def test_a_cli_that_reports_as_it_goes_is_stopped_in_the_middle_of_its_turn(world, stub, name):
    world.configure("[agents.qwen]\nwarm = false")
    note = write(world.project / "note.txt", "text")
    error = world.failure(real_clis.read_file(name, note) * 3 + "[[hold]]", name, max_tokens=2 * TOKENS_IN)
    assert error.error_type == "over_budget"
