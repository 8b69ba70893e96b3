"""`jobs.subscribe`: every change comes once and in order, whatever becomes of the connection or the daemon."""

import itertools
import signal

import pytest

from parley import ParleyError
from support.waiting import until


def up_to_the_end(changes, job_id):
    """Return the changes until that job has ended."""
    seen = []
    for change in changes:
        seen.append(change)
        if change.job.job_id == job_id and change.job.ended:
            return seen
    raise AssertionError("the subscription ended")


def ends_in(changes):
    return [(each.job.job_id, each.job.status) for each in changes if each.job.ended]


def test_a_failed_tool_call_is_a_change_of_its_own(world):
    changes = world.client().subscribe()
    seen = up_to_the_end(changes, world.begin("!read missing\n!answer no", "demo"))
    assert [status for status, _ in itertools.groupby(each.job.status for each in seen)] == [
        "queued",
        "running",
        "completed",
    ]
    calls = [each.event for each in seen if each.event and each.event.kind == "tool"]
    assert [(each.seq, each.target, each.status) for each in calls] == [
        (2, "missing", "running"),
        (2, "missing", "failed"),
    ]
    assert [each.cursor for each in seen] == sorted({each.cursor for each in seen})
    assert seen[-1].job == world.client().jobs().jobs[0]


def test_the_steps_of_a_panel_and_its_members_are_told(world):
    changes = world.client().subscribe()
    panel = world.client().ask_panel("hi", agents=["echo", "demo"], cwd=None)
    seen = up_to_the_end(changes, panel.job_id)
    members = {each.job_id for each in panel.responses.values()}
    assert {each.event.member for each in seen if each.event and each.event.outcome == "answered"} == members
    assert sorted(job_id for job_id, _ in ends_in(seen)) == sorted({panel.job_id, *members})


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_subscription_goes_on_after_a_restart_with_nothing_missed_or_repeated(world, number):
    changes = world.client().subscribe()
    first = world.begin("!wait 600", "demo")
    seen = [next(changes)]
    world.signal(number)
    second = world.ask("hi", "echo").job_id
    seen += up_to_the_end(changes, second)
    assert ends_in(seen) == [(first, "interrupted"), (second, "completed")]
    assert seen == up_to_the_end(world.client().subscribe(after=0), second)


def test_a_resumed_job_is_queued_again(world):
    job_id = world.begin(f"!wait {world.root}/go\n!say done")
    world.client().cancel(job_id)
    changes = world.client().subscribe()
    (world.root / "go").touch()
    world.client().resume(job_id)
    seen = up_to_the_end(changes, job_id)
    assert seen[0].job.status == "queued"
    assert ends_in(seen) == [(job_id, "completed")]


def test_a_folder_and_labels_choose_the_jobs(world):
    client = world.client()
    client.ask("elsewhere", agent="echo", cwd=None, labels={"pr": "1", "bot": "a"})
    client.ask("another label", agent="echo", cwd=world.project, labels={"pr": "2", "bot": "a"})
    wanted = client.ask("wanted", agent="echo", cwd=world.project, labels={"pr": "1", "bot": "a"}).job_id
    changes = client.subscribe(after=0, cwd=world.project, labels={"bot": "a", "pr": "1"})
    assert {each.job.summary for each in up_to_the_end(changes, wanted)} == {"wanted"}


def test_a_cursor_whose_changes_have_expired_is_refused(world):
    client = world.client()
    old = world.ask("old", "echo").job_id
    world.configure("keep_days = 0.00001")
    until(
        lambda: (
            world.ask("wake the sweep", "echo") and old not in [each.job_id for each in client.jobs(limit=1000).jobs]
        )
    )
    world.configure()
    with pytest.raises(ParleyError) as caught:
        client.subscribe(after=1)
    assert caught.value.error_type == "cursor_too_old"
    new = world.ask("new", "echo").job_id
    assert old not in {each.job.job_id for each in up_to_the_end(client.subscribe(after=0), new)}


def test_a_subscriber_that_reads_nothing_holds_up_nobody_and_then_misses_nothing(world):
    slow = world.raw().shake_hands("1.4.0")
    slow.result("jobs.subscribe")
    job_id = world.ask("!read missing\n" * 1000, "demo").job_id  # far more than a socket holds
    everything = [each.cursor for each in up_to_the_end(world.client().subscribe(after=0), job_id)]
    received = [message["params"]["cursor"] for message in itertools.islice(iter(slow.receive, None), len(everything))]
    assert len(everything) > 2000
    assert received == everything[: len(received)]  # it is dropped if it has stalled for too long
    if received != everything:
        rest = up_to_the_end(world.client().subscribe(after=received[-1]), job_id)
        assert received + [each.cursor for each in rest] == everything


def test_without_store_prompts_no_change_has_a_target(world):
    world.configure("store_prompts = false")
    job_id = world.ask("!read secret-name\n!wait 0.1", "demo").job_id
    assert "secret-name" not in str(up_to_the_end(world.client().subscribe(after=0), job_id))


def test_an_older_session_sees_none_of_it(world):
    old = world.raw().shake_hands("1.3.0")
    assert old.error("jobs.subscribe")["data"]["error_type"] == "missing_capability"
    metadata = {"idempotency_key": "same", "labels": ["not", "a", "map"]}
    replies = [
        old.reply_to(old.start("jobs.start", {"agent": "echo", "prompt": "hi"}, metadata=metadata)) for _ in "12"
    ]
    assert len({reply["result"]["job_id"] for reply in replies}) == 2
    old.result("daemon.shutdown")
    assert old.receive() is None
    assert old.notifications == []


def test_watching_from_an_offset_gives_only_the_rest(world):
    pieces = []
    world.client().watch(world.ask("한🙂abc", "echo").job_id, lambda progress: pieces.append(progress.text), offset=2)
    assert "".join(pieces) == "abc"
