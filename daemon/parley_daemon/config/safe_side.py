"""The settings that keep a consultation from being sent, and what becomes of them in a broken edit."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from parley_protocol.errors import closest

SAFE_SIDE = {"enabled": False, "auto_consult": False, "log_consultations": False, "sandbox_mode": True}

_SETTING = re.compile(r"""\b(\w{1,40})["']?[ \t]*[:=][ \t]*["']?(\w{1,8})\b""")
_MOST_READ = 20_000


def still_in_force(broken: Collection[str], before: Mapping[str, Any], text: str) -> dict[str, Any]:
    """Return values for the safety settings that are `broken`.

    Each keeps its value from `before`, or takes its safe value where `text` plainly meant that.
    """
    kept = {key: before[key] for key in SAFE_SIDE if key in broken and key in before}
    for name, word in _SETTING.findall(text[:_MOST_READ]) if broken else ():
        key = closest(name, SAFE_SIDE)
        if key and key in broken and closest(word, ("true", "false")) == str(SAFE_SIDE[key]).lower():
            kept[key] = SAFE_SIDE[key]
    return kept
