"""Conversations, retries and cancellation with the real CLIs."""

import json
import shutil
import signal
import socket

import psutil
import pytest

from support import real_clis
from support.real_clis import AGENTS, read_file, shell
from support.waiting import until
from support.world import write

pytestmark = pytest.mark.real_cli


def others(world):
    """Every process but the daemon and its reaper."""
    found = []
    for process in world.processes():
        try:
            if not any("parley_daemon" in word or word.endswith("parleyd") for word in process.cmdline()):
                found.append(process)
        except psutil.Error:
            continue
    return found


def test_a_conversation_resumes_by_its_own_id_across_a_restart(world, stub, agent):
    first = world.ask("alpha-question [[say alpha-answer]]", agent, conversation="talk")
    world.ask("a-later-session", agent)
    world.signal()
    stub.requests.clear()
    second = world.ask("beta [[say beta-answer]]", agent, conversation="talk")
    assert second.text == "beta-answer"
    assert stub.heard("alpha-question")
    assert not stub.heard("a-later-session")
    assert not stub.heard("[User, now]"), "this was a replay"
    assert second.usage.input_tokens == 12
    assert second.usage.output_tokens == 3
    assert second.usage.cost_usd == pytest.approx(first.usage.cost_usd)


def test_a_session_that_the_cli_has_lost_is_replayed(world, stub, agent):
    world.ask("alpha-question", agent, conversation="talk")
    world.signal()
    shutil.rmtree(world.user_home / f".{agent}")
    real_clis.connect(world, stub.url)
    stub.requests.clear()
    assert world.ask("beta", agent, conversation="talk").text == "pong"
    assert stub.heard("[User]\nalpha-question")


def test_a_conversation_moves_between_agents(world, stub):
    world.ask("to-claude", "claude", conversation="talk")
    world.ask("to-codex", "codex", conversation="talk")
    stub.requests.clear()
    world.ask("to-gemini", "gemini", conversation="talk")
    assert stub.heard("[User]\nto-claude\n\n[Assistant]\npong\n\n[User]\nto-codex")


def test_a_resumed_turn_does_not_inherit_write_access(world, stub):
    for agent in ("claude", "codex"):
        world.ask("hi", agent, conversation=agent, access="write")
        world.ask(real_clis.write_file(agent, world.project / "out"), agent, conversation=agent)
    assert list(world.project.iterdir()) == []


@pytest.mark.parametrize(("fault", "error_type"), [(429, "rate_limit"), (500, "unavailable"), (None, "unavailable")])
@pytest.mark.usefixtures("driver")
def test_a_lasting_fault_is_reported_long_before_the_clis_give_up(world, stub, fault, error_type):
    write(world.home.config, "retry_patience = 10\n" + world.home.config.read_text())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if fault is None:
            real_clis.connect(world, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        # Left to themselves all but codex retry for 90 s or more, so they would end in a time-out.
        ids = {agent: world.begin(f"[[status {fault}]]", agent, timeout=55) for agent in AGENTS}
        assert {agent: world.outcome(ids[agent]).error_type for agent in AGENTS} == dict.fromkeys(AGENTS, error_type)


@pytest.mark.usefixtures("driver")
def test_a_passing_fault_still_succeeds_even_when_the_answer_is_slow(world, stub):
    ids = [world.begin(f"for {agent} [[flaky 500 2]] [[delay 21]]", agent) for agent in AGENTS]
    assert [world.outcome(job_id).text for job_id in ids] == ["pong"] * 4


def test_progress_names_the_tool_and_the_answer_is_the_last_message(world, stub, agent):
    seen = []
    prompt = read_file(agent, write(world.project / "a.txt", "text")) + "[[delay 0.5]]"
    if agent == "codex":
        prompt = shell(agent, "sleep 1; cat a.txt")
    assert world.ask(prompt, agent, on_progress=seen.append).text.startswith("tool said")
    assert any(progress.activity.startswith(("reading ", "running ")) for progress in seen), seen


@pytest.mark.parametrize("way", ["cancel", "kill -9"])
def test_nothing_is_left_of_the_real_clis(world, stub, driver, way):
    prompts = {agent: f"{agent}-is-here [[delay 90]]" for agent in AGENTS} | {"codex": shell("codex", "sleep 91")}
    ids = [world.begin(prompt, agent) for agent, prompt in prompts.items()]
    until(lambda: all(stub.heard(f"{agent}-is-here") for agent in ("claude", "gemini", "qwen")), timeout=90)
    until(lambda: "running " in json.dumps([job.activity for job in world.client().jobs().jobs]))
    if way == "cancel":
        assert [world.client().cancel(job_id).status for job_id in ids] == ["cancelled"] * 4
        if driver == "acp":  # what stays is the two warm processes, idle, until the daemon goes
            assert [each["jobs"] for each in world.raw().result("daemon.status")["warm"]["processes"]] == [0, 0]
            assert world.files_with("-is-here") == []
            world.signal()
        assert others(world) == []
    else:
        world.signal(signal.SIGKILL)
        until(lambda: not world.processes())
        assert [world.outcome(job_id).status for job_id in ids] == ["interrupted"] * 4
    assert world.job_files() == []


def test_a_cancelled_turn_never_reaches_the_model_again(world, stub):
    world.ask("first-turn", "claude", conversation="talk")
    job_id = world.begin("withdrawn-order [[delay 90]]", "claude", conversation="talk")
    until(lambda: stub.heard("withdrawn-order"))
    world.client().cancel(job_id)
    stub.requests.clear()
    world.ask("third", "claude", conversation="talk")
    assert stub.heard("first-turn")
    assert not (stub.heard("withdrawn-order"))


def test_two_jobs_on_one_warm_qwen_both_fail_fast(world, stub):
    world.configure("retry_patience = 4")
    ids = [world.begin("[[status 429]]", "qwen", timeout=55) for _ in range(2)]
    assert [world.outcome(job_id).error_type for job_id in ids] == ["rate_limit"] * 2
