"""How to start claude, and read its output."""

import contextlib
import json
import shlex
from pathlib import Path

from parley_daemon.agents.attached import attachments_folder
from parley_daemon.agents.base import (
    Agent,
    LoginDetection,
    LoginMethod,
    OneShot,
    SandboxNeeds,
    billed_key,
    needs_version,
)
from parley_daemon.agents.clis.claude import settings
from parley_daemon.agents.clis.stream_json import StreamJsonReader, Tokens
from parley_daemon.agents.launch.cli_settings import read_settings, table_at
from parley_daemon.agents.launch.notes import Notes
from parley_daemon.agents.launch.prompts import without_commands
from parley_daemon.agents.launch.schema_support import as_tool_input
from parley_daemon.agents.launch.shell import add_confined_shell, users_bash, view_of_commands_alone
from parley_daemon.agents.output.events import UsageReport
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.sandbox.policy import StateFolder
from parley_protocol.agents import Usage
from parley_protocol.codec import repair

# A user's settings can allow any tool in any permission mode, so the tools themselves are left out.
_TOOLS = {"read": "Read,Grep,Glob", "write": "Read,Grep,Glob,Edit,Write"}
_MODES = {"read": "dontAsk", "write": "acceptEdits"}
_CREDENTIALS = ".credentials.json"
_SCRATCH = (
    *("backups", "cache", "debug", "file-history", "session-env", "sessions", "shell-snapshots", "statsig"),
    *("telemetry", "todos", "tasks", "*.lock", "*.lock.*"),
)


class Claude(Agent):
    """`claude -p`, with only the tools that the turn's access allows."""

    program = "claude"
    install_hint = "Install it with `npm install -g @anthropic-ai/claude-code`."
    login_hint = "Log in with `claude auth login`, or set ANTHROPIC_API_KEY."
    upgrade_hint = needs_version("2.1.252", "@anthropic-ai/claude-code")
    optional_flags = {"--system-prompt-snapshot": 1, "--include-partial-messages": 0}
    enforces_read_only = True
    is_sandboxed_by_default = True
    has_shell = True
    reads_files = True
    takes_images = True
    efforts = ("low", "medium", "high", "xhigh", "max")
    safe_options = ("--model", "--fallback-model", "--effort", "--max-turns", "--max-budget-usd")

    @property
    def one_shot(self) -> OneShot:
        return OneShot(self._launch, _ClaudeReader)

    @property
    def login(self) -> LoginDetection:
        return LoginDetection(status_args=("auth", "status"), method=_login_method, files=_login_files)

    @property
    def sandbox_needs(self) -> SandboxNeeds:
        return SandboxNeeds(state=_state, uses_keyring=_uses_keyring)

    def add_notes(self, notes: Notes, turn: Turn) -> None:
        notes.add_users(settings.own_folder(turn) / "CLAUDE.md")
        notes.add_projects(("CLAUDE.md", "AGENTS.md"), (".claude/CLAUDE.md",), ("CLAUDE.local.md",))

    def takes_schema(self, turn: Turn) -> bool:
        return as_tool_input(turn.options.schema) is not None

    def _launch(self, turn: Turn, folder: Path) -> Launch:
        launch = Launch(
            args=[
                *self.arguments(turn),
                *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
                *("--safe-mode", "--strict-mcp-config"),
                # --safe-mode still obeys a project's `env` and runs its `apiKeyHelper`. --restricted reads
                # no settings file at all, and keeps the file tools inside the folder.
                "--restricted",
                *("--tools", _TOOLS[turn.access] + (",Bash" if turn.shell else "")),
                *("--permission-mode", _MODES[turn.access]),
            ],
            stdin=without_commands(turn.prompt),
            env=dict(settings.PINNED),
        )
        if turn.shell:  # with this variable, unlike CLAUDE_CODE_SHELL, a missing script runs nothing
            programs = add_confined_shell(
                launch, turn, folder, name=users_bash(turn), ending=_correcting_cwd(turn, folder)
            )
            launch.env["CLAUDE_CODE_SHELL_PREFIX"] = str(programs / "run")
            launch.args += ["--allowedTools", "Bash"]
        launch.files[folder / "settings.json"] = json.dumps(settings.settings_for(turn, launch.env))
        launch.args += ["--settings", str(folder / "settings.json")]
        if turn.model:
            launch.args += ["--model", turn.model]
        if turn.options.effort:
            launch.args += ["--effort", turn.options.effort]
        if schema := as_tool_input(turn.options.schema):
            launch.args += ["--json-schema", schema]
        if turn.has_long_texts:
            launch.args.append(f"--add-dir={attachments_folder(folder)}")
        if turn.images:
            launch.args += ["--input-format", "stream-json"]
            launch.stdin = _message_with_images(launch.stdin, turn)
        if turn.resume:
            launch.args += ["--resume", turn.resume]
        if turn.options.system_prompt:
            launch.files[folder / "system.md"] = turn.options.system_prompt
            launch.args += ["--system-prompt-file", str(folder / "system.md")]
            if turn.resume:  # else it keeps the first turn's
                launch.args += ["--system-prompt-snapshot", "off"]
        return launch


def _correcting_cwd(turn: Turn, folder: Path) -> str:
    """Return an ending for each command that tells claude its shell's folder by the path that claude knows.

    claude has the shell note its folder in a file, and takes one outside its own for an escape from the project.
    """
    view = view_of_commands_alone(turn)
    if view is None:
        return ""
    tmp, original, copy = (shlex.quote(str(path)) for path in (folder / "tmp", view.original, view.copy))
    correct = f"""case $d in {original} | {original}/*) printf '%s\\n' {copy}"${{d#{original}}}" >| "$f" ;; esac"""
    return f' && for f in {tmp}/claude-*-cwd; do [ -s "$f" ] || continue; d=$(< "$f"); {correct}; done'


def _message_with_images(prompt: str, turn: Turn) -> str:
    sources = [{"type": "base64", "media_type": each.media_type, "data": each.base64} for each in turn.images]
    content = [*({"type": "image", "source": source} for source in sources), {"type": "text", "text": repair(prompt)}]
    return json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n"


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


def _login_method(turn: Turn) -> LoginMethod | None:
    users = read_settings(settings.own_folder(turn) / "settings.json")
    env = {**turn.env, **table_at(users, "env")}
    has_subscription = "CLAUDE_CODE_OAUTH_TOKEN" in env or _has_logged_in(turn)
    for cloud in ("Bedrock", "Vertex", "Foundry"):
        if str(env.get(f"CLAUDE_CODE_USE_{cloud.upper()}")).lower() in ("1", "true"):
            return LoginMethod(cloud)
    for variable in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"):
        if env.get(variable):
            return billed_key(variable, has_subscription=has_subscription)
    if "apiKeyHelper" in users:
        return LoginMethod("the key from its apiKeyHelper")
    return LoginMethod("your subscription") if has_subscription else None


def _has_logged_in(turn: Turn) -> bool:
    """Return whether there is a subscription's log-in. On macOS that is in the keychain, and only its account shows."""
    if (settings.own_folder(turn) / _CREDENTIALS).exists():
        return True
    with contextlib.suppress(OSError):
        return b'"oauthAccount"' in Path(turn.env.get("CLAUDE_CONFIG_DIR") or turn.home, ".claude.json").read_bytes()
    return False


def _login_files(turn: Turn) -> list[Path]:
    return [settings.own_folder(turn) / name for name in (_CREDENTIALS, "settings.json")]


def _state(turn: Turn) -> list[StateFolder]:
    folder = settings.own_folder(turn)
    # Its copies take turns to refresh a subscription's token, by a lock file beside it.
    own = StateFolder(folder, ("projects/", _CREDENTIALS), _SCRATCH, is_shared=(folder / _CREDENTIALS).exists())
    return [own, StateFolder(turn.home / ".claude.json")]


def _uses_keyring(turn: Turn) -> bool:
    """Return whether the user has a command that fetches a key, which may get it from the keyring."""
    users = read_settings(settings.own_folder(turn) / "settings.json")
    return bool(users.keys() & {"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"})
