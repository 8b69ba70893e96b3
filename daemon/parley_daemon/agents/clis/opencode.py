"""opencode."""

import json
from pathlib import Path

from parley_daemon.agents.base import Acp, Agent, SandboxNeeds
from parley_daemon.agents.launch.notes import Notes
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.sandbox.policy import StateFolder

# It asks Parley before each edit, and Parley answers by the turn's access.
_PERMISSIONS = {"edit": "ask", **dict.fromkeys(("bash", "webfetch", "task", "external_directory"), "deny")}


class Opencode(Agent):
    """`opencode acp`, without plugins or the project's config."""

    program = "opencode"
    install_hint = "Install it with `npm install -g opencode-ai`."
    login_hint = "Log in with `opencode auth login`."
    note = "Your own opencode agents and MCP servers can outrank Parley's permissions."
    is_sandboxed_by_default = True
    only_when_named = True

    @property
    def acp(self) -> Acp:
        return Acp(self._launch_acp)

    @property
    def sandbox_needs(self) -> SandboxNeeds:
        return SandboxNeeds(state=_state, writable=_writable)

    def add_notes(self, notes: Notes, turn: Turn) -> None:
        notes.add_projects(("AGENTS.md", "CLAUDE.md"))

    def _launch_acp(self, turn: Turn, folder: Path) -> Launch:
        env = {f"OPENCODE_{switch}": "1" for switch in ("PURE", "DISABLE_PROJECT_CONFIG", "DISABLE_AUTOUPDATE")}
        return Launch(args=["acp", *self.arguments(turn)], env=env | {"OPENCODE_PERMISSION": json.dumps(_PERMISSIONS)})


def _state(turn: Turn) -> list[StateFolder]:
    return [
        StateFolder(_folder(turn, "CONFIG", ".config"), kept=("node_modules/",)),
        StateFolder(_folder(turn, "DATA", ".local/share")),
    ]


def _writable(turn: Turn) -> list[Path]:
    places = {"DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
    return [_folder(turn, kind, default) for kind, default in places.items()]


def _folder(turn: Turn, kind: str, default: str) -> Path:
    return Path(turn.env.get(f"XDG_{kind}_HOME") or turn.home / default) / "opencode"
