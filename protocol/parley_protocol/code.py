"""Messages of the `code` capability."""

from typing import Annotated

from msgspec import Meta, Struct

from parley_protocol.agents import Seconds
from parley_protocol.params import Params


def is_legacy_method(name: str) -> bool:
    """Return whether `name` is what a client from before the handshake calls `execute_code`."""
    return name.rpartition("/")[2] == "execute"


class CodeParams(Params, frozen=True):
    """The parameters of `execute_code`."""

    code: str
    language: str = "python"
    timeout: Seconds = 60
    cwd: Annotated[str | None, Meta(description="The worker moves there, unless the last `cwd` was the same.")] = None


class Execution(Struct):
    """The result of `execute_code`, also after an exception. `value` is the `repr` of a closing expression."""

    success: bool
    stdout: str
    stderr: str
    value: str | None
    duration: float
    truncated: bool
    timed_out: bool
    state_lost: Annotated[bool, Meta(description="The worker died or had to be ended, and its variables are gone.")]
