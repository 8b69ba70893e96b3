"""Google's Gemini CLI."""

import json
import re
from pathlib import Path

from msgspec import Struct

from parley_daemon.agents import gemini_env
from parley_daemon.agents.base import AcpAgent, Launch, OneShotAgent, Turn
from parley_daemon.agents.gemini_context import project_notes
from parley_daemon.agents.prompts import without_attachments, without_commands
from parley_daemon.agents.readers import EventReader, Problem, Reader, own_id
from parley_daemon.agents.reply import Reply
from parley_protocol.agents import Usage
from parley_protocol.errors import Code, ParleyError

_READ_TOOLS = ["read_file", "list_directory", "glob", "grep_search"]
_TOOLS = {"read": _READ_TOOLS, "write": [*_READ_TOOLS, "write_file", "replace"]}
# gemini leaves plan mode on its own, so only a deny-by-default policy is read-only.
_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = {tools}
decision = "allow"
priority = 999
"""
_EXIT_CODES = {41: Code.AUTHENTICATION, 401 % 256: Code.AUTHENTICATION, 429 % 256: Code.RATE_LIMIT}
_RETRY = re.compile(r"Attempt \d+ failed(?:.*Retrying after (\d+)ms)?")


class Gemini(OneShotAgent, AcpAgent):
    program = "gemini"
    install_hint = "Install it with `npm install -g @google/gemini-cli`."
    login_hint = (
        "Run `gemini` once to log in, or set GEMINI_API_KEY (in your environment or ~/.gemini/.env). A personal Google "
        'account may now need Antigravity (`agy`): ask `antigravity`, or set `cli_command = "agy"` under [gemini].'
    )
    safe_options = ("--model", "-m")
    serves_any_folder = True
    takes_model_at_start = True
    reports = ("gemini-client-error-*.json",)  # each has the prompt in it

    def launch(self, turn: Turn, folder: Path) -> Launch:
        launch = self._confined(turn, folder)
        launch.stdin = without_attachments(turn.prompt)
        # Settings are read before --skip-trust takes effect, so the project's are dropped. Its `.env` is read after.
        launch.args += ["--skip-trust", "-o", "stream-json"]
        launch.env = gemini_env.pinned_variables(turn) | launch.env
        if turn.resume:
            launch.args += ["--resume", turn.resume]
        if turn.debug:
            launch.args.append("--debug")
        if turn.sandbox:
            _check_sandboxable(turn)
            launch.args.append("--sandbox")
        return launch

    def reader(self, reply: Reply) -> Reader:
        return _GeminiReader(reply, self.fault)

    def read_log_line(self, line: str, reply: Reply) -> None:
        if retry := _RETRY.match(line):
            reply.retrying(self.fault(line), int((retry[1] or "0")[:9]) / 1000)

    def uses_acp(self, turn: Turn) -> bool:
        # In Cloud Shell gemini takes its project from each folder's `.env`, and keeps it for the next.
        return super().uses_acp(turn) and not (turn.sandbox or turn.debug or turn.env.get("CLOUD_SHELL") == "true")

    def acp_launch(self, turn: Turn, folder: Path) -> Launch:
        launch = self._confined(turn, folder)
        launch.args.append("--acp")  # and never --skip-trust, which here would run the project's hooks
        launch.env = gemini_env.pinned_account(turn) | launch.env | {"GEMINI_RESTRICTED_MODE": "true"}
        return launch

    def acp_prompt(self, turn: Turn) -> list[str]:
        notes = () if turn.resume else project_notes(turn.cwd, gemini_env.own_folder(turn) / "settings.json")
        return [*notes, without_commands(turn.prompt)]

    def has_key(self, turn: Turn) -> bool:
        env = {**turn.env, **gemini_env.pinned_account(turn)}
        return bool(env["GEMINI_API_KEY"] or env["GOOGLE_API_KEY"]) or self.settings_files(turn)[-1].exists()

    def settings_files(self, turn: Turn) -> list[Path]:
        own = gemini_env.own_folder(turn)
        return [own / name for name in ("settings.json", "google_accounts.json", "oauth_creds.json")]

    def _confined(self, turn: Turn, folder: Path) -> Launch:
        policy = folder / "tmp" / "policy.toml"  # gemini's container sandbox sees TMPDIR, and nothing else of ours
        if "," in str(policy):
            message = f"gemini would split the path of its policy, {policy}, at the comma, and run without it."
            raise ParleyError.failure(Code.CONFIGURATION, message, "Set PARLEY_HOME to a path with no comma.")
        launch = Launch(
            args=[
                *self.arguments(turn),
                *("--allowed-mcp-server-names", "__none__", "-e", "none"),
                *("--policy", str(policy), "--approval-mode", "default"),
            ],
            env={
                "GEMINI_CLI_TRUST_WORKSPACE": "false",  # even where the user has trusted the folder
                "GEMINI_CLI_NO_RELAUNCH": "true",
                "NO_BROWSER": "true",  # an expired log-in fails, where it would wait for a browser
                "NODE_COMPILE_CACHE": str(self.cache / "node"),
            },
            files={policy: _POLICY.format(tools=json.dumps(_TOOLS[turn.access]))},
        )
        if turn.model:
            launch.args += ["-m", turn.model]
        if turn.system_prompt:
            launch.files[folder / "tmp" / "system.md"] = turn.system_prompt
            launch.env["GEMINI_SYSTEM_MD"] = str(folder / "tmp" / "system.md")
        return launch


def _check_sandboxable(turn: Turn) -> None:
    """Inside its container gemini starts afresh, without the variables that hold the project's files off."""
    own_settings = [turn.cwd / ".gemini"] if turn.cwd != turn.home.resolve() else []
    for path in (*filter(Path.exists, own_settings), *gemini_env.projects_files(turn)):
        message = f"Inside its container sandbox gemini would obey {path}."
        raise ParleyError.failure(Code.FORBIDDEN, message, "Turn `sandbox_mode` off; gemini stays read-only.")


class _Stats(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cached: int = 0
    models: dict[str, object] | None = None


class _Event(Struct):
    type: str
    model: str | None = None
    session_id: str | None = None
    role: str = ""
    content: str = ""
    tool_name: str = ""
    severity: str = ""
    message: str = ""
    status: str = ""
    error: Problem | None = None
    stats: _Stats | None = None


class _GeminiReader(EventReader[_Event]):
    event_type = _Event

    def on_event(self, event: _Event) -> None:
        match event:
            case _Event(type="init"):
                self.reply.model, self.reply.session_id = event.model, own_id(event.session_id)
                self.reply.working("thinking")
            case _Event(type="message", role="assistant"):
                self.reply.write(event.content)
            case _Event(type="tool_use"):
                self.reply.begin_message()
                self.reply.working(f"using {event.tool_name}")
            case _Event(type="error", severity="error"):
                self.failure = event.message
            case _Event(type="result", status="success"):
                self.completed = True
                self._on_stats(event.stats or _Stats())
            case _Event(type="result"):
                self.failure = event.error.message if event.error else self.failure or event.status

    def _on_stats(self, stats: _Stats) -> None:
        self.reply.usage = Usage(stats.input_tokens, stats.output_tokens, stats.cached)
        if stats.models:
            self.reply.model = list(stats.models)[-1]  # with "auto", the router's model comes first
        elif stats.models is not None and not self.reply.has_answer:
            raise self.fault("asked no model, as it does when the prompt exceeds the context window.", Code.TOO_LARGE)

    def judge(self, exit_code: int) -> None:
        if exit_code in _EXIT_CODES:
            raise self.fault(self.failure or str(self.complaints), _EXIT_CODES[exit_code])
        super().judge(exit_code)
