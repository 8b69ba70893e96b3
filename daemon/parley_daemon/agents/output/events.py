"""What an agent does during a turn. A reader turns a CLI's output into these, and all else is derived from them."""

from typing import Literal

from msgspec import Struct

from parley_protocol.agents import Usage
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Action
from parley_protocol.usage import Window

ToolStatus = Literal["running", "completed", "failed"]

TOKEN_FIELDS = ("input_tokens", "output_tokens", "cached_tokens")


class SessionInfo(Struct, frozen=True):
    """The CLI has named its model, or its id for the conversation. None leaves what is known as it is."""

    model: str | None = None
    session_id: str | None = None


class Working(Struct, frozen=True):
    """A sign of life that is shown, and not stored."""

    activity: str = "thinking"


class MessageBreak(Struct, frozen=True):
    """The message so far is complete. Any further text begins a new one."""


class Discard(Struct, frozen=True):
    """The CLI has thrown the message so far away. It stays in the job's text, and is never part of the answer."""


class Text(Struct, frozen=True):
    """The next piece of the current message."""

    text: str


class ToolCall(Struct, frozen=True):
    """A tool call has begun or changed. A later event with the same `id` need only give what is new."""

    id: str
    tool: str | None = None
    action: Action | None = None
    target: str | None = None
    status: ToolStatus | None = None


class Retry(Struct, frozen=True):
    """A request to the model has failed, and the CLI will try again by itself."""

    error: ParleyError
    next_try_in: float = 0
    has_other_transport: bool = False
    """Whether the CLI will soon give up on this way of connecting, and try another."""


class Quota(Struct, frozen=True):
    """What the CLI says of its subscription. `resets_at` and `model` are given once a quota is spent."""

    windows: tuple[Window, ...] = ()
    resets_at: float | None = None
    model: str | None = None
    """A part of the names of the models that the spent quota is for, if it is not for all."""


class UsageReport(Struct, frozen=True):
    """What the turn has used so far. The CLI counts the fields in `cumulative` from the start of the conversation."""

    usage: Usage
    cumulative: tuple[str, ...] = ()


AgentEvent = SessionInfo | Working | MessageBreak | Discard | Text | ToolCall | Retry | Quota | UsageReport
