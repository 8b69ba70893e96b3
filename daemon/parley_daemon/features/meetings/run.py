"""Rounds of opinions and votes on one proposal."""

import random

from parley_daemon.features.meetings.votes import Ballot, passes, read_ballot, tally
from parley_daemon.steps.asking import as_markdown
from parley_daemon.steps.steps import Steps
from parley_daemon.steps.workflow import Workflow, WorkflowRequest
from parley_daemon.system.clock import now
from parley_daemon.system.tasks import together
from parley_protocol.errors import Code, ParleyError
from parley_protocol.panels import Contribution, Meeting, Round, Statement

_SHOWN_CHARACTERS = 8000
_STORED_CHARACTERS = 20_000

_OPENING = "You are one of {count} participants in a meeting, which votes on this proposal:\n\n{topic}"
_CLOSING = """\
Give your own judgement and your reasons, briefly. Do not agree for the sake of agreeing.
End with one line of the form "VOTE: x", where x is agree, disagree or abstain.
Put nothing else on that line: a qualified vote, such as "agree, if ...", is counted as an abstention."""


class MeetingRequest(WorkflowRequest, frozen=True, kw_only=True):
    """A meeting's request. The proposal is the question's prompt."""

    max_rounds: int


class MeetingRun(Workflow[MeetingRequest, Meeting]):
    """Holds rounds until the proposal has passed, is rejected by all, can no longer pass, or has had all its rounds."""

    kind = "meeting"
    request_type = MeetingRequest
    result_type = Meeting

    def __init__(self, request: MeetingRequest, result: Meeting) -> None:
        super().__init__(request, result)
        self._absent: set[str] = set()
        """The agents that are not installed."""

    async def run(self, steps: Steps) -> None:
        meeting = self.result
        meeting.rounds = []  # a resumed meeting builds them again from its steps
        meeting.total_rounds = 0
        for number in range(1, self.request.max_rounds + 1):
            steps.set_stage(f"round {number} of {self.request.max_rounds}")
            steps.say(f"## Round {number}\n\n")
            await self._hold_round(steps, number)
            statements = meeting.rounds[-1].responses
            if steps.job.budget.stopped_by:
                break
            if all(statement.error for statement in statements):
                message = f"No agent answered in round {number}. {statements[0].error}"
                raise ParleyError.failure(Code.EXECUTION, message, "See each agent's own error.")
            if self._has_passed() or self._is_rejected() or not self._can_pass():
                break
            if number < self.request.max_rounds and not steps.job.budget.allows_another_turn():
                break
        steps.report_budget(meeting)
        self._conclude(steps)

    async def _hold_round(self, steps: Steps, number: int) -> None:
        """Hear every agent once. A round that is cut short is kept too, with those who had spoken."""
        meeting = self.result
        heard: dict[str, Statement] = {}

        async def hear(agent: str) -> None:
            heard[agent] = await self._ask(steps, f"round {number} {agent}", agent)

        try:
            await together(*map(hear, meeting.agents))
        finally:
            if statements := [heard[agent] for agent in meeting.agents if agent in heard]:
                votes = tally(heard[agent].vote if agent in heard else "abstain" for agent in meeting.agents)
                meeting.total_rounds = number
                meeting.rounds.append(Round(number, statements, passes(votes, "unanimous"), votes))
                meeting.dissent = [each for each in statements if each.vote != "agree"]
                steps.save()

    async def _ask(self, steps: Steps, name: str, agent: str) -> Statement:
        answer = await steps.ask(name, agent, _prompt(self.result, self.request.question.params.prompt, agent))
        text = answer.response or ""
        vote, reason = _ballot_in(answer)
        steps.say(f"### {agent}: {vote}{f', because {reason}' if reason else ''}\n\n{as_markdown(answer)}\n\n")
        if answer.error_type == "cli_not_found":
            self._absent.add(agent)
        time = steps.journal.once(f"time of {name}", str, now)
        stored_text = _shortened(text, _STORED_CHARACTERS)
        return Statement(agent, stored_text, vote, time, answer.job_id, answer.error, answer.warnings, reason)

    def _has_passed(self) -> bool:
        return passes(self.result.rounds[-1].vote_summary, self.result.consensus_type)

    def _is_rejected(self) -> bool:
        votes = self.result.rounds[-1].vote_summary
        return votes.disagree == len(self.result.agents) - len(self._absent)

    def _can_pass(self) -> bool:
        at_best = tally("abstain" if agent in self._absent else "agree" for agent in self.result.agents)
        return passes(at_best, self.result.consensus_type)

    def _conclude(self, steps: Steps) -> None:
        meeting = self.result
        has_passed = self._has_passed()
        meeting.status = "consensus" if has_passed else "no_consensus"
        meeting.final_consensus = meeting.topic if has_passed else None
        meeting.rejected = self._is_rejected()
        votes = meeting.rounds[-1].vote_summary
        dissent = ", ".join(f"{each.agent_name} ({each.vote})" for each in meeting.dissent) or "none"
        count = f"{votes.agree} agree, {votes.disagree} disagree, {votes.abstain} abstain ({meeting.consensus_type})"
        heading = "Consensus" if has_passed else "Rejected" if meeting.rejected else "No consensus"
        steps.say(f"## {heading}\n\n{count}. Dissent: {dissent}.\n")


def _ballot_in(answer: Contribution) -> Ballot:
    if answer.response is None:
        return Ballot("abstain", "it gave no answer")
    if answer.next_offset:  # a vote that is found in it may not be the last
        return Ballot("abstain", "its reply is too long to read to the end")
    return read_ballot(answer.response)


def _shortened(text: str, most: int) -> str:
    """Return the text cut to about `most` characters. The middle goes, since the vote is at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}\n[...]\n{text[-most // 2 :]}"


def _prompt(meeting: Meeting, topic: str, agent: str) -> str:
    """Return an agent's prompt for the next round.

    The first round is blind. Later ones show the others without names, and in an order that gives none away.
    """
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
    reason = f", because {statement.abstained_because}" if statement.abstained_because else ""
    return f"{who}, in the last round (counted as {statement.vote}{reason}):\n" + "\n".join(
        f"> {line}" for line in lines
    )
