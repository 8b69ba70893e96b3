import json
import signal

import pytest

from parley_daemon.features.panels.votes import passes, read_vote
from parley_protocol.panels import VoteSummary
from support.waiting import alive, pid_from, until
from support.world import write


def members(world, **scripts):
    """Shell scripts as agents. Each finds its prompts so far in ~/NAME."""
    for name, script in scripts.items():
        write(world.bin / name, f"#!/bin/sh\ncat >> ~/{name}\n{script}\n").chmod(0o755)
    world.configure("".join(f"[agents.{name}]\n" for name in scripts))
    return list(scripts)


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
    prompt = f"!pid {world.root}/pid\n!sleep 50"
    job_id = client.ask_panel(prompt, agents=["echo", "fake"], cwd=None, detach=True).job_id
    member = pid_from(world.root / "pid")
    until(lambda: client.job(job_id).text)
    client.cancel(job_id) if status == "cancelled" else world.signal(signal.SIGKILL)
    panel = world.client().panel(job_id)
    assert panel.job.status == status
    assert panel.answers.responses["echo"].response == prompt
    assert not alive(member)


@pytest.mark.parametrize(
    ("reply", "vote"),
    [
        ("Fine.\nVOTE: agree", "agree"),
        ("**VOTE:** _Disagree_.\n\nThanks", "disagree"),
        ("VOTE: agree\nOn second thoughts:\r\n`VOTE: disagree`\r\n", "disagree"),
        ("We have not agreed on anything", "abstain"),
        ("VOTE: agree|disagree|abstain", "abstain"),
        ("> VOTE: agree", "abstain"),
        ("I will not write VOTE: agree", "abstain"),
        ("VOTE: d\u0131sagree", "abstain"),
        ("- Final vote: agree ✅", "agree"),
        ("VOTE: agree\nWait.\nVOTE: disagree (data loss)", "disagree"),
        ("VOTE: agree\nWait.\nVOTE: hard to say", "abstain"),
        ("VOTE: agree, if the data is safe", "abstain"),
        ("VOTE: disagree\n```\nVOTE: agree\n```", "disagree"),
        ("```\nVOTE: agree\n```", "agree"),
        ("VOTE: disagree\n- Vote: agree", "disagree"),
        ("VOTE: agree\n```\nVOTE: disagree\n```", "disagree"),
    ],
)
def test_a_vote_is_the_last_line_that_is_one(reply, vote):
    assert read_vote(reply) == vote


@pytest.mark.parametrize(
    ("votes", "passed"),
    [((2, 0, 0), 3), ((2, 0, 1), 2), ((4, 2, 0), 2), ((3, 2, 0), 1), ((1, 0, 1), 0), ((0, 0, 2), 0), ((0, 3, 0), 0)],
)
def test_abstainers_stay_in_the_count(votes, passed):
    rules = ("majority", "supermajority", "unanimous")
    assert [passes(VoteSummary(*votes), rule) for rule in rules] == [n < passed for n in range(3)]


def test_a_meeting_starts_blind_then_shows_the_others_unnamed_and_keeps_the_dissent(world):
    convinced = "if [ -e ~/seen ]; then echo 'VOTE: agree'; else : > ~/seen; echo 'VOTE: disagree'; fi"
    agents = members(world, ann="echo 'Tabs align.\nVOTE: agree'", bob=convinced, cal="echo 'Never.\nVOTE: disagree'")
    host = world.bridge()
    started = host.tool("start_meeting", topic="Use tabs", agents=agents, consensus_type="supermajority")
    assert started["status"] == "running"
    assert started["topic"] == "Use tabs"
    assert started["agents"] == agents
    meeting = host.tool("get_meeting_status", meeting_id=started["meeting_id"], timeout=30)
    assert meeting["status"] == "consensus"
    assert meeting["total_rounds"] == 2
    assert meeting["final_consensus"] == "Use tabs"
    assert meeting["started_at"] <= meeting["ended_at"]
    assert [(each["vote_summary"]["agree"], each["is_unanimous"]) for each in meeting["rounds"]] == [
        (1, False),
        (2, False),
    ]
    assert [(each["agent_name"], each["response"]) for each in meeting["dissent"]] == [
        ("cal", "Never.\nVOTE: disagree\n")
    ]
    _, first, second = (world.user_home / "bob").read_text().split("You are one of")
    assert "Tabs align" not in first
    assert "> Tabs align" in second
    assert " ann" not in second


def test_a_failure_or_an_echo_abstains_and_a_meeting_of_failures_is_an_error(world):
    members(world, ann="echo 'VOTE: agree'", bob="echo 'VOTE: agree'; exit 1", cal="exit 1")
    done = world.parley("meet", "--agents", "ann,bob,echo", "--rounds", "2", "--consensus", "majority", "Use tabs")
    assert done.stdout.endswith("1 agree, 0 disagree, 2 abstain (majority). Dissent: bob (abstain), echo (abstain).\n")
    failed = json.loads(world.parley("meet", "--agents", "bob,cal", "--json", "Use tabs", code=1).stdout)
    assert failed["status"] == "error"
    assert failed["total_rounds"] == 1
    assert "two different agents" in world.parley("meet", "-a", "ann,Ann", "Use tabs", code=1).stderr


def test_a_meeting_that_cannot_pass_spends_no_more_rounds_and_an_open_fence_hides_no_verdict(world):
    members(world, ann="echo 'VOTE: agree\n```'")
    report = world.parley("meet", "--agents", "ann,bbo", "Use tabs").stdout
    assert "## Round 2" not in report
    assert "```\n```\n\n" in report
    assert "## No consensus" in report


def test_a_cancelled_meeting_keeps_the_round_that_it_was_in(world):
    client = world.client()
    agents = members(world, ann="echo 'VOTE: agree'", bob="exec /bin/sleep 50")
    job_id = client.meet("Use tabs", agents=agents, cwd=None, detach=True).meeting_id
    until(lambda: "ann: agree" in client.job(job_id).text)
    client.cancel(job_id)
    meeting = json.loads(world.parley("jobs", "show", job_id, "--json", code=1).stdout)["meeting"]
    (last,) = meeting["rounds"]
    assert meeting["status"] == "error"
    assert last["is_unanimous"] is False
    assert last["responses"][0]["vote"] == "agree"


def test_the_default_tools_fit_in_ten_kilobytes(world):
    host = world.bridge()
    assert len(json.dumps(host.result("tools/list", {"_meta": host.meta}))) < 10_000
