"""What the events of one turn add up to."""

from collections.abc import Awaitable, Callable

from parley_daemon.agents.output.answer import AgentMessage, first_of_answer
from parley_daemon.agents.output.events import (
    AgentEvent,
    Discard,
    MessageBreak,
    Quota,
    Retry,
    SessionInfo,
    Text,
    ToolCall,
    UsageReport,
    Working,
)
from parley_daemon.agents.output.patience import Patience, RetryWatch
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

_BETWEEN_MESSAGES = "\n\n"
_USUAL_PATIENCE = Patience()


async def _never_full() -> None:
    pass


class Reply:
    """Takes a turn's events from a reader, keeps what they add up to, and passes them on to `on_event`.

    The `Text` that it passes on can be encoded, and joins to all that the agent said, with a blank line between
    messages. A `MessageBreak` is passed on just before the first text of each message. A runner that can pause its
    agent's output awaits `drain`, which returns once the text so far has been dealt with.
    """

    def __init__(
        self,
        on_event: Callable[[AgentEvent], None] = lambda _event: None,
        drain: Callable[[], Awaitable[None]] = _never_full,
        patience: Patience = _USUAL_PATIENCE,
    ) -> None:
        self.model: str | None = None
        self.session_id: str | None = None
        self.usage: UsageReport | None = None
        self.quota = Quota()
        self.length = 0
        self.retries = 0
        self.drain = drain
        self.last_printed: Callable[[], str] = lambda: ""
        """Gives the last lines that the CLI printed beside its answer. The runner sets it."""
        self._on_event = on_event
        self._bytes = 0
        self._previous: AgentMessage | None = None
        self.last_message = AgentMessage(start=0)
        self._is_between_messages = True
        self._retries = RetryWatch(patience)

    @property
    def has_answer(self) -> bool:
        """Whether anything was said after the last tool call. "Let me look" and then silence is no answer."""
        return self.last_message.has_words and not self._is_between_messages

    @property
    def answer_start(self) -> int:
        """Where the answer begins in all that the agent said."""
        return first_of_answer(self._previous, self.last_message).start

    def add(self, event: AgentEvent) -> None:
        """Take in one event. Raises if the text has grown too long, or if a fault that the CLI retries has lasted."""
        match event:
            case Text(text):
                self._add_text(text)
                return
            case MessageBreak():
                self._is_between_messages = True
                return
            case Discard():
                self.last_message.has_words = self.last_message.has_words and self._is_between_messages
                self._is_between_messages = True
                return
            case SessionInfo():
                self.model = event.model or self.model
                self.session_id = event.session_id or self.session_id
            case UsageReport():
                self.usage = event
            case Quota():
                self.quota = event
            case Retry():
                self.retries += 1
            case Working() | ToolCall():
                self._retries.clear()
        self._on_event(event)
        if isinstance(event, Retry) and self._retries.is_lasting(event):
            raise event.error

    def _add_text(self, text: str) -> None:
        if not text:
            return
        self._retries.clear()
        if self._is_between_messages:
            self._begin_message()
        text = repair(text)
        self._append(text)
        self.last_message.extend(text)

    def _begin_message(self) -> None:
        if self.length:
            self._append(_BETWEEN_MESSAGES)
        if self.last_message.has_words:
            self._previous = self.last_message
        self.last_message = AgentMessage(start=self.length)
        self._is_between_messages = False
        self._on_event(MessageBreak())

    def _append(self, text: str) -> None:
        self._bytes += len(text.encode())
        check_output_size(self._bytes)
        self._on_event(Text(text))
        self.length += len(text)


def check_output_size(size: int) -> None:
    if size > LIMITS.answer_bytes:
        message = f"The agent printed more than {LIMITS.answer_bytes:,} bytes."
        raise ParleyError.failure(Code.TOO_LARGE, message, "Ask for a shorter answer.", limit="answer_bytes")
