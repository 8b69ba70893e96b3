import json
import re
import signal
import subprocess

from support.waiting import pid_from


def test_detach_then_list_watch_and_show(world):
    job_id = world.parley("ask", "--detach", "-a", "fake", f"!line one\n!wait {world.root}/go\n!say two").stdout.strip()
    watcher = world.popen("parley", "jobs", "watch", job_id, stdout=subprocess.PIPE)
    assert watcher.stdout.readline() == b"one\n"
    assert re.search(rf"{job_id} +fake +{world.project} +running .* \d+\.\d s", world.parley("jobs").stdout)
    (world.root / "go").touch()
    assert watcher.stdout.read() == b"two\n"
    assert watcher.wait() == 0
    assert world.parley("jobs", "show", job_id).stdout == "one\ntwo\n"
    assert world.parley("jobs", "show", "--prompt", job_id).stdout.startswith("!line one\n")
    assert json.loads(world.parley("jobs", "--json").stdout)["jobs"][0]["status"] == "completed"


def test_ctrl_c_cancels_an_ask_but_not_a_watched_job(world):
    asker = world.popen("parley", "ask", "-a", "fake", f"!line half\n!pid {world.root}/pid\n!sleep 600")
    pid_from(world.root / "pid")
    job_id = world.client().jobs().jobs[0].job_id
    watcher = world.popen("parley", "jobs", "watch", job_id, stdout=subprocess.PIPE)
    watcher.stdout.readline()
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait() == 130
    assert world.client().job(job_id, wait=0.2).status == "running"
    asker.send_signal(signal.SIGINT)
    assert asker.wait() == 130
    assert world.outcome(job_id).status == "cancelled"
    shown = world.parley("jobs", "show", job_id, code=1)
    assert shown.stdout == "half\n"
    assert "cancelled" in shown.stderr


def test_cancel_and_an_unknown_job(world):
    job_id = world.begin("!sleep 600")
    assert world.parley("jobs", "cancel", job_id).stdout == f"{job_id} is cancelled.\n"
    assert "there is no job 'nope'" in world.parley("jobs", "show", "nope", code=1).stderr


def test_a_conversation_goes_on_between_commands(world):
    world.parley("ask", "-a", "echo", "--conversation", "c", "alpha")
    assert "alpha" in world.parley("ask", "-a", "echo", "--conversation", "c", "beta").stdout


def test_ask_prints_an_answer_of_any_length(world):
    assert world.parley("ask", "-a", "fake", "!repeat 3400000 012345678\t").stdout == "012345678\t" * 3_400_000
