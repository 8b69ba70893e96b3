"""A job that was cut short goes on from where it was, or says why it cannot."""

import json
import shutil
import signal

import pytest

from parley import ParleyError
from support.database import sql
from support.members import members
from support.real_clis import use_sandbox
from support.repository import commit, git
from support.reviewers import INJECTION
from support.waiting import until
from support.world import write

HOLD = ": > ~/notes/holding; until [ -e ~/notes/go ]; do /bin/sleep 0.05; done"
ENDINGS = ["cancel", "stop", "kill"]


@pytest.fixture(autouse=True)
def notes(world):
    """A folder that agents and checks may write to."""
    (world.user_home / "notes").mkdir()
    return world.user_home / "notes"


@pytest.fixture
def delegates(world, shell_agents, project):
    world.custom_agents |= dict.fromkeys(("one", "two", "three"), 'writable = ["~/notes"]\n')
    world.configure('[commands]\nwritable = ["~/notes"]')


def cut_short(world, job_id, ending):
    until((world.user_home / "notes/holding").exists)
    if ending == "cancel":
        world.client().cancel(job_id)
    else:
        world.signal(signal.SIGKILL if ending == "kill" else signal.SIGTERM)
    assert world.outcome(job_id).resumable


def resume(world, job_id):
    (world.user_home / "notes/go").touch()
    assert world.client().resume(job_id).job_id == job_id
    job = world.outcome(job_id)
    assert (job.status, job.error, job.resumable) == ("completed", None, False)
    assert world.job_files() == []
    assert list(world.home.patches.glob("*.snapshot")) == []
    return job


def refusal(world, job_id, **client_options):
    with pytest.raises(ParleyError) as caught:
        world.client(**client_options).resume(job_id)
    return caught.value.message


def outcomes(world, job_id):
    return [event.outcome or event.status for event in world.client().events(job_id).events]


def start(world, task, **options):
    return world.client().delegate(task, cwd=world.project, detach=True, **options).job_id


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_question_is_asked_again_as_the_same_turn_of_its_conversation(world, ending):
    members(world, ann=f"printf 'part '; {HOLD}; printf whole")
    job_id = world.begin("why?", "ann", conversation="talk")
    cut_short(world, job_id, ending)
    assert resume(world, job_id).text == "part whole"
    turns = world.client().conversation("talk", cwd=world.project).turns
    assert [turn.job_id for turn in turns] == [job_id]


def test_a_job_that_was_still_queued_can_be_resumed_and_does_not_resume_by_itself(world):
    world.configure("max_jobs = 1")
    world.begin("!sleep 600")
    job_id = world.begin(f"!count {world.root}/runs\n!say hi")
    world.signal(signal.SIGKILL)
    assert world.outcome(job_id).status == "interrupted"
    assert world.ask("hi", "echo").text == "hi"
    assert not (world.root / "runs").exists()
    assert resume(world, job_id).text == "hi"


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_meeting_goes_on_in_the_round_that_it_was_in(world, notes, ending):
    count = "echo >> ~/notes/${0##*/}"
    second_round = f"if /bin/grep -q 'last round' ~/bob; then {HOLD}; echo VOTE: agree; else echo VOTE: disagree; fi"
    agents = members(world, ann=f"{count}; echo VOTE: agree", bob=f"{count}; {second_round}")
    job_id = world.client().meet("Tabs?", agents=agents, consensus_type="unanimous", detach=True).meeting_id
    until(lambda: outcomes(world, job_id).count("answered") == 3)
    first_round = world.client().panel(job_id).meeting.rounds[0]
    cut_short(world, job_id, ending)
    text = resume(world, job_id).text
    meeting = world.client().panel(job_id).meeting
    assert (meeting.status, meeting.total_rounds, meeting.rounds[0]) == ("consensus", 2, first_round)
    assert [len((notes / name).read_text()) for name in agents] == [2, 3]
    assert text.count("## Round 1") == 1


def test_a_member_that_was_cancelled_by_itself_stays_cancelled(world):
    agents = members(world, ann="/bin/sleep 600", bob=f"{HOLD}; echo yes")
    client = world.client()
    job_id = client.ask_panel("Why?", agents=agents, detach=True).job_id
    ann = until(lambda: [job for job in client.jobs(cwd=None).jobs if job.agent == "ann"])[0]
    client.cancel(ann.job_id)
    until(lambda: "cancelled" in outcomes(world, job_id))
    cut_short(world, job_id, "cancel")
    assert refusal(world, ann.job_id) == f"{ann.job_id} is a part of {job_id}."
    resume(world, job_id)
    answers = client.panel(job_id).answers.responses
    assert (answers["ann"].error_type, answers["bob"].response) == ("cancelled", "yes\n")


@pytest.mark.sandbox
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_delegate_goes_on_from_its_edits_on_the_snapshot_that_it_had(world, delegates, notes, ending):
    write(world.project / "draft", "uncommitted\n")
    job_id = start(world, f"$ echo step >> log; {HOLD}; cat draft > seen; echo right > value", check="sh test.sh")
    cut_short(world, job_id, ending)
    commit(world.project, {"draft": "edited since\n", "test.sh": "false\n"})
    resume(world, job_id)
    result = world.client().delegation(job_id)
    (candidate,) = result.candidates
    assert (result.best, candidate.check.status, candidate.summary) == (candidate.job_id, "passed", "Fixed it.\n")
    added = [line for line in world.client().diff(job_id).splitlines() if line[0] == "+" and line[1] != "+"]
    assert added == ["+step", "+step", "+uncommitted", "+right"]


@pytest.mark.sandbox
@pytest.mark.parametrize("ending", ENDINGS)
def test_an_interrupted_check_is_run_again_and_neither_the_agent_nor_the_baseline_is(world, delegates, notes, ending):
    check = f"cat value >> ~/notes/checks; sh test.sh && {{ {HOLD}; }}"
    job_id = start(world, "$ echo >> ~/notes/edits; echo right > value", check=check)
    cut_short(world, job_id, ending)
    resume(world, job_id)
    assert (notes / "edits").read_text() == "\n"
    confirmations = [each for each in outcomes(world, job_id) if "again" in each]
    assert (notes / "checks").read_text().split() == [
        *("wrong", "right", "right"),
        *("wrong" if each.startswith("the base") else "right" for each in confirmations),
    ]
    result = world.client().delegation(job_id)
    assert (result.baseline.status, result.candidates[0].check.status) == ("failed", "passed")
    assert result.candidates[0].summary == "Fixed it.\n"


@pytest.mark.sandbox
def test_a_resumed_retry_still_gets_the_failure_that_it_is_to_mend(world, delegates, notes):
    retry = f'if grep -q "^> told" "$TMPDIR/prompt"; then {HOLD}; echo right > value; else echo near > value; fi'
    job_id = start(world, f"$ echo >> ~/notes/edits; {retry}", check="echo told; sh test.sh", retries=1)
    stored_steps = f"SELECT count(*) FROM events JOIN jobs ON events.job = jobs.seq WHERE id = '{job_id}'"
    until(lambda: sql(world.home.database, stored_steps) == [(4,)])  # a step's start is stored a moment after it
    cut_short(world, job_id, "kill")
    resume(world, job_id)
    assert len((notes / "edits").read_text()) == 3
    steps = [each for each in outcomes(world, job_id) if "again" not in each]
    steps.remove("the untouched checkout failed the check")  # which runs beside the others
    assert steps == [
        "changed 1 file",
        "the change failed the check",
        "interrupted",
        "changed 1 file",
        "the change passed the check",
    ]


@pytest.mark.sandbox
def test_the_live_lines_say_how_each_candidate_did(world, delegates):
    task = f"one: echo near > value\ntwo: echo right > value\nthree: {HOLD}"
    job_id = start(world, task, agents=["one", "two", "three"], check="sh test.sh")
    until(
        lambda: (
            world.client().job(job_id).activity.startswith("one: failed the check | two: passed the check, proved | ")
        )
    )


@pytest.mark.sandbox
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_review_asks_no_reviewer_again_and_ends_its_proof(world, git, notes, ending):
    use_sandbox(world, "bubblewrap")
    claim = json.dumps({"verdict": "real", "command": "sh test_app.sh", "tests": ["test_app.sh"]})
    proving = f"echo '! grep -q system app.py' > test_app.sh; {HOLD}; echo fixed > app.py; echo '{claim}'"
    findings = write(world.root / "findings", {"findings": [INJECTION]})
    script = f"#!/bin/sh\nif grep -q refute; then {proving}; else echo >> ~/notes/reviews; cat {findings}; fi"
    write(world.bin / "ann", script).chmod(0o755)
    world.configure('[agents.ann]\nwritable = ["~/notes"]')
    job_id = world.client().review(cwd=world.project, agents=["ann"], prove=True, detach=True).job_id
    cut_short(world, job_id, ending)
    resume(world, job_id)
    (finding,) = world.client().panel(job_id).review.findings
    assert (finding.proof.status, finding.history) == ("reproduced", None)
    assert (notes / "reviews").read_text() == "\n"


def test_a_review_whose_changes_were_edited_is_not_resumed(world, git):
    agents = members(world, ann=HOLD)
    job_id = world.client().review(cwd=world.project, agents=agents, detach=True).job_id
    cut_short(world, job_id, "cancel")
    write(world.project / "app.py", "other\n")
    assert refusal(world, job_id) == f"The changes that {job_id} was reviewing have been edited since."


@pytest.mark.sandbox
def test_a_delegation_whose_repository_is_gone_or_another_is_not_resumed(world, delegates):
    job_id = start(world, f"$ echo right > value; {HOLD}")
    cut_short(world, job_id, "cancel")
    shutil.rmtree(world.project)
    assert refusal(world, job_id) == f"The folder of {job_id}, {world.project}, is gone."
    commit(world.project, {"other": ""})
    assert "no longer has the commit" in refusal(world, job_id)
    assert git(world.project, "status", "--short") == ""
    (candidate,) = world.client().delegation(job_id).candidates
    assert "+right" in world.client().diff(candidate.job_id)
    world.client().delete(job_id)
    assert list(world.home.patches.iterdir()) == []


def test_the_limits_of_the_client_that_resumes_hold(world):
    agents = members(world, ann=HOLD)
    job_id = world.client().ask_panel("Why?", agents=agents, cwd=world.project, detach=True).job_id
    cut_short(world, job_id, "cancel")
    assert "outside" in refusal(world, job_id, roots=[world.user_home])


def test_of_two_clients_that_resume_at_once_one_is_refused(world):
    agents = members(world, ann=f"echo >> ~/notes/runs; {HOLD}")
    job_id = world.client().ask_panel("Why?", agents=agents, detach=True).job_id
    cut_short(world, job_id, "cancel")
    raw = world.raw().shake_hands(env=world.env)
    requests = [raw.start("jobs.resume", {"job_id": job_id}) for _ in range(2)]
    assert sorted("error" in raw.reply_to(each) for each in requests) == [False, True]


def cancel_once_one_has_passed(world):
    """Return the ids of a cancelled delegation and of its best candidate. Its other candidate has not finished."""
    job_id = start(world, f"one: echo right > value\ntwo: {HOLD}", agents=["one", "two"], check="sh test.sh")
    until(lambda: world.client().job(job_id).activity.startswith("one: passed the check"))
    cut_short(world, job_id, "cancel")
    return job_id, world.client().delegation(job_id).best


@pytest.mark.sandbox
def test_a_candidate_is_not_deleted_alone_while_its_delegation_can_be_resumed(world, delegates):
    job_id, best = cancel_once_one_has_passed(world)
    with pytest.raises(ParleyError) as caught:
        world.client().delete(best)
    assert caught.value.message == f"{best} is a part of {job_id}, which can be resumed and needs it."
    resume(world, job_id)
    assert world.client().delete(best).job_ids == [best]


@pytest.mark.sandbox
def test_a_patch_that_was_applied_before_a_resume_is_not_kept_as_never_applied(world, delegates):
    job_id, best = cancel_once_one_has_passed(world)
    world.client().apply(job_id)
    resume(world, job_id)
    assert world.client().delegation(job_id).best == best
    assert list(world.home.patches.glob("*.wanted")) == []


def test_a_job_is_not_spent_on_a_client_that_cannot_find_its_agent(world):
    agents = members(world, ann=f"{HOLD}; echo yes")
    job_id = world.client().ask_panel("Why?", agents=agents, detach=True).job_id
    cut_short(world, job_id, "cancel")
    assert "ann" in refusal(world, job_id, env=world.env | {"PATH": "/nonexistent"})
    resume(world, job_id)


@pytest.mark.sandbox
def test_a_delegation_whose_snapshot_is_gone_does_not_go_on_with_another(world, delegates):
    job_id = start(world, f"$ echo right > value; {HOLD}")
    cut_short(world, job_id, "cancel")
    shutil.rmtree(world.home.patches / f"{job_id}.snapshot")
    assert refusal(world, job_id).startswith(f"The snapshot that {job_id} was working on is gone")


@pytest.mark.sandbox
def test_a_candidate_that_was_sent_back_resumes_without_the_one_before_it(world, delegates):
    earlier = world.client().delegate("one: test -e first || echo one > first", cwd=world.project).job_id
    job_id = start(world, f"$ echo right > value; {HOLD}", continue_from=earlier)
    cut_short(world, job_id, "kill")
    world.client().delete(earlier)
    resume(world, job_id)
    assert [file.path for file in world.client().delegation(job_id).candidates[0].files] == ["first", "value"]


@pytest.mark.sandbox
@pytest.mark.usefixtures("delegates")
def test_a_retry_that_had_ended_still_counts_and_gives_the_summary(world, delegate):
    task = "$ if [ -e first ]; then echo right > value; echo Second.; else touch first; echo First.; fi"
    job_id = delegate(task, check=f"sh test.sh && {{ {HOLD}; }}", retries=2, detach=True).job_id
    cut_short(world, job_id, "kill")
    (world.user_home / "notes/go").touch()
    world.parley("jobs", "resume", job_id)
    (candidate,) = world.client().delegation(job_id).candidates
    assert (candidate.retries, candidate.summary) == (1, "Second.\nFixed it.\n")
