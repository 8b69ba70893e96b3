"""How much of its subscription is used. `codex exec` does not print that, but notes it in its record of the session."""

import contextlib
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from msgspec import Struct

from parley_daemon.agents.accounts.resets import window_of
from parley_daemon.agents.clis.codex.permissions import own_folder
from parley_daemon.agents.output.events import Quota
from parley_daemon.agents.turn import Turn

_TAIL_BYTES = 256 * 1024
_NAMES = {300: "five_hour", 7 * 24 * 60: "seven_day"}


class _Window(Struct):
    used_percent: float
    window_minutes: int | None = None
    resets_at: float | None = None


class _Limits(Struct):
    primary: _Window | None = None
    secondary: _Window | None = None


class _Payload(Struct):
    rate_limits: _Limits


class _Line(Struct):
    payload: _Payload


def last_quota(turn: Turn, session_id: str) -> Quota | None:
    """Return the last quota that codex has recorded for a session, if any."""
    for path in _records(turn, session_id):
        with contextlib.suppress(OSError, msgspec.MsgspecError), path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            for line in reversed(file.read().splitlines()):
                if b'"rate_limits":{' in line:
                    return _quota_of(msgspec.json.decode(line, type=_Line).payload.rate_limits)
    return None


def _records(turn: Turn, session_id: str) -> list[Path]:
    """Return the files that record a session. They are filed by the local day, and an id begins with its time."""
    with contextlib.suppress(ValueError, OverflowError):
        began = datetime.fromtimestamp(int(session_id.replace("-", "")[:12], 16) / 1000, UTC)
        days = [f"{began + timedelta(days=offset):%Y/%m/%d}" for offset in (0, -1, 1)]
        return [path for day in days for path in (own_folder(turn) / "sessions" / day).glob(f"*{session_id}.jsonl")]
    return []


def _quota_of(limits: _Limits) -> Quota:
    windows = []
    for place, window in (("primary", limits.primary), ("secondary", limits.secondary)):
        if window:
            minutes = window.window_minutes
            name = _NAMES.get(minutes, f"{minutes}_minute") if minutes else place
            windows.append(window_of(name, window.used_percent, window.resets_at))
    return Quota(tuple(windows))
