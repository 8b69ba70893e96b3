"""The `stream-json` events that claude prints, and that qwen has adopted."""

from abc import abstractmethod
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import astuple

from parley_daemon.agents.accounts.resets import window_of
from parley_daemon.agents.output.events import (
    MessageBreak,
    Quota,
    Retry,
    SessionInfo,
    Text,
    ToolCall,
    UsageReport,
    Working,
)
from parley_daemon.agents.output.faults import code_of_status
from parley_daemon.agents.output.readers import EventError, FaultFactory, JsonLinesReader, resumable_id
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.output.tools import tool_call
from parley_protocol.errors import Code
from parley_protocol.jobs import Action


class _Block(Struct):
    type: str = ""
    text: str = ""
    stop_reason: str | None = None
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    is_error: bool | None = None


class _Piece(Struct):
    type: str = ""
    delta: _Block | None = None


class Tokens(Struct):
    """The token counts of one reply of the model, or of the whole turn."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class _Message(Struct):
    content: list[_Block] | str = []
    id: str = ""
    usage: Tokens | None = None


class _Window(Struct, rename="camel"):
    utilization: float | None = None
    resets_at: float | None = None


class _RateLimit(_Window):
    status: str = ""
    rate_limit_type: str = ""
    unified_windows: dict[str, _Window] = {}


class Event(Struct):
    """One line of output, of any type."""

    type: str
    subtype: str = ""
    model: str | None = None
    session_id: str | None = None
    event: _Piece | None = None
    message: _Message | str | None = None
    error: EventError | str | None = None
    error_status: int | None = None
    retry_delay_ms: float = 0
    is_error: bool = False
    errors: list[str] = []
    api_error_status: int | None = None
    result: str = ""
    stop_reason: str | None = None
    usage: Tokens | None = None
    total_cost_usd: float | None = None
    rate_limit_info: _RateLimit | None = None


class StreamJsonReader(JsonLinesReader[Event]):
    """Reads `stream-json` with partial messages. A subclass names the CLI's tools, and counts its usage."""

    event_type = Event
    actions: ClassVar[Mapping[str, Action]]
    """What each of the CLI's tools does."""

    def __init__(self, reply: Reply, fault: FaultFactory) -> None:
        super().__init__(reply, fault)
        self._message: list[str] = []
        self._continues = False
        self._is_plain_text = False
        self._tokens: dict[str, Tokens] = {}
        """Of each reply so far, by its id."""

    @abstractmethod
    def usage(self, tokens: Tokens, cost: float | None) -> UsageReport: ...

    def on_event(self, event: Event) -> None:
        match event.type, event.subtype:
            case "system", "init":
                self.reply.add(SessionInfo(event.model, resumable_id(event.session_id)))
                self.reply.add(Working())
            case "system", "api_retry":
                detail = f"status {event.error_status} ({event.error})" if event.error_status else "connection failed"
                self.reply.add(Retry(self.fault(detail), event.retry_delay_ms / 1000))
            case "rate_limit_event", _ if event.rate_limit_info:
                self.reply.add(_quota_of(event.rate_limit_info))
            case "stream_event", _ if event.event:
                self._on_piece(event.event)
            case "assistant" | "user", _ if isinstance(event.message, _Message):
                self._on_message(event.message)
            case "result", _:
                self._on_result(event)

    def raise_if_failed(self, exit_code: int) -> None:
        super().raise_if_failed(0 if self._is_plain_text else exit_code)

    def _on_message(self, message: _Message) -> None:
        """Take the tool calls and their outcomes from a whole message. Its text has come in pieces already."""
        if message.usage and message.usage.input_tokens:
            self._tokens[message.id] = message.usage
            so_far = Tokens(*map(sum, zip(*map(astuple, self._tokens.values()), strict=True)))
            self.reply.add(UsageReport(self.usage(so_far, None).usage))
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_use":
                self.reply.add(tool_call(block.id, block.name, block.input, self.actions))
            elif block.type == "tool_result":
                self.reply.add(ToolCall(block.tool_use_id, status="failed" if block.is_error else "completed"))

    def _on_piece(self, piece: _Piece) -> None:
        if piece.type == "message_start":
            # After the token limit the CLI asks the model to go on, and reports only that last part as the result.
            if not self._continues:
                self._message.clear()
                self.reply.add(MessageBreak())
            self.reply.add(Working())
        elif piece.type == "message_delta" and piece.delta:
            self._continues = piece.delta.stop_reason == "max_tokens"
        elif piece.delta and not _is_api_error(piece.delta.text):
            self._message.append(piece.delta.text)
            self.reply.add(Text(piece.delta.text))

    def _on_result(self, event: Event) -> None:
        if event.usage:
            self.reply.add(self.usage(event.usage, event.total_cost_usd))
        if "structured_output" in event.subtype:  # claude has given up on its schema
            raise self.fault("gave no answer that fits the schema.", Code.INVALID_ANSWER)
        if isinstance(event.error, EventError) and "instead of calling the structured_output" in event.error.message:
            self.completed = self._is_plain_text = True  # qwen exits with 1, but the text may well be the JSON
            return
        # `subtype` stays "success" on an API error, and an interrupted run has only the subtype to show for it.
        if event.is_error or event.subtype.startswith("error") or _is_api_error(event.result):
            problem = event.error.message if isinstance(event.error, EventError) else event.error
            self.failure = problem or event.result or "; ".join(event.errors) or event.subtype
            if event.api_error_status and event.api_error_status != HTTPStatus.BAD_REQUEST:
                self.failure += f" (status {event.api_error_status})"
                self.failure_code = code_of_status(event.api_error_status)
            return
        if not event.result.strip():
            raise self.fault("ended without an answer.", Code.EMPTY_RESPONSE)
        if not self.reply.has_answer or not "".join(self._message).rstrip().endswith(event.result.rstrip()):
            self.reply.add(MessageBreak())
            self.reply.add(Text(event.result))
        self.completed = event.stop_reason not in ("max_tokens", "pause_turn")


def _quota_of(limit: _RateLimit) -> Quota:
    """Convert a rate-limit event to a quota.

    A window has a name such as "five_hour", or "seven_day_opus" for that of one family of models.
    """
    is_spent = limit.status == "rejected"
    used = {limit.rate_limit_type: _Window(1 if is_spent else limit.utilization, limit.resets_at)}
    windows = tuple(
        window_of(name, window.utilization * 100, window.resets_at)
        for name, window in (used | limit.unified_windows).items()
        if name and window.utilization is not None
    )
    if not is_spent:
        return Quota(windows)
    family = limit.rate_limit_type.rpartition("_")[2]
    return Quota(windows, limit.resets_at, family if family in ("opus", "sonnet", "haiku") else None)


def _is_api_error(text: str) -> bool:
    """Return whether a text is an API error, which qwen prints as if the model had said it."""
    return text.startswith("[API Error: ") and text.rstrip().endswith("]")
