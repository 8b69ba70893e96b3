"""Who may take a job over when its agent cannot answer. It is only ever someone whom the user has listed."""

from collections.abc import Iterable, Sequence

from parley_protocol.errors import Code
from parley_protocol.jobs import JobAttempt

REASONS = (Code.RATE_LIMIT, Code.AUTHENTICATION, Code.UNAVAILABLE)
_TAKING_OVER = (
    "Another agent began this task and could not finish. Any edits that it made are in place: go on from them."
)
_GOING_ON = "You began this task and were interrupted. Any edits that you made are in place: go on from them."


def with_handover(prompt: str, agent: str, earlier: Sequence[JobAttempt]) -> str:
    """Return a delegate's prompt, with a note if its copy may hold unfinished work of the job's earlier attempts."""
    if any(attempt.agent != agent for attempt in earlier):
        return f"{prompt}\n\n{_TAKING_OVER}"
    if earlier and earlier[-1].status != "completed":
        return f"{prompt}\n\n{_GOING_ON}"
    return prompt


class Roster:
    """Keeps a panel from having one agent twice. An agent that stands in for a member keeps that place."""

    def __init__(self, members: Iterable[str] = ()) -> None:
        self._holders = {member: member for member in members}

    def is_free(self, agent: str, member: str) -> bool:
        return self._holders.get(agent, member) == member

    def take(self, agent: str, member: str) -> bool:
        """Give the member's place to the agent. Returns False if the agent has another place already."""
        return self._holders.setdefault(agent, member) == member
