"""GitHub Copilot CLI."""

import re
from pathlib import Path

from parley_daemon.agents.base import Acp, Agent, SandboxNeeds
from parley_daemon.agents.output.events import Retry
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.sandbox.policy import StateFolder
from parley_protocol.errors import Code

_READ_TOOLS = ("view", "grep", "rg", "glob")
_EDIT_TOOLS = ("create", "edit", "apply_patch")
_TOKENS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL")
_NOTICE = re.compile(r"(Info|Warning): (Disabled tools:|Unknown tool|.*Retrying)")
_ERROR = re.compile(r"Error: (.{20,})", re.S)  # it comes whole, where a model's words come a few at a time


class Copilot(Agent):
    """`copilot --acp`, with only the tools that the turn's access allows."""

    program = "copilot"
    install_hint = "Install it with `npm install -g @github/copilot`."
    login_hint = "Log in with `copilot login`, or set COPILOT_GITHUB_TOKEN."
    note = "In a folder that you have trusted in copilot, it runs the project's hooks and MCP servers."
    is_sandboxed_by_default = True
    only_when_named = True

    @property
    def acp(self) -> Acp:
        return Acp(self._launch_acp, takes_model_at_start=True, read_notice=self._read_notice)

    @property
    def sandbox_needs(self) -> SandboxNeeds:
        return SandboxNeeds(
            state=_state,
            writable=lambda turn: [_unpacking_folder(turn)],
            uses_keyring=lambda turn: not any(name in turn.env for name in _TOKENS),
        )

    def _read_notice(self, text: str, reply: Reply) -> bool:
        """Return whether a piece of a message is a notice of copilot's, and raise if it is an error.

        copilot reports a failure as if the model had said it, and then ends the turn as usual.
        """
        if error := _ERROR.match(text):
            raise self.fault(error[1])
        if _NOTICE.match(text) and "Retrying" in text:
            reply.add(Retry(self.fault(text, Code.UNAVAILABLE)))
        return bool(_NOTICE.match(text))

    def _launch_acp(self, turn: Turn, folder: Path) -> Launch:
        tools = (*_READ_TOOLS, *(_EDIT_TOOLS if turn.access == "write" else ()))
        launch = Launch(args=[*self.arguments(turn), "--acp"], env={"COPILOT_ALLOW_ALL": "false"})
        launch.args += ["--no-auto-update", "--no-ask-user", "--no-remote-export", "--disable-builtin-mcps"]
        if turn.model:
            launch.args += ["--model", turn.model]
        launch.args += ["--available-tools", *tools]
        return launch


def _state(turn: Turn) -> list[StateFolder]:
    folder = Path(turn.env.get("COPILOT_HOME") or turn.home / ".copilot")
    return [StateFolder(folder, ("session-state/",), fresh=("logs", "*.db*", "*.lock"))]


def _unpacking_folder(turn: Turn) -> Path:
    return Path(turn.env.get("XDG_CACHE_HOME") or turn.home / ".cache") / "copilot"
