"""Google's Antigravity, written from reports of it and never run against the real program."""

from pathlib import Path

from parley_daemon.agents.base import AcpAgent, Launch, Turn


class Antigravity(AcpAgent):
    program = "agy"
    install_hint = "Install Antigravity 1.5 or newer, which has `agy acp`."
    login_hint = "Run `agy` once to log in."
    note = "Not run against the real program. Google's terms may restrict driving it from other programs."
    enforces_read_only = False  # the user's own agy settings can approve a tool without asking
    only_when_named = True
    modes = {"read": "plan", "write": "default"}

    def acp_launch(self, turn: Turn, folder: Path) -> Launch:
        return Launch(args=["acp", *self.arguments(turn)])
