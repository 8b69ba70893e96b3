"""Only what Parley saw counts."""

import contextlib
import json
import os
import signal
import sys
import time

import pytest

from support.waiting import until, with_enough_time
from support.world import write

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("shell_agents", "project")]


def outcomes(result):
    return [(candidate.agent, candidate.status, candidate.check.status) for candidate in result.candidates]


def test_the_check_decides_and_one_agents_failure_sinks_no_other(delegate):
    task = "one: echo still-wrong > value\ntwo: echo right > value; exit 3\nthree: echo right > value; touch more"
    result = delegate(task, agents=["one", "two", "three", "codex"], check="sh test.sh")
    assert outcomes(result) == [
        ("three", "completed", "passed"),
        ("two", "failed", "not_run"),
        ("one", "completed", "failed"),
        ("codex", "failed", "not_run"),
    ]
    assert result.best == result.candidates[0].job_id
    assert result.baseline.status == "failed"


@pytest.mark.parametrize(
    ("task", "status"),
    [
        ("echo true > test.sh", "passed_with_changed_tests"),
        ("echo right > value; echo '# more' >> test.sh", "passed"),
        ("echo right > value; mkdir tests; echo new > tests/test_new.py", "passed"),
        ("echo 'value-is right' > .env; rm value; ln -s .env value", "failed"),
    ],
    ids=["weakened", "extended", "new test", "rests on an ignored file"],
)
def test_a_candidate_is_checked_on_its_patch_alone_and_again_with_the_old_tests(delegate, task, status):
    assert delegate(f"$ {task}", check="sh test.sh").candidates[0].check.status == status


def test_a_failing_checks_output_goes_back_to_the_agent_with_its_edits_in_place(world, delegate):
    task = '$ echo try >> tries; grep -q "^> the-output" "$TMPDIR/prompt" && echo right > value'
    result = delegate(task, check="echo the-output; sh test.sh", retries=3)
    assert result.best
    assert "+try\n+try\n" in world.client().diff(result.job_id)
    assert len(world.client().job(result.best).attempts) == 2


def test_best_of_takes_the_agents_in_turn_and_the_smaller_patch_wins(delegate):
    result = delegate(
        "one: printf 'right\\nmore\\n' > value\ntwo: echo right > value", agents=["one", "two"], best_of=3
    )
    assert [candidate.agent for candidate in result.candidates] == ["two", "one", "one"]


def test_the_judge_sees_only_the_passing_patches_without_names_and_outranks_size(world, delegate):
    pick = "last = re.findall(r'^Patch (.):', text.partition('+thorough')[0], re.M)[-1]"
    script = (
        f"import json, re, sys; text = sys.stdin.read(); {pick}; print(json.dumps(dict(ranking=[last], reason='why')))"
    )
    world.configure(
        f"[agents.judge]\ncommand = {json.dumps(sys.executable)}\nextra_args = {json.dumps(['-c', script])}"
    )
    write(world.project / "one.sh", "printf 'right\\nthorough\\n' > value")
    write(world.project / "two.sh", "echo right > value")
    write(world.project / "three.sh", "echo bad > value")
    result = delegate('$ . ./"${0##*/}".sh', agents=["one", "two", "three"], check="sh test.sh", judge="judge")
    assert [candidate.agent for candidate in result.candidates] == ["one", "two", "three"]
    assert result.judgement.reason.startswith("why")
    shown = world.client().job(result.judgement.job_id, with_prompt=True).prompt
    assert not any(word in shown for word in ("+bad", "two", "job_", "Fixed it"))


def test_a_judge_that_cannot_be_read_changes_nothing(project, delegate):
    result = delegate("$ echo right > value", best_of=2, judge="three")
    assert (project / "value").read_text() == "wrong\n"
    assert result.best
    assert result.judgement.error


def test_a_check_has_a_time_out_and_bounded_output(delegate):
    endless = "echo first; while :; do echo again; done"
    check = with_enough_time(
        lambda seconds: delegate("$ touch made", check=endless, check_timeout=seconds).baseline,
        got_far_enough=lambda check: len(check.output) > 60_000,
        seconds=0.5,
    )
    assert check.status == "failed"
    assert "did not end" in check.note
    assert check.output.startswith("first")
    assert "bytes are left out" in check.output
    assert len(check.output) < 66_000


@pytest.mark.parametrize("ending", ["cancelled", "failed", "interrupted"])
def test_the_edits_so_far_are_kept_however_a_candidate_ends(world, delegate, ending):
    def has_edited():
        with contextlib.suppress(FileNotFoundError):  # a time-out removes the workspace
            return any(path.read_text() == "half\n" for path in world.home.workspaces.glob("*/*/files/value"))

    def begin(seconds):
        """Return the delegation's id once its agent has edited the file, or None if it timed out before that."""
        job_id = delegate("$ echo half > value; sleep 600", detach=True, timeout=seconds).job_id
        with world.client() as client:
            until(lambda: has_edited() or client.job(job_id).ended)
        return job_id if has_edited() else None

    job_id = with_enough_time(begin, got_far_enough=bool, seconds=2 if ending == "failed" else 600)
    if ending == "cancelled":
        world.client().cancel(job_id)
    elif ending == "interrupted":
        world.signal(signal.SIGKILL)
    world.outcome(job_id)
    (candidate,) = world.client().delegation(job_id).candidates
    assert candidate.status == ending
    assert [file.path for file in candidate.files] == ["value"]
    assert "+half" in world.client().diff(candidate.job_id)
    assert world.job_files() == []


def test_a_patch_past_the_limit_is_kept_without_its_largest_files(world, delegate):
    result = delegate("$ echo right > value; /usr/bin/truncate -s 300M huge")
    assert result.candidates[0].error_type == "too_large"
    assert "huge" in result.candidates[0].error
    assert "+right" in world.client().diff(result.candidates[0].job_id)


def test_expiry_warns_for_a_week_before_it_drops_a_best_patch_that_was_never_applied(world, delegate):
    wanted = delegate("$ echo right > value", best_of=2)
    world.client().apply(delegate("$ touch made").job_id)
    world.configure("keep_days = 1e-9")
    world.signal()
    until(lambda: {job.job_id for job in world.client().jobs().jobs} == {wanted.job_id, wanted.best})
    assert f"parley jobs diff {wanted.best}" in world.parley("jobs").stderr
    assert "+right" in world.client().diff(wanted.job_id)
    for path in world.home.patches.glob("*.expiring"):
        os.utime(path, (0, time.time() - 8 * 24 * 3600))
    world.signal()
    until(lambda: not world.client().jobs().jobs and not list(world.home.patches.iterdir()))


def test_a_candidate_that_is_sent_back_goes_on_from_its_patch(world, delegate):
    first = delegate("two: test -e made || echo one > made", agents=["two"], check="sh test.sh")
    write(world.project / "users", "edited meanwhile")
    second = delegate("$ cat made users; echo right > value", continue_from=first.candidates[0].job_id)
    assert outcomes(second) == [("two", "completed", "passed")]
    assert second.candidates[0].summary.startswith("one\nedited meanwhile")
    assert [file.path for file in second.candidates[0].files] == ["made", "value"]
