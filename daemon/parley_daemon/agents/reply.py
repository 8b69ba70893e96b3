"""What an agent has said so far. Readers and drivers fill it in; the job passes it on."""

from collections.abc import Callable

from parley_daemon.agents.faults import RetryWatch
from parley_protocol.agents import Usage
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

TOKEN_FIELDS = ("input_tokens", "output_tokens", "cached_tokens")

_LONGEST_REMARK = 1000


class Reply:
    """The text only grows. The answer is its last message; before that come the remarks between tool calls.

    A long message is no remark: an agent may give its findings, tick off a list, and end with "Done."
    """

    def __init__(self, on_text: Callable[[str], None], on_activity: Callable[[str], None]) -> None:
        self.model: str | None = None
        self.session_id: str | None = None
        self.usage: Usage | None = None
        self.running_totals: tuple[str, ...] = ()
        """The fields of `usage` that the CLI counts from the start of the conversation."""
        self.length = 0
        self.answer_start = 0
        self._has_words = False
        self._bytes = 0
        self._new_message = False
        self._retries = RetryWatch()
        self._on_text = on_text
        self._on_activity = on_activity

    @property
    def has_answer(self) -> bool:
        """Whether anything was said after the last tool call. "Let me look" and then silence is no answer."""
        return self._has_words and not self._new_message

    def begin_message(self) -> None:
        self._new_message = True

    def write(self, text: str) -> None:
        if not text:
            return
        if self._new_message and self.length:
            self._append("\n\n")
            self._has_words = False
            if self.length - self.answer_start <= _LONGEST_REMARK:
                self.answer_start = self.length
        self._new_message = False
        self._has_words = self._has_words or not text.isspace()
        self._append(repair(text))
        self.working("answering")

    def working(self, activity: str) -> None:
        self._retries.clear()
        self._on_activity(repair(activity[:1000]))

    def retrying(self, fault: ParleyError, next_try_in: float = 0) -> None:
        """Note that the CLI will try again by itself. Raises `fault` once it has lasted."""
        if self._retries.is_lasting(fault.code, next_try_in):
            raise fault
        self._on_activity(f"retrying ({fault.error_type})")

    def _append(self, text: str) -> None:
        self._bytes += len(text.encode())
        check_output_size(self._bytes)
        self._on_text(text)
        self.length += len(text)


def check_output_size(size: int) -> None:
    if size > LIMITS.answer_bytes:
        message = f"The agent printed more than {LIMITS.answer_bytes:,} bytes."
        raise ParleyError.failure(Code.TOO_LARGE, message, "Ask for a shorter answer.", limit="answer_bytes")
