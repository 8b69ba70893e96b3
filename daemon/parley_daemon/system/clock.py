"""The time, as messages and records give it."""

from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo


def iso_time(seconds: float) -> str:
    """From seconds since 1970."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def time_zone(env: Mapping[str, str]) -> tzinfo | None:
    """That of a process with this environment. None stands for the daemon's own."""
    try:
        return ZoneInfo(env["TZ"].removeprefix(":"))
    except (KeyError, ValueError, OSError):
        return None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
