"""What counts as a vote, and how many it takes."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import cast

from parley_common.markdown import fenced_lines
from parley_protocol.panels import ConsensusType, Vote, VoteSummary

_VOTE_LINE = re.compile(r"(?:(?:my|final|revised|updated) ){0,2}vote ?: ?(.*)", re.I | re.A)
_CHOICE = re.compile(r"(agree|disagree|abstain)\b(.*)", re.I | re.A)
_EMPHASIS = dict.fromkeys(map(ord, "*_`"))


def read_vote(reply: str) -> Vote:
    """Return the vote on the reply's last line of the form "VOTE: x".

    The word "agree" in a sentence or a quotation is no vote. A vote in a code block or a list may be an example, so it
    never turns a plain vote into agreement.
    """
    last: Vote = "abstain"
    last_plain: Vote | None = None
    for line, fence in fenced_lines(reply):
        words = " ".join(line.translate(_EMPHASIS).split())
        if ballot := _VOTE_LINE.fullmatch(words.lstrip("#- ")):
            last = _choice(ballot[1])
            last_plain = last_plain if fence or line.lstrip().startswith(("- ", "* ")) else last
    return last_plain if last == "agree" and last_plain else last


def _choice(words: str) -> Vote:
    if (choice := _CHOICE.fullmatch(words)) is None:
        return "abstain"
    vote = cast(Vote, choice[1].lower())
    rest = choice[2]
    # "agree, if ..." is no agreement, and "disagree or agree" no choice.
    is_hedged = re.search(r"\w|\?", rest) if vote == "agree" else re.match(r" ?(\||/|or\b)", rest)
    return "abstain" if is_hedged else vote


def tally(votes: Iterable[Vote]) -> VoteSummary:
    count = Counter(votes)
    return VoteSummary(count["agree"], count["disagree"], count["abstain"])


def passes(votes: VoteSummary, rule: ConsensusType) -> bool:
    """Return whether enough agree under the rule. Abstainers stay in the count, so they never help."""
    total = votes.agree + votes.disagree + votes.abstain
    needed = {"unanimous": total, "supermajority": total * 2 / 3, "majority": total // 2 + 1}
    return votes.agree >= needed[rule]
