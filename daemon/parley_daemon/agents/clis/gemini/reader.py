"""Reads the `stream-json` output of a one-shot gemini."""

from typing import Any

from msgspec import Struct

from parley_daemon.agents.output.events import (
    MessageBreak,
    SessionInfo,
    Text,
    ToolCall,
    UsageReport,
    Working,
)
from parley_daemon.agents.output.readers import EventError, JsonLinesReader, resumable_id
from parley_daemon.agents.output.tools import tool_call
from parley_protocol.agents import Usage
from parley_protocol.errors import Code
from parley_protocol.jobs import Action

_EXIT_CODES = {41: Code.AUTHENTICATION, 401 % 256: Code.AUTHENTICATION, 429 % 256: Code.RATE_LIMIT}
_ACTIONS: dict[str, Action] = {
    "read_file": "read",
    "list_directory": "search",
    "glob": "search",
    "grep_search": "search",
    "write_file": "edit",
    "replace": "edit",
    "run_shell_command": "command",
}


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
    tool_id: str = ""
    parameters: Any = None
    severity: str = ""
    message: str = ""
    status: str = ""
    error: EventError | None = None
    stats: _Stats | None = None


class GeminiReader(JsonLinesReader[_Event]):
    """Reads gemini's events. The answer comes only in pieces: the closing `result` line has no text."""

    event_type = _Event

    def on_event(self, event: _Event) -> None:
        match event:
            case _Event(type="init"):
                self.reply.add(SessionInfo(event.model, resumable_id(event.session_id)))
                self.reply.add(Working())
            case _Event(type="message", role="assistant"):
                self.reply.add(Text(event.content))
            case _Event(type="tool_use"):
                self.reply.add(MessageBreak())
                self.reply.add(tool_call(event.tool_id, event.tool_name, event.parameters, _ACTIONS))
            case _Event(type="tool_result"):
                self.reply.add(ToolCall(event.tool_id, status="completed" if event.status == "success" else "failed"))
            case _Event(type="error", severity="error"):
                self.failure = event.message
            case _Event(type="result", status="success"):
                self.completed = True
                self._on_stats(event.stats or _Stats())
            case _Event(type="result"):
                self.failure = event.error.message if event.error else self.failure or event.status

    def _on_stats(self, stats: _Stats) -> None:
        self.reply.add(UsageReport(Usage(stats.input_tokens, stats.output_tokens, stats.cached)))
        if stats.models:
            self.reply.add(SessionInfo(model=list(stats.models)[-1]))  # with "auto", the router's model comes first
        elif stats.models is not None and not self.reply.has_answer:
            raise self.fault("asked no model, as it does when the prompt exceeds the context window.", Code.TOO_LARGE)

    def raise_if_failed(self, exit_code: int) -> None:
        if exit_code in _EXIT_CODES:
            raise self.fault(self.failure or str(self.stderr), _EXIT_CODES[exit_code])
        super().raise_if_failed(exit_code)
