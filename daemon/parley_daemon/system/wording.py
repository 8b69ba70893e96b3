"""Small pieces of messages."""

from collections.abc import Sequence

from parley_protocol.codec import repair


def some_of(names: Sequence[str], most: int = 5) -> str:
    """As in "a, b and 1,200 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return repair(", ".join(names[:most])) + more
