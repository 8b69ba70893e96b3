"""Agents discuss a topic in rounds, until they agree or the rounds are spent."""

import json

from support.members import members
from support.waiting import until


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
    agents = members(world, ann="echo 'VOTE: agree'", bob="exec /bin/sleep 600")
    job_id = client.meet("Use tabs", agents=agents, cwd=None, detach=True).meeting_id
    until(lambda: "ann: agree" in client.job(job_id).text)
    client.cancel(job_id)
    meeting = json.loads(world.parley("jobs", "show", job_id, "--json", code=1).stdout)["meeting"]
    (last,) = meeting["rounds"]
    assert meeting["status"] == "error"
    assert last["is_unanimous"] is False
    assert last["responses"][0]["vote"] == "agree"


def test_a_proposal_that_all_disagree_with_is_rejected_at_once(world):
    members(world, ann="echo 'VOTE: disagree'", bob="echo 'VOTE: disagree'")
    report = world.parley("meet", "--agents", "ann,bob", "Use tabs").stdout
    assert "## Round 2" not in report
    assert "## Rejected\n\n0 agree, 2 disagree" in report
    meeting = world.client().panel("last").meeting
    assert (meeting.status, meeting.rejected) == ("no_consensus", True)


def test_agents_and_the_reader_are_told_that_a_qualified_vote_is_an_abstention(world):
    members(world, ann="echo 'VOTE: agree, if it is quick'", bob="echo 'VOTE: abstain'")
    report = world.parley("meet", "--agents", "ann,bob", "--rounds", "2", "Use tabs").stdout
    reason = 'because its vote, "agree, if it is quick", is qualified'
    assert f"### ann: abstain, {reason}\n" in report
    assert "### bob: abstain\n" in report
    _, first, second = (world.user_home / "ann").read_text().split("You are one of")
    assert 'a qualified vote, such as "agree, if ...", is counted as an abstention' in first
    assert f"You said, in the last round (counted as abstain, {reason})" in second
