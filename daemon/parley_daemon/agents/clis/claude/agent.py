"""How to start claude, and read its output."""

import json
from pathlib import Path

from parley_daemon.agents.base import Agent, OneShot
from parley_daemon.agents.clis.claude import settings
from parley_daemon.agents.clis.stream_json import StreamJsonReader, Tokens
from parley_daemon.agents.events import UsageReport
from parley_daemon.agents.prompts import without_commands
from parley_daemon.agents.turn import Launch, Turn
from parley_protocol.agents import Usage

# A user's settings can allow any tool in any permission mode, so the tools themselves are left out.
_ACCESS = {
    "read": ("--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk"),
    "write": ("--tools", "Read,Grep,Glob,Edit,Write", "--permission-mode", "acceptEdits"),
}


class Claude(Agent):
    """`claude -p`, with only the tools that the turn's access allows."""

    program = "claude"
    install_hint = "Install it with `npm install -g @anthropic-ai/claude-code`."
    login_hint = "Log in with `claude auth login`, or set ANTHROPIC_API_KEY."
    login_check = ("auth", "status")
    enforces_read_only = True
    safe_options = ("--model", "--fallback-model", "--effort", "--max-turns", "--max-budget-usd")

    @property
    def one_shot(self) -> OneShot:
        return OneShot(self._launch, _ClaudeReader)

    def _launch(self, turn: Turn, folder: Path) -> Launch:
        launch = Launch(
            args=[
                *self.arguments(turn),
                *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
                *("--safe-mode", "--strict-mcp-config"),
                # --safe-mode still obeys a project's `env` and runs its `apiKeyHelper`. --restricted reads
                # no settings file at all, and keeps the file tools inside the folder.
                "--restricted",
                *_ACCESS[turn.access],
            ],
            stdin=without_commands(turn.prompt),
            env=dict(settings.PINNED),
            files={folder / "settings.json": json.dumps(settings.settings_for(turn))},
        )
        launch.args += ["--settings", str(folder / "settings.json")]
        if turn.model:
            launch.args += ["--model", turn.model]
        if turn.resume:
            launch.args += ["--resume", turn.resume]
        if turn.options.system_prompt:
            launch.files[folder / "system.md"] = turn.options.system_prompt
            launch.args += ["--system-prompt-file", str(folder / "system.md")]
            if turn.resume:  # else it keeps the first turn's
                launch.args += ["--system-prompt-snapshot", "off"]
        return launch


class _ClaudeReader(StreamJsonReader):
    actions = {
        "Read": "read",
        "Grep": "search",
        "Glob": "search",
        "Edit": "edit",
        "Write": "edit",
        "NotebookEdit": "edit",
        "Bash": "command",
    }

    def usage(self, tokens: Tokens, cost: float | None) -> UsageReport:
        # claude counts what it read from or wrote to its cache apart from the rest of the input.
        total = tokens.input_tokens + tokens.cache_read_input_tokens + tokens.cache_creation_input_tokens
        usage = Usage(total, tokens.output_tokens, tokens.cache_read_input_tokens, cost)
        return UsageReport(usage, cumulative=("cost_usd",))
