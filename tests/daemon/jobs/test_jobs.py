"""A job runs without its client, and can be listed, watched and read in pages."""

import signal
import subprocess

import pytest

from support.waiting import pid_from, until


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


def test_the_list_is_newest_first_by_folder_and_in_pages(world):
    ids = [world.ask(str(n), "echo", cwd=world.project if n % 2 else world.bin).job_id for n in range(5)]
    client = world.client()

    def listed(**options):
        return [ids.index(job.job_id) for job in client.jobs(**options).jobs]

    assert listed() == [4, 3, 2, 1, 0]
    assert listed(cwd=world.project) == [3, 1]
    assert listed(limit=2, before=ids[3]) == [2, 1]


@pytest.mark.cold_start
def test_a_client_that_was_paused_for_too_long_still_gets_its_whole_answer(world):
    client = world.client()
    prompt = f"!pid {world.root}/pid\n!wait {world.root}/go\n!repeat 500000 0123456789"
    asker = world.popen("parley", "ask", "-a", "fake", prompt, stdout=subprocess.PIPE)
    pid_from(world.root / "pid")
    watcher = world.popen("parley", "jobs", "watch", client.jobs().jobs[0].job_id, stdout=subprocess.PIPE)
    asker.send_signal(signal.SIGSTOP)
    (world.root / "go").touch()
    until(lambda: world.home.log.read_text().count("stopped reading") == 2)
    asker.send_signal(signal.SIGCONT)
    for process in (asker, watcher):
        assert process.stdout.read() == b"0123456789" * 500_000 + b"\n"
        assert process.wait() == 0
