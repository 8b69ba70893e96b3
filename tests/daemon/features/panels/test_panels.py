"""Asking several agents the same question."""

import signal

import pytest

from support.members import members
from support.waiting import alive, pid_from, until


def test_agents_are_asked_side_by_side_and_one_failure_sinks_nothing(world):
    meet_up = "until [ -e ~/{} ]; do :; done; echo {}"  # neither can finish before the other starts
    agents = members(world, ann=meet_up.format("bob", "A"), bob=meet_up.format("ann", "B"), cal="exit 1")
    result = world.bridge().tool("use_agents", message="why?", cli_names=[*agents, "codex", "ANN"])
    responses = result["responses"]
    assert result["prompt"] == "why?"
    assert [(r["success"], r.get("response") or r["type"]) for r in responses.values()] == [
        (True, "A\n"),
        (True, "B\n"),
        (False, "CLIExecutionError"),
        (False, "CLINotFoundError"),
    ]
    assert {job.parent for job in world.client().jobs().jobs} == {result["task_id"], None}


def test_the_default_panel_is_the_installed_agents_less_those_that_must_be_named(world):
    world.install_fake("agy", "fake_acp.py")
    done = world.parley("ask", "--all", "!say hi")
    assert [line.split()[1] for line in done.stdout.splitlines() if line.startswith("## ")] == ["fake", "echo"]


def test_a_panel_where_nobody_answers_is_a_failure(world):
    agents = members(world, ann="exit 1", bob="exit 1")
    assert (
        world.bridge().tool("use_agents", fails=True, message="why?", cli_names=agents)["error"] == "No agent answered."
    )
    assert "Failed: ann" in world.parley("ask", "-a", "ann", "-a", "bob", "why?", code=1).stdout


def test_a_panel_needs_no_slot_shows_each_agent_and_is_collected_later(world):
    world.configure("max_jobs = 1")
    host = world.bridge()
    client = world.client()
    message = f"!wait {world.root}/go\n!repeat 20000 x"
    task_id = host.tool("use_agents", message=message, cli_names=["echo", "fake"], wait=0)["task_id"]
    until(lambda: client.job(task_id).activity == "echo: done | fake: starting")
    (world.root / "go").touch()
    long = host.tool("get_task_status", task_id=task_id, timeout=30)["result"]["responses"]["fake"]
    rest = host.tool("get_task_status", task_id=long["task_id"], offset=long["next_offset"])
    assert long["response"] + rest["result"] == "x" * 20_000


@pytest.mark.parametrize("status", ["cancelled", "interrupted"])
def test_a_panel_that_is_stopped_takes_its_members_along_and_keeps_what_it_has(world, status):
    client = world.client()
    prompt = f"!pid {world.root}/pid\n!sleep 600"
    job_id = client.ask_panel(prompt, agents=["echo", "fake"], cwd=None, detach=True).job_id
    member = pid_from(world.root / "pid")
    until(lambda: client.job(job_id).text)
    client.cancel(job_id) if status == "cancelled" else world.signal(signal.SIGKILL)
    panel = world.client().panel(job_id)
    assert panel.job.status == status
    assert panel.answers.responses["echo"].response == prompt
    assert not alive(member)


def test_a_panels_progress_has_a_line_for_each_agent(world):
    seen = []
    world.client().ask_panel("!say a | b", agents=["echo", "fake"], cwd=None, on_progress=seen.append)
    assert any([line.partition(":")[0] for line in sorted(progress.lines)] == ["echo", "fake"] for progress in seen)
