"""One job's view of a shared process: its session's updates become events, and its access decides on permissions."""

import asyncio
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from parley_daemon.agents.base import Acp, Agent
from parley_daemon.agents.output.events import (
    Discard,
    MessageBreak,
    Retry,
    SessionInfo,
    Text,
    ToolCall,
    ToolStatus,
    UsageReport,
    Working,
)
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.output.tools import target_of
from parley_daemon.agents.runners.acp.messages import PermissionRequest, PromptResult, TokenCounts, Update, read
from parley_daemon.agents.turn import Turn
from parley_protocol.agents import Usage
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Action

_READING = ("read", "search", "think")
_EDITING = ("edit", "delete", "move")
_ACTIONS: dict[str | None, Action] = {
    "read": "read",
    "search": "search",
    "execute": "command",
    **dict.fromkeys(_EDITING, "edit"),
}
_ENDINGS: dict[str | None, ToolStatus] = {"completed": "completed", "failed": "failed"}
_QUOTED_PATTERN = re.compile(r"'(.+)'(?: (?:in|within) .*)?")
_RETRY = re.compile(r"\[Retry \d+/\d+\]")  # gemini reports a failed attempt as a thought


class _KnownCall(Struct):
    kind: str | None = None
    paths: list[str] = []
    target: str | None = None


class UpdateReader:
    """Reads the updates of one session during one prompt. `gave_up` gets the error that ends the turn early."""

    def __init__(self, agent: Agent, acp: Acp, turn: Turn, reply: Reply) -> None:
        self.gave_up: asyncio.Future[ParleyError] = asyncio.get_running_loop().create_future()
        self.has_heard_back = False
        self._agent = agent
        self._acp = acp
        self._turn = turn
        self._reply = reply
        self._tool_calls: dict[str, _KnownCall] = {}
        self._half_character = ""
        self._refused: str | None = None

    def on_update(self, fields: dict[str, Any]) -> None:
        with self._catching_errors():
            if (update := read(fields, Update)) is None:
                if fields.get("sessionUpdate") == "agent_message_chunk":
                    raise self._agent.fault("sent a piece of its answer that is not ACP.", Code.EXECUTION)
                return
            self.has_heard_back |= update.session_update.startswith(("agent_", "tool_call"))
            match update.session_update:
                case "agent_message_chunk":
                    if not self._acp.read_notice(update.text, self._reply):
                        self._write(update.text)
                case "agent_thought_chunk" if _RETRY.match(update.text):
                    self._reply.add(Discard())
                    wait = re.search(r"Retrying in (\d{1,6})s\W*$", update.text)
                    self._reply.add(Retry(self._agent.fault(update.text), int(wait[1]) if wait else 0))
                case "agent_thought_chunk" | "plan":
                    self._reply.add(Working())
                case "tool_call":
                    self._reply.add(MessageBreak())
                    self._on_tool_call(update)
                case "tool_call_update":
                    self._on_tool_call(update)
            if isinstance(update.extras, dict):  # qwen counts each model call there
                self._count(update.extras.get("usage"), self._reply.usage.usage if self._reply.usage else Usage())

    def on_log_line(self, line: str) -> None:
        with self._catching_errors():
            self._agent.read_log_line(line, self._reply)

    def on_failed_call(self, detail: str) -> None:
        with self._catching_errors():
            self._reply.add(Retry(self._agent.fault(detail)))

    def choose(self, request: PermissionRequest) -> str | None:
        """Answer a permission request by the turn's access, and return the id of the chosen option.

        It is never an "always" option, which the agent would keep for later jobs or write into the user's settings.
        """
        kind, paths = self._on_tool_call(request.tool_call)
        may_edit = kind in _EDITING and self._turn.access == "write" and bool(paths)
        # A built-in agent asks before reading only when it wants to leave the folder.
        may_read = kind in _READING and (bool(paths) or not self._agent.enforces_read_only)
        allowed = (may_read or may_edit) and all(map(self._is_inside, paths)) and not self.gave_up.done()
        if not allowed:
            self._refused = request.tool_call.title or kind or "a tool"
            self._reply.add(ToolCall(request.tool_call.tool_call_id, status="failed"))
        wanted = "allow_once" if allowed else "reject_once"
        return next((option.option_id for option in request.options if option.kind == wanted), None)

    def raise_if_failed(self, ending: PromptResult) -> None:
        """Raise unless the turn gave a whole answer."""
        reply = self._reply
        fault = self._agent.fault
        self._count(ending.usage, Usage())
        with contextlib.suppress(LookupError, TypeError):
            reply.add(SessionInfo(str(ending.extras["quota"]["model_usage"][-1]["model"])))  # gemini's
        if ending.stop_reason == "max_tokens" and not reply.length:
            raise fault("could not fit the prompt into its context window.", Code.TOO_LARGE)
        if ending.stop_reason != "end_turn":
            code = Code.TRUNCATED if ending.stop_reason.startswith("max_") else Code.EXECUTION
            raise fault(f"stopped before the end of its answer ({ending.stop_reason}).", code)
        if self._refused and not reply.has_answer:
            message = f"stopped when {self._refused[:200]!r} was refused, being beyond {self._turn.access} access."
            raise fault(message, Code.FORBIDDEN)
        if not reply.has_answer:
            raise fault("ended without an answer.", Code.EMPTY_RESPONSE)

    def give_up(self, error: ParleyError) -> None:
        if not self.gave_up.done():
            self.gave_up.set_result(error)

    @contextlib.contextmanager
    def _catching_errors(self) -> Iterator[None]:
        """Make an error in the block this job's own, so that it does not reach the process that others share."""
        try:
            yield
        except ParleyError as error:
            self.give_up(error)

    def _on_tool_call(self, update: Update) -> tuple[str | None, list[str]]:
        """Report a tool call, and return its kind and paths. A later message need only give what has changed."""
        known = self._tool_calls.setdefault(update.tool_call_id, _KnownCall())
        known.kind = update.kind or known.kind
        known.paths = update.paths or known.paths
        action = _ACTIONS.get(known.kind, "other")
        known.target = target_of(action, update.raw_input) or known.target
        if action in ("read", "edit") and known.paths:
            known.target = known.paths[0]
        # gemini sends no arguments, and has the command or the pattern in the title. Others have the tool's name there.
        title = update.title if update.raw_input is None else None
        if action == "search" and title and (quoted := _QUOTED_PATTERN.fullmatch(title)):
            title = quoted[1]
        status = _ENDINGS.get(update.status)
        self._reply.add(ToolCall(update.tool_call_id, update.tool_name, action, known.target or title, status))
        return known.kind, known.paths

    def _is_inside(self, path: str) -> bool:
        try:
            return (self._turn.cwd / Path(path).expanduser()).resolve().is_relative_to(self._turn.cwd)
        except (OSError, ValueError, RuntimeError):
            return False

    def _write(self, text: str) -> None:
        """Add text to the reply, and hold back half a character: JavaScript may cut an emoji in two."""
        if self._half_character:
            text = f"{self._half_character}{text}".encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        self._half_character = text[-1:] if "\ud800" <= text[-1:] <= "\udbff" else ""
        self._reply.add(Text(text.removesuffix(self._half_character)))

    def _count(self, counts: Any, so_far: Usage) -> None:
        if tokens := read(counts, TokenCounts):
            usage = Usage(
                so_far.input_tokens + tokens.input_tokens,
                so_far.output_tokens + tokens.output_tokens,
                so_far.cached_tokens + (tokens.cached_read_tokens or 0),
            )
            self._reply.add(UsageReport(usage))
