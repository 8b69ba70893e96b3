"""OpenAI's Codex CLI."""

import contextlib
import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from parley_common.documents import read_toml
from parley_daemon.agents.base import Agent, OneShot
from parley_daemon.agents.events import (
    TOKEN_FIELDS,
    MessageBreak,
    Retry,
    SessionInfo,
    Text,
    ToolCall,
    ToolStatus,
    UsageReport,
    Working,
)
from parley_daemon.agents.readers import JsonLinesReader, own_id
from parley_daemon.agents.turn import Launch, Turn
from parley_protocol.agents import Usage

_OVERRIDES = (
    'approval_policy="never"',
    "analytics.enabled=false",
    "notify=[]",  # a command that runs after every turn, outside the sandbox
    "features.apps=false",  # connectors, which are MCP servers under another name
    "sandbox_workspace_write={writable_roots=[],exclude_slash_tmp=true,network_access=false}",
)
_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call", "web_search")
_LONGEST_COMMAND = 10_000  # splitting is slow
_SYSTEM_CONFIGS = (Path("/etc/codex/config.toml"), Path("/etc/codex/managed_config.toml"))


class Codex(Agent):
    """`codex exec`, held to the turn's access by its own sandbox."""

    program = "codex"
    install_hint = "Install it with `npm install -g @openai/codex`."
    login_hint = "Log in with `codex login`."
    max_prompt_characters = 1_048_576
    login_check = ("login", "status")
    enforces_read_only = True
    safe_options = ("--model", "-m")

    @property
    def one_shot(self) -> OneShot:
        return OneShot(self._launch, _CodexReader, expected_model=_expected_model)

    def _launch(self, turn: Turn, folder: Path) -> Launch:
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
        if turn.options.system_prompt:
            launch.files[folder / "system.md"] = turn.options.system_prompt
            overrides.append(f"model_instructions_file={_quote(str(folder / 'system.md'))}")
        for override in overrides:
            launch.args += ["-c", override]

        if turn.options.skip_git_repo_check:
            launch.args.append("--skip-git-repo-check")
        if turn.model:
            launch.args += ["-m", turn.model]
        launch.args += ["resume", turn.resume, "-"] if turn.resume else ["-"]
        return launch

    def has_key(self, turn: Turn) -> bool:
        return "CODEX_API_KEY" in turn.env or any("model_provider" in config for config in _configs(turn))


def _expected_model(turn: Turn) -> str | None:
    return turn.model or next((str(config["model"]) for config in _configs(turn) if "model" in config), None)


def _configs(turn: Turn) -> list[dict[str, Any]]:
    users = Path(turn.env.get("CODEX_HOME") or turn.home / ".codex") / "config.toml"
    return [read_toml(path.read_bytes(), str(path)) for path in (users, *_SYSTEM_CONFIGS) if path.is_file()]


def _table(keys: Iterable[str], value: str) -> str:
    """An inline table, which codex merges into its config. A dotted key would split a name at its own dots."""
    return "{" + ",".join(f"{_quote(key)}={value}" for key in keys) + "}"


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


class _Change(Struct):
    path: str


class _Item(Struct):
    id: str = ""
    type: str = ""
    status: str = ""
    changes: list[_Change] = []
    query: str | None = None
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


class _CodexReader(JsonLinesReader[_Event]):
    event_type = _Event

    def on_event(self, event: _Event) -> None:
        match event:
            case _Event(type="thread.started"):
                self.reply.add(SessionInfo(session_id=own_id(event.thread_id)))
            case _Event(type="turn.started"):
                self.reply.add(Working())
            case _Event(type="item.completed", item=_Item(type="agent_message", text=text)):
                self.reply.add(MessageBreak())
                self.reply.add(Text(text))
            case _Event(type="item.started" | "item.completed", item=_Item() as item) if item.type in _TOOL_ITEMS:
                self._on_tool(item, has_ended=event.type == "item.completed")
            case _Event(item=_Item(type=kind)) if kind != "error":  # an error item is only a warning
                self.reply.add(Working())
            case _Event(type="error", message=message) if message.startswith("Reconnecting"):
                self.reply.add(Retry(self.fault(message)))
            case _Event(type="turn.failed", error=error):
                self.failure = error.message if error else "the turn failed."
            case _Event(type="turn.completed", usage=usage):
                self.completed = True
                if usage:
                    used = Usage(usage.input_tokens, usage.output_tokens, usage.cached_input_tokens)
                    self.reply.add(UsageReport(used, cumulative=TOKEN_FIELDS))

    def _on_tool(self, item: _Item, *, has_ended: bool) -> None:
        status: ToolStatus = "running"
        if has_ended:
            status = "completed" if item.status in ("completed", "") else "failed"
        else:
            self.reply.add(MessageBreak())
        if item.type == "file_change":
            for change in item.changes:
                self.reply.add(ToolCall(f"{item.id} {change.path}", item.type, "edit", change.path, status))
        elif item.type == "command_execution":
            self.reply.add(ToolCall(item.id, item.type, "command", _without_shell(item.command), status))
        else:
            self.reply.add(ToolCall(item.id, item.type, "other", item.query, status))


def _without_shell(command: str) -> str:
    """codex reports `ls` as `/bin/bash -lc ls`."""
    with contextlib.suppress(ValueError):
        match shlex.split(command[:_LONGEST_COMMAND]):
            case [shell, "-lc" | "-c", script] if shell.endswith("sh"):
                return script
    return command
