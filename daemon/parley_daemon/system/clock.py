"""The time, as messages and records give it."""

from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo


def iso_time(seconds: float) -> str:
    """Format seconds since 1970 as an ISO 8601 time in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def time_zone(env: Mapping[str, str]) -> tzinfo | None:
    """Return the time zone of a process with this environment. None stands for the daemon's own."""
    try:
        return ZoneInfo(env["TZ"].removeprefix(":"))
    except (KeyError, ValueError, OSError):
        return None


def now() -> str:
    """Return the present time in ISO 8601, in UTC and to the millisecond."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
