"""Reads when a spent quota comes back, from the words in which a CLI reports it."""

import contextlib
import re
import time
from datetime import UTC, datetime, tzinfo

from parley_daemon.system.clock import iso_time
from parley_protocol.usage import Window

_LONGEST_WAIT = 40 * 24 * 3600
_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d{1,6}(?:\.\d+)?) ?(d|h|m(?!s|illi)|s)[a-z]*"
_AFTER = re.compile(rf"(?:resets?|again|retry) (?:after|in) ((?:{_AMOUNT},? ?)+)", re.I)
_IN_UTC = re.compile(r"resets? at (\d{4}-)?(\d\d-\d\d)[ T](\d\d:\d\d:\d\d) ?(?:UTC|Z)", re.I)
_LOCAL = re.compile(r"again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", re.I)
_ONE_MODELS = re.compile(r"(on|for) this model|per model|limit for [\w.-]*\d", re.I)


def reset_time(message: str, zone: tzinfo | None) -> float | None:
    """Return when a message says that the quota comes back, in seconds since 1970. `zone` is the CLI's own."""
    with contextlib.suppress(ValueError, OverflowError):
        if (moment := _read(message, zone)) and is_plausible(moment):
            return moment
    return None


def is_plausible(moment: float) -> bool:
    return 0 < moment - time.time() < _LONGEST_WAIT


def window_of(name: str, used_percent: float, resets_at: float | None) -> Window:
    reset = iso_time(resets_at) if resets_at and 0 < resets_at < time.time() + _LONGEST_WAIT else None
    return Window(name, round(used_percent, 1), reset)


def is_about_one_model(message: str) -> bool:
    return bool(_ONE_MODELS.search(message))


def _read(message: str, zone: tzinfo | None) -> float | None:
    now = datetime.now(zone)
    if after := _AFTER.search(message):  # gemini: "reset after 2h16m3s"
        amounts = re.findall(_AMOUNT, after[1].lower())
        return now.timestamp() + sum(float(number) * _UNITS[unit] for number, unit in amounts)
    if found := _IN_UTC.search(message):  # qwen: "reset at 07-27 09:25:00 UTC"
        years = [found[1]] if found[1] else [f"{now.year}-", f"{now.year + 1}-"]
        moments = [datetime.fromisoformat(f"{year}{found[2]}T{found[3]}").replace(tzinfo=UTC) for year in years]
        return next(filter(is_plausible, map(datetime.timestamp, moments)), None)
    if found := _LOCAL.search(message):  # codex: "again at 5:00 PM", or "again at Dec 27th, 2026 5:00 PM"
        day = datetime.strptime(f"{found[1]} {found[2]}", "%b %d %Y") if found[1] else now
        moment = datetime.combine(day.date(), datetime.strptime(found[3], "%I:%M %p").time(), zone)
        return moment.timestamp()
    return None
