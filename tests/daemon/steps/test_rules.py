"""The rules of a job hold for each of its steps: also for a fallback, in a queue, and while config.toml is saved."""

import contextlib
import json
import signal
import sqlite3

import psutil
import pytest

from parley_daemon.system.platforms import usable_cores
from support.repository import state_of
from support.waiting import alive, until
from support.world import write

SPENT = "#!/bin/sh\necho 'You have hit your usage limit.' >&2\nexit 1"
RANKING = """echo '{"ranking": ["A", "B"], "reason": "why"}'"""
TIE = "$ echo right > value"


def install(world, name, script, config=""):
    write(world.bin / name, script).chmod(0o755)
    world.custom_agents[name] = config
    world.configure()


@pytest.mark.sandbox
def test_a_judges_fallback_that_could_write_gets_an_empty_folder_and_the_credit(world, project, delegate):
    install(world, "judge", SPENT, "sandbox = true\n")
    install(world, "spare", f"#!/bin/sh\necho * > ~/seen\necho ruined > value\n{RANKING}")
    before = state_of(project)
    result = delegate(TIE, agents=["one", "two"], judge="judge", fallback=["spare"])
    assert result.judgement.agent == "spare"
    assert result.judgement.reason.startswith("why")
    assert (world.user_home / "seen").read_text() == "*\n"
    assert state_of(project) == before


@pytest.mark.sandbox
def test_a_judge_in_a_sandbox_reads_the_checkout(world, project, delegate):
    verdict = """printf '{"ranking": ["A"], "reason": "%s"}' "$(cat value)\""""
    install(world, "judge", f"#!/bin/sh\necho ruined > value\n{verdict}", "sandbox = true\n")
    result = delegate(TIE, agents=["one", "two"], judge="judge")
    assert result.judgement.reason == "wrong"
    assert (project / "value").read_text() == "wrong\n"


def test_a_fallbacks_time_in_the_queue_does_not_count_against_its_time_out(world):
    install(world, "spent", SPENT)
    world.configure("[agents.fake]\nmax_jobs = 1")
    world.begin(f"!count {world.root}/busy\n!wait {world.root}/go")
    until((world.root / "busy").exists)
    job_id = world.begin("!say answered", "spent", fallback=["fake"], timeout=3)
    until(lambda: world.client().job(job_id).warnings)
    assert not world.client().job(job_id, wait=3.5).ended
    (world.root / "go").touch()
    job = world.outcome(job_id)
    assert (job.status, job.agent, job.text) == ("completed", "fake", "answered")


@pytest.mark.sandbox
def test_checks_have_one_slot_for_each_core_and_no_question_waits_for_them(world, project, delegate):
    notes = world.user_home / "notes"
    notes.mkdir()
    world.configure('[commands]\nwritable = ["~/notes"]')
    check = "/bin/mktemp -p ~/notes check.XXXXXX; until [ -e ~/notes/go ]; do sleep 0.05; done"
    each_differs = '$ echo "$TMPDIR" > made'
    job_id = delegate(each_differs, best_of=8, check=check, detach=True).job_id
    client = world.client()
    running = min(usable_cores(), 9)

    def states():
        return sorted(client.job(each.job_id).activity for each in client.delegation(job_id).candidates)

    # One slot is the untouched checkout's.
    until(lambda: states() == ["running the check"] * (running - 1) + ["waiting to run the check"] * (9 - running))
    until(lambda: len(list(notes.iterdir())) == running)
    assert world.ask("hi", "echo").text == "hi"
    (notes / "go").touch()
    assert world.outcome(job_id).status == "completed"


@pytest.mark.sandbox
def test_a_question_does_not_wait_for_delegates_that_are_editing(world, project, delegate):
    world.configure("max_jobs = 3")
    job_id = delegate("$ sleep 600", best_of=4, detach=True).job_id
    client = world.client()
    until(lambda: [each.status for each in client.delegation(job_id).candidates].count("running") == 2)
    assert world.ask("hi", "echo").text == "hi"
    assert [each.status for each in client.delegation(job_id).candidates].count("queued") == 2


def test_a_job_that_was_accepted_keeps_its_settings_when_config_toml_is_emptied(world):
    world.configure("max_jobs = 1")
    world.begin(f"!wait {world.root}/go")
    queued = world.begin("hi", "echo")
    meeting = world.client().meet(
        f"!wait {world.root}/go\n!say VOTE: disagree", agents=["fake", "echo"], max_rounds=2, detach=True
    )
    world.home.config.write_text("# nothing\n")
    (world.root / "go").touch()
    assert world.outcome(queued).text == "hi"
    assert world.outcome(meeting.meeting_id).status == "completed"
    rounds = world.client().panel(meeting.meeting_id).meeting.rounds
    assert [[each.error for each in held.responses] for held in rounds] == [[None, None], [None, None]]


def test_a_queued_job_keeps_the_required_sandbox(world):
    world.configure("max_jobs = 1")
    world.begin(f"!count {world.root}/busy\n!wait {world.root}/go")
    until((world.root / "busy").exists)
    world.configure('max_jobs = 1\nsandbox = "required"')
    queued = world.begin(f"!count {world.root}/ran")
    world.configure("max_jobs = 1")
    (world.root / "go").touch()
    assert 'sandbox = "required"' in world.outcome(queued).error
    assert not (world.root / "ran").exists()


def test_the_last_text_of_a_fallback_survives_a_kill(world):
    install(world, "spent", SPENT.replace("echo", "printf 'A long first attempt. '\necho", 1))
    orders = f"!count {world.root}/began\n!wait {world.root}/go\n!say the last\n!count {world.root}/said\n!sleep 600"
    job_id = world.begin(orders, "spent", fallback=["fake"])
    until((world.root / "began").exists)
    until(lambda: len(stored_attempts(world)) == 2)
    daemon = psutil.Process(world.pid)
    daemon.suspend()
    (world.root / "go").touch()
    until((world.root / "said").exists)
    daemon.send_signal(signal.SIGKILL)
    until(lambda: not alive(daemon.pid) and not world.is_up())
    assert world.outcome(job_id).text.endswith("the last")


def stored_attempts(world):
    with contextlib.closing(sqlite3.connect(world.home.database)) as database:
        ((record,),) = database.execute("SELECT job FROM jobs")
    return json.loads(record).get("attempts", [])
