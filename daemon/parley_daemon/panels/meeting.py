"""Rounds of opinions and votes on one proposal."""

import asyncio
import random
import re
from collections import Counter
from typing import cast

from parley_daemon.jobs.live import now
from parley_daemon.panels.sitting import Sitting
from parley_protocol.errors import Code, ParleyError
from parley_protocol.panels import ConsensusType, Meeting, Round, Statement, Vote, VoteSummary

_VOTE = re.compile(r"vote ?: ?(agree|disagree|abstain)[.!]?", re.I | re.A)
_EMPHASIS = dict.fromkeys(map(ord, "*_`"))
_SHOWN_CHARACTERS = 8000
_STORED_CHARACTERS = 20_000

_OPENING = "You are one of {count} participants in a meeting, which votes on this proposal:\n\n{topic}"
_CLOSING = """\
Give your own judgement and your reasons, briefly. Do not agree for the sake of agreeing.
End with one line of the form "VOTE: x", where x is agree, disagree or abstain."""


def read_vote(reply: str) -> Vote:
    """The last line that is a vote and nothing else. The word "agree" in a sentence is none."""
    for line in reversed(reply.splitlines()):
        if vote := _VOTE.fullmatch(" ".join(line.translate(_EMPHASIS).lstrip("# ").split())):
            return cast(Vote, vote[1].lower())
    return "abstain"


def passes(votes: VoteSummary, rule: ConsensusType) -> bool:
    """Abstainers stay in the count, so they never help."""
    total = votes.agree + votes.disagree + votes.abstain
    needed = {"unanimous": total, "supermajority": total * 2 / 3, "majority": total // 2 + 1}
    return votes.agree >= needed[rule]


async def hold(sitting: Sitting, meeting: Meeting, topic: str, max_rounds: int) -> None:
    async def hear(agent: str) -> Statement:
        answer = await sitting.ask(agent, _prompt(meeting, topic, agent))
        text = answer.response or ""
        # With the end of a reply missing, a vote found in it may not be the last.
        vote = "abstain" if answer.next_offset else read_vote(text)
        sitting.say(f"### {agent}: {vote}\n\n{text or f'Failed: {answer.error}'}\n\n")
        return Statement(agent, text[:_STORED_CHARACTERS], vote, now(), answer.job_id, answer.error)

    for number in range(1, max_rounds + 1):
        sitting.stage = f"round {number} of {max_rounds}"
        sitting.say(f"## Round {number}\n\n")
        statements = await asyncio.gather(*map(hear, meeting.agents))
        count = Counter(statement.vote for statement in statements)
        votes = VoteSummary(count["agree"], count["disagree"], count["abstain"])
        meeting.rounds.append(Round(number, statements, passes(votes, "unanimous"), votes))
        meeting.total_rounds, meeting.dissent = number, [each for each in statements if each.vote != "agree"]
        sitting.save()
        if all(statement.error for statement in statements):
            message = f"No agent answered in round {number}. {statements[0].error}"
            raise ParleyError.failure(Code.EXECUTION, message, "See each agent's own error.")
        if passes(votes, meeting.consensus_type):
            meeting.final_consensus = meeting.topic
            break
    passed = meeting.final_consensus is not None
    meeting.status = "consensus" if passed else "no_consensus"
    dissent = ", ".join(f"{each.agent_name} ({each.vote})" for each in meeting.dissent) or "none"
    tally = f"{votes.agree} agree, {votes.disagree} disagree, {votes.abstain} abstain"
    sitting.say(
        f"## {'Consensus' if passed else 'No consensus'}\n\n{tally} ({meeting.consensus_type}). Dissent: {dissent}.\n"
    )


def _prompt(meeting: Meeting, topic: str, agent: str) -> str:
    """The first round is blind. Later ones show the others without names, and in an order that gives none away."""
    parts = [_OPENING.format(count=len(meeting.agents), topic=topic)]
    if meeting.rounds:
        last = [statement for statement in meeting.rounds[-1].responses if statement.response]
        others = [statement for statement in last if statement.agent_name != agent]
        random.shuffle(others)
        parts += [_quote("You said", each) for each in last if each.agent_name == agent]
        parts += [_quote(f"Participant {number} said", each) for number, each in enumerate(others, 1)]
    return "\n\n".join((*parts, _CLOSING))


def _quote(who: str, statement: Statement) -> str:
    lines = statement.response[:_SHOWN_CHARACTERS].splitlines()
    return f"{who}, in the last round (counted as {statement.vote}):\n" + "\n".join(f"> {line}" for line in lines)
