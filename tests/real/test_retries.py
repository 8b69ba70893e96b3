"""A real CLI is left to retry a fault that passes, and is stopped at one that lasts."""

import socket

import pytest

from support import real_clis
from support.real_clis import AGENTS
from support.waiting import PATIENCE, until
from support.world import write

pytestmark = pytest.mark.real_cli


def wait_for_quick_failures(world, job_ids):
    """Wait for the jobs, check that each ended within 55 s of its first retry, and return their error types.

    The time that a CLI takes to start is not counted. A job that never showed a retry is timed from its start.
    """
    client = world.client()
    first_retry = {}

    def ended_jobs():
        jobs = [client.job(job_id) for job_id in job_ids]
        for job in jobs:
            if job.activity.startswith("retrying"):
                first_retry.setdefault(job.job_id, job.duration)
        return all(job.ended for job in jobs) and jobs

    jobs = until(ended_jobs, timeout=2 * PATIENCE)
    assert [job.agent for job in jobs if job.duration - first_retry.get(job.job_id, 0) >= 55] == []
    return [job.error_type for job in jobs]


@pytest.mark.parametrize(("fault", "error_type"), [(429, "rate_limit"), (500, "unavailable"), (None, "unavailable")])
@pytest.mark.usefixtures("driver")
def test_a_lasting_fault_is_reported_long_before_the_clis_give_up(world, stub, fault, error_type):
    write(world.home.config, "retry_patience = 10\n" + world.home.config.read_text())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if fault is None:
            real_clis.connect(world, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        # Left to themselves all but codex retry for 90 s or more.
        ids = [world.begin(f"[[status {fault}]]", agent) for agent in AGENTS]
        assert wait_for_quick_failures(world, ids) == [error_type] * len(AGENTS)


@pytest.mark.usefixtures("driver")
def test_a_passing_fault_still_succeeds_even_when_the_answer_is_slow(world, stub):
    ids = [world.begin(f"for {agent} [[flaky 500 2]] [[delay 21]]", agent) for agent in AGENTS]
    assert [world.outcome(job_id).text for job_id in ids] == ["pong"] * 4


def test_two_jobs_on_one_warm_qwen_both_fail_fast(world, stub):
    world.configure("retry_patience = 4")
    ids = [world.begin("[[status 429]]", "qwen") for _ in range(2)]
    assert wait_for_quick_failures(world, ids) == ["rate_limit"] * 2
