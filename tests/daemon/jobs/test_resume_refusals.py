"""A job that cannot be resumed gets the true reason, and advice that can be followed."""

import contextlib
import sqlite3

import pytest

from parley import ParleyError
from support.database import sql
from support.members import members
from support.waiting import until


def refusal(world, job_id):
    with pytest.raises(ParleyError) as caught:
        world.client().resume(job_id)
    return caught.value


def test_a_job_that_timed_out_is_to_be_started_anew(world):
    job_id = world.outcome(world.begin("!sleep 600", timeout=0.1)).job_id
    error = refusal(world, job_id)
    assert error.message == f"{job_id} was not cut short: it has failed (timeout)."
    assert error.suggestion == f"`parley jobs show {job_id}` says why. Mend that, and start it anew."


def test_a_member_points_to_its_parent_only_while_that_can_be_resumed(world):
    agents = members(world, ann="/bin/sleep 600", bob="/bin/sleep 600")
    client = world.client()
    panel = client.ask_panel("Why?", agents=agents, detach=True).job_id
    ann = until(lambda: [job.job_id for job in client.jobs().jobs if job.agent == "ann"])[0]
    client.cancel(ann)
    assert refusal(world, ann).suggestion == "A part goes on only with the whole job, which cannot be resumed now."
    client.cancel(panel)
    assert refusal(world, ann).suggestion == f"Run `parley jobs resume {panel}`."


def test_a_job_that_the_database_refused_is_not_put_down_to_an_older_parley(world):
    job_id = world.client().cancel(world.begin("!sleep 600")).job_id
    sql(world.home.database, "DELETE FROM requests")  # as after a lock that has outlasted the 30 s of a new job
    reason = "the database was locked or full when it arrived"
    assert refusal(world, job_id).message == f"The request of {job_id} was not stored, because {reason}."


def test_a_resume_does_not_bring_back_a_job_whose_deletion_waits_for_a_lock(world):
    job_id = world.client().cancel(world.begin("!sleep 600")).job_id
    other = world.begin("!sleep 600")
    raw = world.raw().shake_hands(env=world.env)
    with contextlib.closing(sqlite3.connect(world.home.database, isolation_level=None)) as outsider:
        outsider.execute("BEGIN IMMEDIATE")
        world.client().cancel(other)  # this returns once the daemon has met the lock
        deletion = raw.start("jobs.delete", {"job_id": job_id})
        assert raw.result("ping")["pong"]
        resuming = raw.start("jobs.resume", {"job_id": job_id})
        assert raw.result("ping")["pong"]
    assert "result" in raw.reply_to(deletion)
    assert "there is no job" in raw.reply_to(resuming)["error"]["message"]
    assert [job.job_id for job in world.client().jobs().jobs] == [other]
