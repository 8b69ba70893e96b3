"""Reads the output of `codex exec --json`."""

import contextlib
import re
import shlex
from typing import Any

from msgspec import Struct

from parley_daemon.agents.output.events import (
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
from parley_daemon.agents.output.readers import JsonLinesReader, resumable_id
from parley_daemon.agents.output.tools import target_of
from parley_protocol.agents import Usage
from parley_protocol.errors import Code

SHELL_SERVER = "parley_shell"

_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call", "web_search")
_LONGEST_COMMAND = 10_000  # splitting is slow
_WEBSOCKET = re.compile("websocket|request timed out", re.I)  # after its last try it goes over to HTTPS
_OVERRULED = re.compile(r"`(permission_profile|sandbox_mode)` is disallowed by requirements")


class _Change(Struct):
    path: str


class _Item(Struct):
    id: str = ""
    type: str = ""
    status: str = ""
    changes: list[_Change] = []
    query: str | None = None
    server: str = ""
    arguments: Any = None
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


class CodexReader(JsonLinesReader[_Event]):
    """Reads codex's events. Each message comes whole, and an `error` may be just a retry or a warning."""

    event_type = _Event

    def on_event(self, event: _Event) -> None:
        match event:
            case _Event(type="thread.started"):
                self.reply.add(SessionInfo(session_id=resumable_id(event.thread_id)))
            case _Event(type="turn.started"):
                self.reply.add(Working())
            case _Event(type="item.completed", item=_Item(type="agent_message", text=text)):
                self.reply.add(MessageBreak())
                self.reply.add(Text(text))
            case _Event(type="item.started" | "item.completed", item=_Item() as item) if item.type in _TOOL_ITEMS:
                self._on_tool(item, has_ended=event.type == "item.completed")
            case _Event(item=_Item(type="error", message=message)) if _OVERRULED.search(message):
                raise self.fault(f"was stopped, as it would not keep to this job's access. {message}", Code.FORBIDDEN)
            case _Event(item=_Item(type=kind)) if kind != "error":  # an error item is only a warning
                self.reply.add(Working())
            case _Event(type="error", message=message) if message.startswith("Reconnecting"):
                is_stuck = bool(_WEBSOCKET.search(message))
                error = self.fault(message, Code.UNAVAILABLE if is_stuck else None)
                self.reply.add(Retry(error, has_other_transport=is_stuck))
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
        elif item.server == SHELL_SERVER:
            self.reply.add(ToolCall(item.id, "run", "command", target_of("command", item.arguments), status))
        else:
            self.reply.add(ToolCall(item.id, item.type, "other", item.query, status))


def _without_shell(command: str) -> str:
    """Return a command without the shell around it: codex reports `ls` as `/bin/bash -lc ls`."""
    with contextlib.suppress(ValueError):
        match shlex.split(command[:_LONGEST_COMMAND]):
            case [shell, "-lc" | "-c", script] if shell.endswith("sh"):
                return script
    return command
