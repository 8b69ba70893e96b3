"""Rounds of opinions and votes on one proposal."""

import asyncio
import random

from parley_daemon.features.panels.run import PanelRun, said
from parley_daemon.features.panels.votes import passes, read_vote, tally
from parley_daemon.system.clock import now
from parley_protocol.errors import Code, ParleyError
from parley_protocol.panels import Meeting, Round, Statement

_SHOWN_CHARACTERS = 8000
_STORED_CHARACTERS = 20_000

_OPENING = "You are one of {count} participants in a meeting, which votes on this proposal:\n\n{topic}"
_CLOSING = """\
Give your own judgement and your reasons, briefly. Do not agree for the sake of agreeing.
End with one line of the form "VOTE: x", where x is agree, disagree or abstain."""


async def hold(panel: PanelRun, meeting: Meeting, topic: str, max_rounds: int) -> None:
    absent: set[str] = set()
    for number in range(1, max_rounds + 1):
        panel.set_stage(f"round {number} of {max_rounds}")
        panel.say(f"## Round {number}\n\n")
        await _hold_round(panel, meeting, topic, absent)
        statements = meeting.rounds[-1].responses
        votes = meeting.rounds[-1].vote_summary
        if all(statement.error for statement in statements):
            message = f"No agent answered in round {number}. {statements[0].error}"
            raise ParleyError.failure(Code.EXECUTION, message, "See each agent's own error.")
        at_best = tally("abstain" if agent in absent else "agree" for agent in meeting.agents)
        if passes(votes, meeting.consensus_type) or not passes(at_best, meeting.consensus_type):
            break
    passed = passes(votes, meeting.consensus_type)
    meeting.status, meeting.final_consensus = ("consensus", meeting.topic) if passed else ("no_consensus", None)
    dissent = ", ".join(f"{each.agent_name} ({each.vote})" for each in meeting.dissent) or "none"
    count = f"{votes.agree} agree, {votes.disagree} disagree, {votes.abstain} abstain ({meeting.consensus_type})"
    panel.say(f"## {'Consensus' if passed else 'No consensus'}\n\n{count}. Dissent: {dissent}.\n")


async def _hold_round(panel: PanelRun, meeting: Meeting, topic: str, absent: set[str]) -> None:
    """A round that is cut short is kept too, with those who had spoken. An agent that is not there joins `absent`."""
    heard: dict[str, Statement] = {}

    async def ask_one(agent: str) -> None:
        answer = await panel.ask(agent, _prompt(meeting, topic, agent))
        text = answer.response or ""
        # With the end of a reply missing, a vote found in it may not be the last.
        vote = "abstain" if answer.next_offset else read_vote(text)
        heard[agent] = Statement(
            agent, _shortened(text, _STORED_CHARACTERS), vote, now(), answer.job_id, answer.error, answer.warnings
        )
        panel.say(f"### {agent}: {vote}\n\n{said(answer)}\n\n")
        if answer.error_type == "cli_not_found":
            absent.add(agent)

    try:
        await asyncio.gather(*map(ask_one, meeting.agents))
    finally:
        if statements := [heard[agent] for agent in meeting.agents if agent in heard]:
            votes = tally(heard[agent].vote if agent in heard else "abstain" for agent in meeting.agents)
            meeting.total_rounds += 1
            meeting.rounds.append(Round(meeting.total_rounds, statements, passes(votes, "unanimous"), votes))
            meeting.dissent = [each for each in statements if each.vote != "agree"]
            panel.save()


def _shortened(text: str, most: int) -> str:
    """From the middle, since the conclusion and the vote are at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}\n[...]\n{text[-most // 2 :]}"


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
    lines = _shortened(statement.response, _SHOWN_CHARACTERS).splitlines()
    return f"{who}, in the last round (counted as {statement.vote}):\n" + "\n".join(f"> {line}" for line in lines)
