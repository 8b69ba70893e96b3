"""Work that nobody watches: `max_tokens`, `max_seconds` and `wait_for_quota`."""

import json
import signal

import pytest

from support.review_team import BASE, FIRST_PRICE, install_team, set_up_shop
from support.waiting import with_enough_time
from support.world import write


@pytest.fixture(autouse=True)
def slow(world):
    """Install an agent that never answers."""
    write(world.bin / "slow", "#!/bin/sh\nexec /bin/sleep 600").chmod(0o755)
    world.custom_agents["slow"] = ""
    world.configure()


def install_limited(world, seconds):
    """Install `limited`, whose quota is spent at its first run, and comes back after `seconds`."""
    script = f"""#!/bin/sh
        if [ -e ~/notes/spent ]; then echo right > value; echo answered; exit; fi
        : > ~/notes/spent
        echo "HTTP 429: quota exceeded, try again in {seconds}s" >&2
        exit 1
    """
    write(world.bin / "limited", script).chmod(0o755)
    (world.user_home / "notes").mkdir()
    world.configure('max_jobs = 1\n[commands]\nwritable = ["~/notes"]\n[agents.limited]\nwritable = ["~/notes"]')


def wait_until_it_waits(changes):
    return next(each.job for each in changes if each.job.resets_at and not each.job.ended)


def test_spent_tokens_stop_the_other_agents_of_a_panel_and_keep_the_answer(world):
    panel = world.client().ask_panel("!tokens 500\n!answer hi", agents=["demo", "slow"], cwd=None, max_tokens=100)
    assert panel.responses["demo"].response == "hi"
    assert panel.responses["slow"].error_type == "over_budget"
    assert panel.stopped_by == "max_tokens"
    assert panel.warnings == ["The run ended early: its agents had used 500 tokens, and `max_tokens` is 100."]
    assert world.outcome(panel.job_id).status == "completed"


def test_a_run_that_ends_by_itself_is_not_called_stopped(world):
    panel = world.client().ask_panel("!tokens 500", agents=["demo"], cwd=None, max_tokens=100)
    assert (panel.stopped_by, panel.warnings) == (None, [])


def test_an_agent_that_reports_as_it_goes_is_stopped_after_its_next_tool_call(world):
    error = world.failure("!answer half\n!tokens 500\n!read x\n!wait 600", "demo", max_tokens=100)
    assert (error.error_type, error.partial_text) == ("over_budget", "half")


def test_an_agent_that_reports_no_usage_is_named(world):
    shown = world.parley("ask", "-a", "echo,demo", "--max-tokens", "100000", "hi").stderr
    assert "echo reports no usage, so `max_tokens` cannot hold for it." in shown
    assert "demo reports" not in shown


def test_a_meeting_holds_no_round_after_its_tokens_are_spent(world):
    world.configure("max_jobs = 1")
    meeting = world.client().meet("Go?\n!tokens 60", agents=["demo:a", "demo:b"], cwd=None, max_tokens=100)
    assert (meeting.status, meeting.total_rounds, meeting.stopped_by) == ("no_consensus", 1, "max_tokens")


@pytest.mark.sandbox
def test_spent_tokens_end_the_retries_but_not_the_check(project, delegate):
    result = delegate("!edit value still\n!tokens 60", agents=["demo"], check="sh test.sh", retries=9, max_tokens=100)
    (candidate,) = result.candidates
    assert (candidate.status, candidate.retries, candidate.check.status) == ("completed", 1, "failed")
    assert result.message.startswith("`max_tokens` ended the delegation early. No candidate passed")


@pytest.mark.sandbox
def test_at_max_seconds_a_delegation_ends_with_its_best_and_keeps_the_other_patches(world, project, delegate):
    task = "one: echo right > value\ntwo: echo half > other; /bin/sleep 600\nthree: : > hang"
    check = "test ! -e hang || /bin/sleep 600; sh test.sh"
    world.configure("max_jobs = 4")
    result = with_enough_time(
        lambda seconds: delegate(task, agents=["one", "two", "three"], check=check, max_seconds=seconds),
        got_far_enough=lambda each: each.best and all(candidate.files for candidate in each.candidates),
        seconds=2,
    )
    assert (result.status, result.stopped_by) == ("completed", "max_seconds")
    assert {each.agent: each.error_type for each in result.candidates} == {
        "one": None,
        "two": "over_budget",
        "three": "over_budget",
    }
    assert world.job_files() == []
    assert world.client().apply(result.job_id).files == ["value"]


def test_a_review_that_is_cut_short_does_not_pass(world, git):
    review = json.loads(world.parley("review", "-a", "slow", "--max-seconds", "0.5", "--json", code=1).stdout)
    assert (review["stopped_by"], review["gate_failures"]) == ("max_seconds", ["Not reviewed: app.py."])


@pytest.mark.sandbox
def test_a_fix_loop_that_runs_out_of_time_keeps_its_findings(world):
    set_up_shop(world, BASE.replace("sum(prices)", "sum(prices[1:])"))
    options = install_team(world, {"": [FIRST_PRICE]}, {FIRST_PRICE["title"]: "/bin/sleep 600"})
    review = with_enough_time(
        lambda seconds: world.client().review(fix=True, max_seconds=seconds, **options),
        got_far_enough=lambda each: each.findings,
        seconds=2,
    )
    assert (review.stopped_by, review.fix.stopped, review.fix.fixed) == ("max_seconds", "budget", [])


def test_what_was_used_before_a_crash_counts_after_resuming(world):
    world.configure("max_jobs = 1")
    task = "!tokens 80\n!wait 600"
    panel = world.client().ask_panel(task, agents=["demo"], cwd=None, max_tokens=100, detach=True)
    changes = world.client().subscribe(after=0)
    next(each for each in changes if each.job.usage)
    world.signal(signal.SIGKILL)
    world.client().resume(panel.job_id)
    member = next(each.job.job_id for each in changes if each.job.usage and each.job.usage.input_tokens == 160)
    world.client().steer(member, "!answer another turn")
    world.outcome(panel.job_id)
    assert world.client().panel(panel.job_id).answers.stopped_by == "max_tokens"


def test_a_job_waits_for_its_quota_and_then_answers(world):
    install_limited(world, 1)
    job = world.outcome(world.begin("hi", "limited", wait_for_quota=True))
    assert (job.text, job.resets_at) == ("answered\n", None)
    assert [each.error_type for each in job.attempts] == ["rate_limit", None]


@pytest.mark.parametrize("end", ["cancel", "crash"])
def test_a_waiting_job_holds_nothing_says_until_when_and_can_go_on_later(world, end):
    install_limited(world, 3000)
    changes = world.client().subscribe()
    job_id = world.begin("hi", "limited", wait_for_quota=True)
    job = wait_until_it_waits(changes)
    assert job.status == "queued"
    assert job.activity.startswith("waiting for limited's quota until ")
    assert world.ask("the only slot is free", "echo").text
    assert world.job_files() == []
    world.client().cancel(job_id) if end == "cancel" else world.signal(signal.SIGKILL)
    assert world.outcome(job_id).resumable
    changes = world.client().subscribe()
    world.client().resume(job_id)
    again = wait_until_it_waits(changes)
    assert (again.resets_at, len(again.attempts)) == (job.resets_at, 1)


def test_a_fallback_goes_before_waiting(world):
    install_limited(world, 3000)
    assert world.ask("hi", "limited", wait_for_quota=True, fallback=["echo"]).agent == "echo"


def test_a_reset_that_is_unknown_or_beyond_max_seconds_is_not_waited_for(world):
    assert world.failure("!complain HTTP 429\n!exit 1", wait_for_quota=True).error_type == "rate_limit"
    error = world.failure("!fail rate_limit 3000", "demo", wait_for_quota=True, max_seconds=600)
    assert error.error_type == "rate_limit"


@pytest.mark.sandbox
def test_a_delegation_shows_until_when_its_candidate_waits_and_then_has_its_patch(world, project, delegate):
    install_limited(world, 1)
    changes = world.client().subscribe()
    result = delegate("task", agents=["limited"], check="sh test.sh", wait_for_quota=True)
    assert result.candidates[0].evidence.verdict == "proved"
    own = (each.job for each in changes if each.job.job_id == result.job_id)
    assert "waiting for limited's quota" in next(job for job in own if job.resets_at or job.ended).activity
