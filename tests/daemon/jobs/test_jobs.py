import json
import os
import signal

import psutil
import pytest

from support.peers import hello
from support.waiting import alive, pid_from, until
from support.world import SCRIPTS, write

KINDS = ("group", "session", "hidden")


def stubborn_tree(world):
    """A prompt for a CLI that ignores SIGTERM and has helpers of every kind, and a way to get all their pids."""
    helpers = "".join(f"!helper {kind} {world.root / kind}\n" for kind in KINDS)
    prompt = f"!count {world.root}/runs\n!stubborn\n{helpers}!say so far\n!pid {world.root}/cli\n!sleep 50"
    return prompt, lambda: [pid_from(world.root / name) for name in (*KINDS, "cli")]


def test_a_job_goes_on_without_its_client_and_a_later_one_finds_it(world):
    raw = world.raw().shake_hands()
    raw.start("agents.run", {"agent": "fake", "prompt": f"!pid {world.root}/pid\n!wait {world.root}/go\n!say done"})
    pid_from(world.root / "pid")
    raw.close()
    client = world.client()
    until(lambda: client.call("daemon.status")["clients"] <= 2)
    (job,) = client.jobs().jobs
    assert job.status == "running"
    (world.root / "go").touch()
    assert world.outcome(job.job_id).text == "done"
    world.signal()
    assert world.outcome(job.job_id).text == "done"


def test_cancel_ends_the_whole_tree_and_keeps_the_partial_text(world):
    prompt, pids = stubborn_tree(world)
    job_id = world.begin(prompt)
    tree = pids()
    assert world.client().cancel(job_id).status == "cancelled"
    assert not any(map(alive, tree))
    assert world.outcome(job_id).text == "so far"
    assert world.job_files() == []


def test_cancel_asks_politely_first(world):
    script = f"trap 'printf goodbye; exit' TERM; : > {world.root}/ready; while :; do /bin/sleep 0.05; done"
    job_id = world.begin(f'!stubborn\n!shell /usr/bin/env --default-signal /bin/sh -c "{script}"')
    until((world.root / "ready").exists)
    world.client().cancel(job_id)
    assert world.outcome(job_id).text == "goodbye"


def test_cancelling_a_poll_or_a_watch_leaves_the_job_alone(world):
    job_id = world.begin(f"!wait {world.root}/go\n!say done")
    raw = world.raw().shake_hands()
    for method, more in (("jobs.get", {"wait": 50}), ("jobs.watch", {})):
        request = raw.start(method, {"job_id": job_id, **more})
        raw.notify("$/cancelRequest", {"id": request})
        assert raw.reply_to(request)["error"]["data"]["error_type"] == "cancelled"
    assert raw.result("jobs.get", {"job_id": job_id, "wait": 0.05})["status"] == "running"
    (world.root / "go").touch()
    assert world.outcome(job_id).text == "done"


def test_after_kill_9_nothing_survives_and_nothing_runs_twice(world):
    world.configure("max_jobs = 1")
    prompt, pids = stubborn_tree(world)
    running = world.begin(prompt)
    queued = world.begin(prompt)
    tree = pids()
    world.signal(signal.SIGKILL)
    until(lambda: not any(map(alive, tree)) and not world.processes())
    jobs = [world.outcome(running), world.outcome(queued)]
    assert [(job.status, job.error_type, job.text) for job in jobs] == [
        ("interrupted", "interrupted", "so far"),
        ("interrupted", "interrupted", ""),
    ]
    assert world.job_files() == []
    assert len((world.root / "runs").read_text().split()) == 1


def test_the_next_daemon_cleans_up_and_saves_unread_text_when_the_reaper_died_too(world):
    job_id = world.begin(f"!say 하나\n!wait {world.root}/go\n!say  둘\n!pid {world.root}/pid\n!sleep 50")
    client = world.client()
    until(lambda: client.job(job_id).text)
    next(child for child in psutil.Process(world.pid).children() if "reaper" in " ".join(child.cmdline())).kill()
    world.signal(signal.SIGKILL)
    (world.root / "go").touch()
    orphan = pid_from(world.root / "pid")
    assert world.outcome(job_id).text == "하나 둘"
    assert not alive(orphan)


def test_watch_streams_text_before_the_job_ends(world):
    job_id = world.begin(f"!say first\n!wait {world.root}/go\n!say  second")
    raw = world.raw().shake_hands()
    request = raw.start("jobs.watch", {"job_id": job_id})
    until(lambda: raw.receive()["params"].get("text") == "first")
    (world.root / "go").touch()
    assert raw.reply_to(request)["result"]["status"] == "completed"
    assert "".join(each["params"].get("text", "") for each in raw.notifications) == " second"


@pytest.mark.parametrize(
    ("protocol", "asked", "sent"), [("1.1.0", True, True), ("1.1.0", False, False), ("1.0.0", True, False)]
)
def test_progress_goes_only_to_a_session_that_has_it_and_asks(world, protocol, asked, sent):
    raw = world.raw().shake_hands(protocol)
    raw.reply_to(raw.start("agents.run", {"agent": "echo", "prompt": "hi"}, metadata={"progress": asked}))
    assert bool(raw.notifications) == sent


def test_a_request_sent_with_ready_in_one_write_is_already_held_to_the_hello(world):
    raw = world.raw()
    session = raw.result("initialize", hello(max_access="read"))["session_id"]
    run = {"agent": "echo", "prompt": "hi", "cwd": str(world.project), "access": "write"}
    calls = [("ready", {"session_id": session}), ("agents.run", run)]
    raw.send("\n".join(json.dumps({"jsonrpc": "2.0", "id": m, "method": m, "params": p}) for m, p in calls).encode())
    assert raw.reply_to("agents.run")["error"]["data"]["error_type"] == "forbidden"


def test_an_answer_too_long_for_one_message_is_kept_and_read_in_pages(world):
    error = world.failure("!repeat 3000000 0123456789한")
    assert error.error_type == "too_large"
    assert error.data["limit"] == "message_bytes"
    client = world.client()
    pages = []
    offset = 0
    while offset is not None:
        page = client.job(error.data["job_id"], offset=offset, limit=999_983)
        pages.append(page.text)
        offset = page.next_offset
    assert page.status == "completed"
    assert "".join(pages) == "0123456789한" * 3_000_000


def test_endless_output_is_stopped_at_the_limit(world):
    error = world.failure("!shell /usr/bin/yes")
    assert error.error_type == "too_large"
    assert error.data["limit"] == "answer_bytes"
    assert world.job_files() == []


def test_the_list_is_newest_first_by_folder_and_in_pages(world):
    ids = [world.ask(str(n), "echo", cwd=world.project if n % 2 else world.bin).job_id for n in range(5)]
    client = world.client()

    def listed(**options):
        return [ids.index(job.job_id) for job in client.jobs(**options).jobs]

    assert listed() == [4, 3, 2, 1, 0]
    assert listed(cwd=world.project) == [3, 1]
    assert listed(limit=2, before=ids[3]) == [2, 1]


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs to limit another process's file size")
def test_a_full_disk_gives_a_clear_error_and_the_daemon_recovers(world):
    job_id = world.begin(f"!pid {world.root}/pid\n!wait {world.root}/go\n!say done")
    pid_from(world.root / "pid")
    daemon = psutil.Process(world.pid)
    limits = daemon.rlimit(psutil.RLIMIT_FSIZE)
    daemon.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))  # every write of the daemon's now fails
    (world.root / "go").touch()
    job = world.outcome(job_id)
    refusal = world.failure("hi", "echo")
    assert job.status == "failed"
    assert job.error_type == "storage"
    assert refusal.error_type == "storage"
    assert "Free some space" in refusal.suggestion
    daemon.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert world.ask("hi", "echo").text == "hi"
    os.kill(daemon.pid, signal.SIGKILL)
    until(lambda: not world.is_up())
    assert world.outcome(job_id).error_type == "storage"


def test_cancelling_a_job_cancels_those_that_its_agent_started(world):
    inner = write(world.root / "inner", f"!pid {world.root}/pid\n!sleep 50")
    outer = world.begin(f"!shell {SCRIPTS}/parley ask -a fake <{inner}")
    child = pid_from(world.root / "pid")
    world.client().cancel(outer)
    until(lambda: not alive(child))


def test_no_job_is_accepted_once_an_idle_daemon_has_agreed_to_stop(world):
    raw = world.raw().shake_hands()
    calls = [("daemon.shutdown", [True]), ("agents.run", ["echo", "hi"])]
    raw.send([{"jsonrpc": "2.0", "id": method, "method": method, "params": params} for method, params in calls])
    stopping, refused = raw.receive()
    assert stopping["result"]["stopping"] is refused["error"]["data"]["stopping"] is True
