"""What a job did: its attempts, its events, and the files that it changed."""

import json
import signal
import subprocess

import pytest

from support.waiting import pid_from, until
from support.world import write

SUCCESS = {"type": "result", "status": "success"}


def lines(*events):
    return "".join(f"!line {json.dumps(event)}\n" for event in events)


def says(text):
    return {"type": "message", "role": "assistant", "content": text}


def calls(call_id, name, **parameters):
    return {"type": "tool_use", "tool_id": call_id, "tool_name": name, "parameters": parameters}


def ends(call_id, status="success"):
    return {"type": "tool_result", "tool_id": call_id, "status": status}


def tools(world, job_id):
    return [
        (event.action, event.target, event.status) for event in world.client().events(job_id).events if event.action
    ]


@pytest.fixture
def gemini(world):
    """A child that bears gemini's name, and prints the events that its prompt gives."""
    world.install_fake("gemini")
    world.configure("[agents.gemini]\nwarm = false")


@pytest.fixture
def busy_turn(world, gemini):
    return lines(
        says("I will look."),
        *(calls("1", "read_file", file_path=f"{world.project}/src/a.py"), ends("1")),
        *(calls("2", "run_shell_command", command="make \x1b[2Jtest"), ends("2", "error")),
        *(says("It is fine."), SUCCESS),
    )


def test_the_trail_has_each_step_in_order_and_comes_in_pages(world, busy_turn):
    job_id = world.ask(busy_turn, "gemini").job_id
    world.signal()
    client = world.client()
    events = client.events(job_id).events
    assert [event.kind for event in events] == ["start", "text", "tool", "tool", "text", "usage", "end"]
    assert [(event.seq, event.attempt) for event in events] == [(number, 1) for number in range(1, 8)]
    assert tools(world, job_id) == [("read", "src/a.py", "completed"), ("command", "make \x1b[2Jtest", "failed")]
    first = client.events(job_id, limit=4)
    rest = client.events(job_id, after=first.next, limit=3)
    assert first.events + rest.events == events
    assert rest.next is None
    job = client.job(job_id)
    assert job.access == "read"
    assert [(attempt.agent, attempt.status) for attempt in job.attempts] == [("gemini", "completed")]


def test_the_command_prints_a_timeline_and_the_bridge_a_summary(world, busy_turn):
    result = world.bridge().tool("use_agent", cli_name="gemini", message=busy_turn)
    assert result["trail"] == {"read": ["src/a.py"], "ran": ["make \x1b[2Jtest (failed)"]}
    assert world.bridge().tool("get_task_status", task_id=result["task_id"])["trail"] == result["trail"]
    timeline = world.parley("jobs", "show", result["task_id"], "--trail").stdout
    steps = [" ".join(line.split()[2:]) for line in timeline.splitlines()]
    assert steps[:5] == [
        "start gemini",
        "text I will look.",
        "read src/a.py",
        "command make \ufffd[2Jtest (failed)",
        "text It is fine.",
    ]
    as_json = json.loads(world.parley("jobs", "show", result["task_id"], "--trail", "--json").stdout)
    assert as_json == world.client().call("jobs.events", {"job_id": result["task_id"]})


def test_with_store_prompts_off_the_live_line_has_the_target_and_the_disk_does_not(world, gemini):
    world.configure("store_prompts = false\n[agents.gemini]\nwarm = false")
    job_id = world.begin(lines(calls("1", "grep_search", pattern="the-secret")) + "!sleep 50", "gemini")
    client = world.client()
    until(lambda: client.job(job_id).activity == "searching the-secret")
    client.cancel(job_id)
    assert tools(world, job_id) == [("search", None, "interrupted")]
    assert [path for path in world.home.path.rglob("*") if path.is_file() and b"the-secret" in path.read_bytes()] == []


def test_a_trail_is_cut_at_its_limit_with_a_warning(world, gemini):
    many = lines(*(calls(str(number), "glob", pattern="*") for number in range(10_050)))
    answer = world.ask(many + lines(says("ok"), SUCCESS), "gemini")
    page = world.client().events(answer.job_id, limit=10_000)
    assert len(page.events) == 10_000
    assert page.next is None
    assert answer.warnings == ["The trail has only the first 10,000 events."]


def test_a_long_remark_is_no_part_of_the_answer(world, gemini):
    prompt = lines(says("thinking aloud " * 80), calls("1", "glob"), says('{"findings": []}'), SUCCESS)
    assert world.ask(prompt, "gemini").text == '{"findings": []}'


def test_an_attempt_resolves_its_agent_when_it_starts(world):
    world.configure('max_jobs = 1\n[agents.late]\ncommand = "cat"')
    world.begin(f"!wait {world.root}/go\n!say done")
    queued = world.begin("!say from the new command", "late")
    world.configure('max_jobs = 1\n[agents.late]\ncommand = "fake"')
    (world.root / "go").touch()
    assert world.outcome(queued).text == "from the new command"


@pytest.mark.parametrize("ending", ["completed", "failed", "cancelled"])
def test_a_job_with_write_access_reports_what_its_commands_changed(world, ending):
    world.env["PATH"] += ":/usr/bin:/bin"
    subprocess.run(["git", "init", "-q", world.project], check=True)
    for name in ("edited", "removed", "untouched", "build/old"):
        write(world.project / name, "before")
    write(world.project / ".gitignore", "build/\ncache/\n")
    edits = "echo after > edited; rm removed; mkdir sub cache; touch sub/new build/new cache/new"
    last = {"completed": "!say ok", "failed": "!exit 1", "cancelled": "!sleep 50"}[ending]
    job_id = world.begin(f"!shell {edits}\n!pid {world.root}/pid\n{last}", access="write")
    pid_from(world.root / "pid")
    if ending == "cancelled":
        world.client().cancel(job_id)
    job = world.outcome(job_id)
    assert job.status == ending
    assert job.changed_files == ["edited", "removed", "sub/new"]


def test_the_command_names_the_changed_files_also_after_a_failure(world):
    assert "Changed: a" in world.parley("ask", "-a", "fake", "--write", "!shell : > a\n!say ok").stderr
    assert "Changed: b" in world.parley("ask", "-a", "fake", "--write", "!shell : > b\n!exit 1", code=1).stderr


def test_two_writers_in_one_checkout_are_both_warned(world):
    write(world.project / ".git/HEAD", "")
    (world.project / "sub").mkdir()
    first = world.begin(f"!wait {world.root}/go\n!say ok", access="write")
    assert world.ask("!say ok").warnings == []
    assert world.ask("!say ok", access="write", cwd=world.bin).warnings == []
    second = world.ask("!say ok", access="write", cwd=world.project / "sub")
    (world.root / "go").touch()
    assert [first in warning for warning in second.warnings] == [True]
    assert [second.job_id in warning for warning in world.outcome(first).warnings] == [True]


def test_after_kill_9_a_job_keeps_its_duration_its_trail_and_its_edits(world, gemini):
    write(world.project / "older", "")
    prompt = lines(calls("1", "run_shell_command", command="make")) + "!shell : > made\n!sleep 50"
    job_id = world.begin(prompt, "gemini", access="write")
    client = world.client()
    until(lambda: client.job(job_id).duration > 2.5)
    world.signal(signal.SIGKILL)
    job = world.outcome(job_id)
    assert job.duration > 1
    assert [attempt.status for attempt in job.attempts] == ["interrupted"]
    assert job.changed_files == ["made"]
    assert tools(world, job_id) == [("command", "make", "interrupted")]


def test_after_kill_9_a_consultation_is_in_the_log(world):
    world.configure('[gemini]\ncli_command = "fake"')
    query = f"why?\n!pid {world.root}/pid\n!sleep 50"
    world.raw().shake_hands().start("gemini.consult", {"query": query, "comparison_mode": False})
    pid_from(world.root / "pid")
    world.signal(signal.SIGKILL)
    status = world.client().gemini_status()
    assert [(entry.query, entry.status) for entry in status.consultations] == [(query, "error")]
    assert status.failed_consultations == 1


def test_after_kill_9_a_review_shows_its_findings_so_far(world):
    world.env["PATH"] += ":/usr/bin:/bin"
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", world.project]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    write(world.project / "a.py", "x = 1 / 0\n")
    finding = {"file": "a.py", "severity": "high", "title": "Division by zero", "quote": "1 / 0"}
    write(world.bin / "quick", f"#!/bin/sh\necho '{json.dumps({'findings': [finding]})}'").chmod(0o755)
    world.configure('[agents.quick]\n[agents.slow]\ncommand = "sleep"\nextra_args = ["50"]')
    client = world.client()
    job_id = client.review(agents=["quick", "slow"], cwd=world.project, detach=True).job_id
    until(lambda: client.panel(job_id).review.findings)
    client.gemini_status()  # it waits for the writes so far
    world.signal(signal.SIGKILL)
    assert "[high] Division by zero" in world.parley("jobs", "show", job_id, code=1).stdout


def test_the_log_says_how_a_job_ended(world):
    job_id = world.ask("hi", "echo").job_id
    assert f"{job_id} completed" in world.home.log.read_text()


def test_a_panels_progress_has_a_line_for_each_agent(world):
    seen = []
    world.client().ask_panel("!say a | b", agents=["echo", "fake"], cwd=None, on_progress=seen.append)
    assert any([line.partition(":")[0] for line in sorted(progress.lines)] == ["echo", "fake"] for progress in seen)
