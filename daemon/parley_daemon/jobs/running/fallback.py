"""Who may take a job over when its agent cannot answer. It is only ever someone whom the user has listed."""

from collections.abc import Iterable

from parley_protocol.errors import Code

REASONS = (Code.RATE_LIMIT, Code.AUTHENTICATION, Code.UNAVAILABLE)
TAKING_OVER = (
    "Another agent began this task and could not finish. Any edits that it made are in place: go on from them."
)


class Roster:
    """Keeps a panel from having one agent twice. An agent that stands in for a member keeps that seat."""

    def __init__(self, members: Iterable[str] = ()) -> None:
        self._holders = {member: member for member in members}

    def is_free(self, agent: str, member: str) -> bool:
        return self._holders.get(agent, member) == member

    def take(self, agent: str, member: str) -> bool:
        """False if the agent is in the panel already."""
        return self._holders.setdefault(agent, member) == member
