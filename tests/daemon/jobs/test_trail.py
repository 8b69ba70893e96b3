"""A job's trail: the events that say what its agent did."""

import json

import pytest

from support.gemini_events import SUCCESS, calls, ends, lines, says, tools
from support.waiting import until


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
    job_id = world.begin(lines(calls("1", "grep_search", pattern="the-secret")) + "!sleep 600", "gemini")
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
