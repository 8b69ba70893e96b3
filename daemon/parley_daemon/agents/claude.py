"""Claude Code."""

from pathlib import Path

from parley_daemon.agents.base import Launch, OneShotAgent, Turn
from parley_daemon.agents.prompts import without_commands
from parley_daemon.agents.readers import Reader
from parley_daemon.agents.reply import Reply
from parley_daemon.agents.stream_json import StreamJsonReader, Tokens
from parley_protocol.agents import Usage

# A user's settings can allow any tool in any permission mode, so the tools themselves are left out.
_ACCESS = {
    "read": ("--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk"),
    "write": ("--tools", "Read,Grep,Glob,Edit,Write", "--permission-mode", "acceptEdits"),
}


class Claude(OneShotAgent):
    program = "claude"
    install_hint = "Install it with `npm install -g @anthropic-ai/claude-code`."
    login_hint = "Log in with `claude auth login`, or set ANTHROPIC_API_KEY."
    login_check = ("auth", "status")
    safe_options = ("--model", "--fallback-model", "--effort", "--max-turns", "--max-budget-usd")

    def launch(self, turn: Turn, folder: Path) -> Launch:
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
            env={"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"},
        )
        users_settings = Path(turn.env.get("CLAUDE_CONFIG_DIR") or turn.home / ".claude") / "settings.json"
        if users_settings.is_file():  # their key, endpoint and model may be there
            launch.args += ["--settings", str(users_settings)]
        if turn.model:
            launch.args += ["--model", turn.model]
        if turn.resume:
            launch.args += ["--resume", turn.resume]
        if turn.system_prompt:
            launch.files[folder / "system.md"] = turn.system_prompt
            launch.args += ["--system-prompt-file", str(folder / "system.md")]
            if turn.resume:  # else it keeps the first turn's
                launch.args += ["--system-prompt-snapshot", "off"]
        return launch

    def reader(self, reply: Reply) -> Reader:
        reply.running_totals = ("cost_usd",)
        return _ClaudeReader(reply, self.fault)


class _ClaudeReader(StreamJsonReader):
    def usage(self, tokens: Tokens, cost: float | None) -> Usage:
        # claude counts what it read from or wrote to its cache apart from the rest of the input.
        total = tokens.input_tokens + tokens.cache_read_input_tokens + tokens.cache_creation_input_tokens
        return Usage(total, tokens.output_tokens, tokens.cache_read_input_tokens, cost)
