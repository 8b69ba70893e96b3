"""Reading a vote from a reply, and counting the votes."""

import pytest

from parley_daemon.features.meetings.votes import passes, read_ballot
from parley_protocol.panels import VoteSummary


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
    assert read_ballot(reply).vote == vote


@pytest.mark.parametrize(
    ("votes", "passed"),
    [((2, 0, 0), 3), ((2, 0, 1), 2), ((4, 2, 0), 2), ((3, 2, 0), 1), ((1, 0, 1), 0), ((0, 0, 2), 0), ((0, 3, 0), 0)],
)
def test_abstainers_stay_in_the_count(votes, passed):
    rules = ("majority", "supermajority", "unanimous")
    assert [passes(VoteSummary(*votes), rule) for rule in rules] == [n < passed for n in range(3)]
