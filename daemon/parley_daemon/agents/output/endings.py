"""How the model's last reply really ended. gemini and qwen report success after one that was cut off or sent twice."""

from msgspec import Struct

from parley_daemon.agents.output.events import Discard, Text
from parley_daemon.agents.output.readers import FaultFactory
from parley_daemon.agents.output.reply import Reply
from parley_protocol.errors import Code

_WHOLE = ("stop", "tool_calls", "function_call")
_TOO_LONG = ("max_tokens", "length")


class Ending(Struct, frozen=True):
    """What a CLI's own log says of the last reply."""

    finish_reason: str | None
    """As the provider spells it. None if the stream just stopped."""
    text: str | None = None
    """The whole reply, where the CLI may have passed on parts of it that it then threw away."""


def apply_ending(ending: Ending | None, reply: Reply, fault: FaultFactory) -> None:
    """Raise if the reply was cut off, and correct its text if that differs. With no `ending`, do nothing."""
    if ending is None:
        return
    reason = (ending.finish_reason or "").lower()
    if reason in _TOO_LONG:
        raise fault("the model reached its output limit before the end of its answer.", Code.TRUNCATED)
    if reason not in _WHOLE:
        cause = f"finish reason {ending.finish_reason}" if reason else "no finish reason"
        raise fault(f"the model stopped before the end of its answer ({cause}).", Code.TRUNCATED)
    if ending.text and ending.text.strip() and not reply.last_message.has_text(ending.text):
        reply.add(Discard())
        reply.add(Text(ending.text))
