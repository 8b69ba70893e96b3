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
    name: str
    version: str


class ProtocolRange(Struct, frozen=True):
    min: Version
    preferred: Version


class ClientHello(Struct, frozen=True, omit_defaults=True):
    """Unknown fields are ignored, so that a newer client can greet an older daemon."""

    client: Software
    protocol: ProtocolRange
    capabilities: dict[str, Version] = {}
    required: list[str] = []
    env: dict[str, str] | None = None
    max_access: Access = "write"
    roots: list[str] | None = None


class ServerHello(Struct, frozen=True):
    server: Software
    protocol: Version
    session_id: str
    capabilities: dict[str, Version]
    declined: dict[str, str]
    limits: Limits


class Ready(Params, frozen=True):
    session_id: str


class State(Enum):
    NEW = "send `initialize` first, or run a client that knows no handshake through `parley connect --legacy`"
    GREETED = "send `ready` next"
    READY = "the handshake is already complete"


class Step(Enum):
    HELLO = "`initialize`"
    READY = "`ready`"
    CALL = "this method"


_TRANSITIONS = {
    (State.NEW, Step.HELLO): State.GREETED,
    (State.GREETED, Step.READY): State.READY,
    (State.READY, Step.CALL): State.READY,
}


def advance(state: State, step: Step) -> State:
    try:
        return _TRANSITIONS[state, step]
    except KeyError:
        raise out_of_order(state, step) from None


def out_of_order(state: State, step: Step) -> ParleyError:
    return ParleyError(Code.HANDSHAKE, f"Handshake: {step.value} is out of order; {state.value}.")
