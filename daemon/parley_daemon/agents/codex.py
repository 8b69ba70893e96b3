"""OpenAI's Codex CLI."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from parley_daemon.agents.base import Launch, OneShotAgent, Turn
from parley_daemon.agents.readers import EventReader, Reader, own_id
from parley_daemon.agents.reply import TOKEN_FIELDS, Reply
from parley_protocol.agents import Usage
from parley_protocol.documents import read_toml

_OVERRIDES = (
    'approval_policy="never"',
    "analytics.enabled=false",
    "notify=[]",  # a command that runs after every turn, outside the sandbox
    "features.apps=false",  # connectors, which are MCP servers under another name
    "sandbox_workspace_write={writable_roots=[],exclude_slash_tmp=true,network_access=false}",
)
_SYSTEM_CONFIGS = (Path("/etc/codex/config.toml"), Path("/etc/codex/managed_config.toml"))


class Codex(OneShotAgent):
    program = "codex"
    install_hint = "Install it with `npm install -g @openai/codex`."
    login_hint = "Log in with `codex login`."
    max_prompt_characters = 1_048_576
    login_check = ("login", "status")
    safe_options = ("--model", "-m")

    def launch(self, turn: Turn, folder: Path) -> Launch:
        launch = Launch(args=["exec", *self.arguments(turn), "--json"], stdin=turn.prompt)
        launch.args += ["-s", "workspace-write" if turn.access == "write" else "read-only"]
        launch.args += ["--ignore-rules"]  # a command that a rule allows runs outside the sandbox
        for feature in ("plugins", "hooks", "unbounded_connection_retries"):
            launch.args += ["--disable", feature]

        servers = {name for config in _configs(turn) for name in config.get("mcp_servers", ())}
        overrides = [
            *_OVERRIDES,
            f"mcp_servers={_table(sorted(servers), '{enabled=false}')}",
            # A project that the user has trusted brings its own config.toml, with servers and commands.
            "projects=" + _table(map(str, (turn.cwd, *turn.cwd.parents)), '{trust_level="untrusted"}'),
        ]
        if turn.system_prompt:
            launch.files[folder / "system.md"] = turn.system_prompt
            overrides.append(f"model_instructions_file={_quote(str(folder / 'system.md'))}")
        for override in overrides:
            launch.args += ["-c", override]

        if turn.skip_git_repo_check:
            launch.args.append("--skip-git-repo-check")
        if turn.model:
            launch.args += ["-m", turn.model]
        launch.args += ["resume", turn.resume, "-"] if turn.resume else ["-"]
        return launch

    def reader(self, reply: Reply) -> Reader:
        reply.running_totals = TOKEN_FIELDS
        return _CodexReader(reply, self.fault)

    def has_key(self, turn: Turn) -> bool:
        return "CODEX_API_KEY" in turn.env or any("model_provider" in config for config in _configs(turn))

    def expected_model(self, turn: Turn) -> str | None:
        return turn.model or next((str(config["model"]) for config in _configs(turn) if "model" in config), None)


def _configs(turn: Turn) -> list[dict[str, Any]]:
    users = Path(turn.env.get("CODEX_HOME") or turn.home / ".codex") / "config.toml"
    return [read_toml(path.read_bytes(), str(path)) for path in (users, *_SYSTEM_CONFIGS) if path.is_file()]


def _table(keys: Iterable[str], value: str) -> str:
    """An inline table, which codex merges into its config. A dotted key would split a name at its own dots."""
    return "{" + ",".join(f"{_quote(key)}={value}" for key in keys) + "}"


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


class _Item(Struct):
    type: str = ""
    text: str = ""
    command: str = ""
    message: str = ""


class _Tokens(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0


class _Event(Struct):
    type: str
    thread_id: str | None = None
    message: str = ""
    item: _Item | None = None
    error: _Item | None = None
    usage: _Tokens | None = None


class _CodexReader(EventReader[_Event]):
    event_type = _Event

    def on_event(self, event: _Event) -> None:
        match event:
            case _Event(type="thread.started"):
                self.reply.session_id = own_id(event.thread_id)
            case _Event(type="turn.started"):
                self.reply.working("thinking")
            case _Event(type="item.completed", item=_Item(type="agent_message", text=text)):
                self.reply.begin_message()
                self.reply.write(text)
            case _Event(type="item.started", item=_Item(type="command_execution", command=command)):
                self.reply.begin_message()
                self.reply.working(f"running {command[:200]}")
            case _Event(item=_Item(type=kind)) if kind != "error":  # an error item is only a warning
                self.reply.working("thinking")
            case _Event(type="error", message=message) if message.startswith("Reconnecting"):
                self.reply.retrying(self.fault(message))
            case _Event(type="turn.failed", error=error):
                self.failure = error.message if error else "the turn failed."
            case _Event(type="turn.completed", usage=usage):
                self.completed = True
                if usage:
                    self.reply.usage = Usage(usage.input_tokens, usage.output_tokens, usage.cached_input_tokens)
