"""Release 0.7.0 fills a PARLEY_HOME and is killed with work in hand. Today's daemon must then open that home whole."""

import json
import signal
from dataclasses import dataclass

import psutil
import pytest

from compat.releases import EARLIER, needs_history
from parley import ParleyError
from parley_protocol.delegation import Delegation
from support.reviewers import CODE, INJECTION, reviewers
from support.waiting import alive, pid_from, until
from support.world import write

pytestmark = [needs_history, pytest.mark.sandbox]

GETTERS = {"answers": "panels.get", "meeting": "panels.get", "review": "panels.get", "delegation": "delegation.get"}


@dataclass
class OldHome:
    """What release 0.7.0 was asked to do, and what it said about that before it was killed."""

    panel_id: str
    meeting_id: str
    review_id: str
    applied: Delegation
    unapplied: Delegation
    finding_id: str
    killed_delegation_id: str
    killed_question_id: str
    orphan_pid: int
    jobs: list
    replies: list  # (method, parameters, result) for all that can be read of the jobs that had ended


def read_ended_jobs(client):
    """Return (method, parameters, result) for each call that reads a job."""
    calls = [("gemini.status", {})]
    for job in client.jobs(limit=100).jobs:
        params = {"job_id": job.job_id}
        calls += [("jobs.get", params | {"with_prompt": True}), ("jobs.events", params)]
        if job.kind in GETTERS:
            calls.append((GETTERS[job.kind], params))
        if job.kind == "delegation":
            calls.append(("delegation.diff", params))
    return [(method, params, client.call(method, params)) for method, params in calls]


def without_new_fields(today, old):
    """Return `today` without the fields, at any depth, that `old` lacks."""
    if isinstance(today, dict) and isinstance(old, dict):
        return {key: without_new_fields(value, old[key]) for key, value in today.items() if key in old}
    if isinstance(today, list) and isinstance(old, list) and len(today) == len(old):
        return list(map(without_new_fields, today, old))
    return today


@pytest.fixture
def old(world, project, delegate):
    """Have release 0.7.0 do one of everything, then kill it and its reaper, so that nothing is cleaned up."""
    world.always_configured += '[gemini]\ncli_command = "echo"\n'
    reviewers(world, ann=[INJECTION])
    EARLIER["0.7.0"].start_daemon(world)
    client = world.client()

    world.ask("alpha", "echo", conversation="talk")
    world.failure("!say half\n!exit 3")
    client.consult("why?", cwd=None)
    panel = client.ask_panel("!say hi", agents=["echo", "fake"], cwd=project)
    meeting = client.meet("Use tabs", agents=["echo", "one"], max_rounds=1, cwd=project)
    applied = delegate("$ echo new > made; echo '*.log' >> .gitignore")
    client.apply(applied.job_id)
    unapplied = delegate("one: echo other > value\ntwo: echo right > value", agents=["one", "two"], check="sh test.sh")
    write(project / "app.py", CODE)
    review = client.review(agents=["ann"], cwd=project)
    (finding,) = review.findings
    client.dismiss(finding.id, reason="the-name-is-trusted", cwd=project)
    replies = read_ended_jobs(client)

    killed_delegation = delegate("$ echo half > value; sleep 600", detach=True)
    until(lambda: any(path.read_text() == "half\n" for path in world.home.workspaces.glob("*/*/files/value")))
    killed_question = world.begin(
        f"!say stored\n!wait {world.root}/go\n!say , unread\n!pid {world.root}/pid\n!sleep 600"
    )
    until(lambda: client.job(killed_question).text)
    jobs = client.jobs(limit=100).jobs
    next(child for child in psutil.Process(world.pid).children() if "reaper" in " ".join(child.cmdline())).kill()
    world.signal(signal.SIGKILL)
    (world.root / "go").touch()
    orphan = pid_from(world.root / "pid")
    assert world.job_files()
    return OldHome(
        panel_id=panel.job_id,
        meeting_id=meeting.meeting_id,
        review_id=review.job_id,
        applied=applied,
        unapplied=unapplied,
        finding_id=finding.id,
        killed_delegation_id=killed_delegation.job_id,
        killed_question_id=killed_question,
        orphan_pid=orphan,
        jobs=jobs,
        replies=replies,
    )


def test_every_job_is_listed_with_its_parent_and_reads_as_it_did(world, old):
    client = world.client()
    listed = client.jobs(limit=100)
    assert listed.warnings == []
    assert [(job.job_id, job.kind, job.parent) for job in listed.jobs] == [
        (job.job_id, job.kind, job.parent) for job in old.jobs
    ]
    assert {job.kind for job in listed.jobs} > GETTERS.keys()
    for method, params, result in old.replies:
        assert without_new_fields(client.call(method, params), result) == result, method
    assert [job.summary for job in client.jobs(search="alpha").jobs] == ["alpha"]


def test_the_members_of_each_kind_of_job_keep_their_parent(world, old):
    client = world.client()
    agents_by_parent = {}
    for listed in client.jobs(limit=100).jobs:
        if parent := client.job(listed.job_id).parent:
            agents_by_parent.setdefault(parent, []).append(listed.agent)
    assert {parent: sorted(agents) for parent, agents in agents_by_parent.items()} == {
        old.panel_id: ["echo", "fake"],
        old.meeting_id: ["echo", "one"],
        old.review_id: ["ann"],
        old.applied.job_id: ["one"],
        old.unapplied.job_id: ["one", "two"],
        old.killed_delegation_id: ["one"],
    }


def test_last_is_the_newest_job_that_is_no_member(world, old):
    client = world.client()
    assert client.job("last").job_id == old.killed_question_id
    client.delete("last")
    assert client.job("last").job_id == old.killed_delegation_id
    assert client.job(f"last:{world.project}").job_id == old.killed_delegation_id
    for parent in (old.review_id, old.unapplied.job_id, old.applied.job_id, old.meeting_id, old.panel_id):
        client.delete("last")
        assert client.jobs().jobs[0].parent == parent, "the newest job of all is a member"
        assert client.job("last").job_id == parent


def test_killed_jobs_keep_their_text_and_their_edits_and_leave_nothing(world, old):
    question = world.outcome(old.killed_question_id)
    assert question.status == "interrupted"
    assert question.text == "stored, unread"
    delegation = world.outcome(old.killed_delegation_id)
    assert delegation.status == "interrupted"
    (candidate,) = world.client().delegation(delegation.job_id).candidates
    assert candidate.status == "interrupted"
    assert "+half" in world.client().diff(candidate.job_id)
    assert not alive(old.orphan_pid)
    assert world.job_files() == []
    assert not delegation.resumable, "0.7.0 did not store its request"


def test_a_patch_applies_and_one_that_was_applied_is_undone(world, project, old):
    client = world.client()
    assert client.apply(old.unapplied.job_id).job_id == old.unapplied.best
    assert (project / "value").read_text() == "right\n"
    assert sorted(client.undo(old.applied.job_id).files) == [".gitignore", "made"]
    assert not (project / "made").exists()
    assert (project / ".gitignore").read_text() == ".env\nnode_modules\n"


def test_a_candidate_can_be_sent_back_and_goes_on_from_its_patch(old, delegate):
    failed = old.unapplied.candidates[-1]
    (candidate,) = delegate("$ cat value; echo right > value", continue_from=failed.job_id).candidates
    assert candidate.summary.startswith("other\n")
    assert candidate.check.status == "passed"


def test_a_dismissal_holds_and_the_conversation_goes_on(world, old):
    (finding,) = json.loads(world.parley("review", "--json", "--agents=ann", "--fail-on", "high").stdout)["findings"]
    assert finding["id"] == old.finding_id
    assert finding["dismissal_reason"] == "the-name-is-trusted"
    assert finding["history"] == "still_there"
    assert "[User]\nalpha" in world.ask("beta", "echo", conversation="talk").text


def test_deleting_a_job_deletes_its_members_and_their_patches_and_no_other(world, old):
    client = world.client()
    left = {job.job_id for job in old.jobs}
    for parent in (old.panel_id, old.meeting_id, old.unapplied.job_id):
        family = {parent, *(job.job_id for job in old.jobs if job.parent == parent)}
        assert len(family) == 3
        assert set(client.delete(parent).job_ids) == family
        left -= family
        assert {job.job_id for job in client.jobs(limit=100).jobs} == left
    assert not list(world.home.patches.glob(f"{old.unapplied.best}*"))
    with pytest.raises(ParleyError):
        client.diff(old.unapplied.best)
    assert "+new" in client.diff(old.applied.job_id)
