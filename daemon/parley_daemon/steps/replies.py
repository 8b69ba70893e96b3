"""Finds the JSON object that an agent was asked for, whatever it has written around it."""

import json
import re
from typing import Any

_OBJECT = re.compile(r'\{\s*+"')
_MOST_ATTEMPTS = 500
_DECODER = json.JSONDecoder(strict=False)


def last_object_with(key: str, reply: str) -> dict[str, Any] | None:
    for start in reversed(list(_OBJECT.finditer(reply))[-_MOST_ATTEMPTS:]):
        try:
            value = _DECODER.raw_decode(reply, start.start())[0]
        except (ValueError, RecursionError):
            continue
        if key in value:
            return dict(value)
    return None
