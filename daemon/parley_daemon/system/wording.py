"""Small pieces of messages."""

from collections.abc import Sequence

from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError, Refusal


def some_of(names: Sequence[str], most: int = 5) -> str:
    """Join the first few names and count the rest, as in "a, b and 1,200 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return repair(", ".join(names[:most])) + more


def counted(count: int, singular: str, plural: str) -> str:
    """Return a number with the words that go with it, as in "1 test fails" and "1,200 tests fail"."""
    return f"{count:,} {singular if count == 1 else plural}"


def refusal(message: str, suggestion: str, error_type: Refusal = "invalid_params") -> ParleyError:
    """Return the error for a request that is well formed, but makes no sense as things are."""
    return ParleyError(Code.INVALID_PARAMS, message, {"error_type": error_type, "suggestion": suggestion})


def still_running(job_id: str, status: str) -> ParleyError:
    """Return the error for a request that must wait until a job has ended."""
    return refusal(f"{job_id} is still {status}.", f"Wait for it with `parley jobs watch {job_id}`.", "still_running")
