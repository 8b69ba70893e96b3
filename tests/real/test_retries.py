"""A real CLI is left to retry a fault that passes, and is stopped at one that lasts."""

import socket

import pytest

from support import real_clis
from support.real_clis import AGENTS
from support.world import write

pytestmark = pytest.mark.real_cli


@pytest.mark.parametrize(("fault", "error_type"), [(429, "rate_limit"), (500, "unavailable"), (None, "unavailable")])
@pytest.mark.usefixtures("driver")
def test_a_lasting_fault_is_reported_long_before_the_clis_give_up(world, stub, fault, error_type):
    write(world.home.config, "retry_patience = 10\n" + world.home.config.read_text())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if fault is None:
            real_clis.connect(world, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        # Left to themselves all but codex retry for 90 s or more, so they would end in a time-out.
        ids = {agent: world.begin(f"[[status {fault}]]", agent, timeout=55) for agent in AGENTS}
        assert {agent: world.outcome(ids[agent]).error_type for agent in AGENTS} == dict.fromkeys(AGENTS, error_type)


@pytest.mark.usefixtures("driver")
def test_a_passing_fault_still_succeeds_even_when_the_answer_is_slow(world, stub):
    ids = [world.begin(f"for {agent} [[flaky 500 2]] [[delay 21]]", agent) for agent in AGENTS]
    assert [world.outcome(job_id).text for job_id in ids] == ["pong"] * 4


def test_two_jobs_on_one_warm_qwen_both_fail_fast(world, stub):
    world.configure("retry_patience = 4")
    ids = [world.begin("[[status 429]]", "qwen", timeout=55) for _ in range(2)]
    assert [world.outcome(job_id).error_type for job_id in ids] == ["rate_limit"] * 2
