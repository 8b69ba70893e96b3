"""Google's Antigravity, written from reports of it and never run against the real program."""

from pathlib import Path

from parley_daemon.agents.base import Acp, Agent
from parley_daemon.agents.turn import Launch, Turn


class Antigravity(Agent):
    """`agy acp`, in plan mode unless the turn may write."""

    program = "agy"
    install_hint = "Install Antigravity 1.5 or newer, which has `agy acp`."
    login_hint = "Run `agy` once to log in."
    note = "Not run against the real program. Google's terms may restrict driving it from other programs."
    enforces_read_only = False  # the user's own agy settings can approve a tool without asking
    only_when_named = True

    @property
    def acp(self) -> Acp:
        return Acp(self._launch_acp, modes={"read": "plan", "write": "default"})

    def _launch_acp(self, turn: Turn, folder: Path) -> Launch:
        return Launch(args=["acp", *self.arguments(turn)])
