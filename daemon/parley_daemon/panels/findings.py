"""Reads findings out of an agent's reply, however it has wrapped them."""

import json
import re
from typing import Any, NamedTuple

from parley_protocol.codec import repair
from parley_protocol.panels import SEVERITIES, Finding, Severity

_OBJECT = re.compile(r'\{\s*+"')
_MOST_ATTEMPTS = 500
_MOST_FINDINGS = 200
_SYNONYMS: dict[str, Severity] = {
    **{severity: severity for severity in SEVERITIES},
    "blocker": "critical",
    "major": "high",
    "error": "high",
    "minor": "low",
    "nit": "info",
    "note": "info",
}


class Reading(NamedTuple):
    """`whole` is false when some or all of the reply could not be read, which is not the same as no findings."""

    findings: list[Finding]
    whole: bool


def read_findings(reply: str, agent: str) -> Reading:
    lists = _lists(reply)
    items: list[Any] = next((each for each in reversed(lists) if each), [])
    findings = [finding for item in items[:_MOST_FINDINGS] if (finding := _finding(item, agent))]
    if not items:  # an empty list counts only if no other mention of findings has gone unread
        return Reading([], whole=0 < len(lists) == reply.count('"findings"'))
    return Reading(findings, whole=len(findings) == len(items))


def _lists(reply: str) -> list[list[Any]]:
    decoder, lists, position = json.JSONDecoder(strict=False), [], 0
    for _ in range(_MOST_ATTEMPTS):
        if not (start := _OBJECT.search(reply, position)):
            break
        try:
            value, position = decoder.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            position = start.end()
            continue
        if isinstance(value.get("findings"), list):
            lists.append(value["findings"])
    return lists


def _finding(item: Any, agent: str) -> Finding | None:
    if not isinstance(item, dict):
        return None

    def text(key: str, most: int) -> str:
        return repair(item[key][:most]) if isinstance(item.get(key), str) else ""

    title = " ".join((text("title", 300) or text("detail", 100)).split())
    if not title:
        return None
    line = (
        re.match(r"\s*([0-9]{1,9})(?![0-9])", str(item["line"]))
        if isinstance(item.get("line"), (int, float, str))
        else None
    )
    return Finding(
        file=text("file", 1000).strip(),
        line=(int(line[1]) or None) if line else None,
        severity=_SYNONYMS.get(text("severity", 20).strip().lower(), "medium"),
        title=title,
        detail=text("detail", 4000).strip(),
        quote=text("quote", 4000),
        agents=[agent],
    )
