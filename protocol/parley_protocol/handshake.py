"""Client Hello, Server Hello, Ready.

Invariants:
- A connection is in exactly one state, and only moves forward.
- A refused step leaves the state as it was, so a client may correct its Hello and try again.
- Both ends walk the same table.
"""

from enum import Enum
from typing import Literal

from msgspec import Struct

from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import Limits
from parley_protocol.params import Params
from parley_protocol.versions import Version

Access = Literal["read", "write"]


class Software(Struct, frozen=True):
    """The name and version of a client or of the daemon."""

    name: str
    version: str


class ProtocolRange(Struct, frozen=True):
    """The protocol versions that a client can speak."""

    min: Version
    preferred: Version


class ClientHello(Struct, frozen=True, omit_defaults=True):
    """A client's first message. Unknown fields are ignored, so that a newer client can greet an older daemon."""

    client: Software
    protocol: ProtocolRange
    capabilities: dict[str, Version] = {}
    required: list[str] = []
    env: dict[str, str] | None = None
    max_access: Access = "write"
    roots: list[str] | None = None
    own_jobs_only: bool = False


class ServerHello(Struct, frozen=True):
    """The daemon's reply to a Client Hello: what the session has been given."""

    server: Software
    protocol: Version
    session_id: str
    capabilities: dict[str, Version]
    declined: dict[str, str]
    limits: Limits


class Ready(Params, frozen=True):
    """The last step of the handshake, and its reply."""

    session_id: str


class State(Enum):
    """How far a connection's handshake has come. The value says what to do next."""

    NEW = "send `initialize` first, or run a client that knows no handshake through `parley connect --legacy`"
    GREETED = "send `ready` next"
    READY = "the handshake is already complete"


class Step(Enum):
    """What a client can do to move a handshake on. The value names it in errors."""

    HELLO = "`initialize`"
    READY = "`ready`"
    CALL = "this method"


_TRANSITIONS = {
    (State.NEW, Step.HELLO): State.GREETED,
    (State.GREETED, Step.READY): State.READY,
    (State.READY, Step.CALL): State.READY,
}


def advance(state: State, step: Step) -> State:
    """Return the state that follows a step, or raise an error if the step is out of order."""
    try:
        return _TRANSITIONS[state, step]
    except KeyError:
        raise out_of_order(state, step) from None


def out_of_order(state: State, step: Step) -> ParleyError:
    return ParleyError(Code.HANDSHAKE, f"Handshake: {step.value} is out of order; {state.value}.")
