"""What counts as a vote, and how many it takes."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, cast

from parley_common.markdown import fenced_lines
from parley_protocol.panels import ConsensusType, Vote, VoteSummary

_VOTE_LINE = re.compile(r"(?:(?:my|final|revised|updated) ){0,2}vote ?: ?(.*)", re.I | re.A)
_CHOICE = re.compile(r"(agree|disagree|abstain)\b(.*)", re.I | re.A)
_QUOTED_CHARACTERS = 100
_EMPHASIS = dict.fromkeys(map(ord, "*_`"))


class Ballot(NamedTuple):
    """A vote. If it is counted as an abstention though the reply does not say so, `reason` explains that."""

    vote: Vote
    reason: str | None = None


def read_ballot(reply: str) -> Ballot:
    """Return the vote on the reply's last line of the form "VOTE: x".

    The word "agree" in a sentence or a quotation is no vote. A vote in a code block or a list may be an example, so it
    never turns a plain vote into agreement.
    """
    last = Ballot("abstain", 'it has no line "VOTE: x"')
    last_plain: Ballot | None = None
    for line, fence in fenced_lines(reply):
        words = " ".join(line.translate(_EMPHASIS).split())
        if found := _VOTE_LINE.fullmatch(words.lstrip("#- ")):
            last = _choice(found[1])
            last_plain = last_plain if fence or line.lstrip().startswith(("- ", "* ")) else last
    return last_plain if last.vote == "agree" and last_plain else last


def _choice(words: str) -> Ballot:
    if (choice := _CHOICE.fullmatch(words)) is None:
        return Ballot("abstain", f'its vote, "{words[:_QUOTED_CHARACTERS]}", is none of the three')
    vote = cast(Vote, choice[1].lower())
    rest = choice[2]
    # "agree, if ..." is no agreement, and "disagree or agree" no choice.
    is_hedged = re.search(r"\w|\?", rest) if vote == "agree" else re.match(r" ?(\||/|or\b)", rest)
    return Ballot("abstain", f'its vote, "{words[:_QUOTED_CHARACTERS]}", is qualified') if is_hedged else Ballot(vote)


def tally(votes: Iterable[Vote]) -> VoteSummary:
    count = Counter(votes)
    return VoteSummary(count["agree"], count["disagree"], count["abstain"])


def passes(votes: VoteSummary, rule: ConsensusType) -> bool:
    """Return whether enough agree under the rule. Abstainers stay in the count, so they never help."""
    total = votes.agree + votes.disagree + votes.abstain
    needed = {"unanimous": total, "supermajority": total * 2 / 3, "majority": total // 2 + 1}
    return votes.agree >= needed[rule]
