"""Reads findings out of an agent's reply, however it has wrapped and worded them."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from parley_common.documents import plain_json
from parley_protocol.codec import repair
from parley_protocol.reviews import Finding, Severity

_OBJECT = re.compile(r'\{\s*+"')
_LIST_OF_OBJECTS = re.compile(r'\[\s*+\{\s*+"')
# Unless it only repeats the shape that was asked for, with its dots.
_MENTION = re.compile(r'"findings"\s*+:(?!\s*+\[\s*+(?:\{\s*+"file"\s*+:\s*+)?\.\.\.)')
_NEGATED = re.compile(r"\b(?:non|not)\W+(?:an? )?\w+")  # "non-blocking"
_MOST_ATTEMPTS = 500
_MOST_FINDINGS = 200
_DECODER = json.JSONDecoder(strict=False)

# Besides Parley's own, the words that the review prompts of codex, claude and qwen ask for.
_DETAIL_KEYS = ("summary", "detail", "details", "description", "message", "body", "failure_scenario", "failureScenario")
_FILE_KEYS = ("file", "path", "filename", "file_path", "absolute_file_path", "location")
_LINE_KEYS = ("line", "start", "start_line", "line_start", "line_number")

_SEVERITY_WORDS: dict[Severity, str] = {
    "critical": "critical blocker blocking fatal p0",
    "high": "high major severe serious important error p1",
    "medium": "medium moderate warning p2",
    "low": "low minor p3",
    "info": "info informational nit nitpick note suggestion trivial nice p4",
}
_SEVERITIES = {word: severity for severity, words in _SEVERITY_WORDS.items() for word in words.split()}


class Reading(NamedTuple):
    """The findings in a reply. It is not `whole` if some of it could not be read, which differs from no findings."""

    findings: list[Finding]
    whole: bool


def read_findings(reply: str, agent: str) -> Reading:
    """Every list in the reply counts: a finding too many gets checked, and one too few goes unnoticed."""
    reading = _read(reply, agent)
    start = _OBJECT.search(reply)
    if reading.whole or start is None:
        return reading
    # Once more without comments and trailing commas. A quotation mark in the prose before it would open a string.
    mended = _read(reply[: start.start()] + plain_json(reply[start.start() :]), agent)
    return mended if mended.whole or len(mended.findings) > len(reading.findings) else reading


def _read(reply: str, agent: str) -> Reading:
    reports = list(_reports(reply))
    if not reports and not _MENTION.search(reply):
        start = _LIST_OF_OBJECTS.search(reply)
        bare = _value_at(reply, start.start())[0] if start else None
        reports = [{"findings": bare}] if bare and all(map(_looks_like_a_finding, bare)) else []
    items = [item for report in reports for item in report["findings"]]
    findings = [finding for item in items[:_MOST_FINDINGS] if (finding := _finding(item, agent))]
    all_were_read = len(findings) == len(items) and len(reports) >= len(_MENTION.findall(reply))
    return Reading(findings, whole=bool(reports) and all_were_read and not any(map(_is_falsely_empty, reports)))


def _reports(reply: str) -> Iterator[dict[str, Any]]:
    position = 0
    for _ in range(_MOST_ATTEMPTS):
        if not (start := _OBJECT.search(reply, position)):
            return
        value, end = _value_at(reply, start.start())
        if value and isinstance(value.get("findings"), list):
            yield value
            position = end
        else:  # it may be wrapped in another object
            position = start.end()


def _keys(item: Any) -> set[str]:
    return set(item) if isinstance(item, dict) else set()


def _looks_like_a_finding(item: Any) -> bool:
    return any(keys <= _keys(item) for keys in ({"title", "severity"}, {"title", "code_location"}, {"file", "summary"}))


def _value_at(reply: str, position: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(reply, position)
    except (ValueError, RecursionError):
        return None, position


def _is_falsely_empty(report: dict[str, Any]) -> bool:
    """It says that the review failed, or has its findings under another key."""
    others = (item for value in report.values() if isinstance(value, list) for item in value)
    elsewhere = any(_keys(item) & {"title", "severity", "line"} for item in others)
    is_condemned = "incorrect" in str(report.get("overall_correctness"))
    return not report["findings"] and (elsewhere or is_condemned or bool(report.get("error")))


def _finding(item: Any, agent: str) -> Finding | None:
    if not isinstance(item, dict):
        return None
    detail = "\n\n".join(dict.fromkeys(filter(None, (_text(item, key).strip() for key in _DETAIL_KEYS))))[:4000]
    title = " ".join((_text(item, "title", "short_summary", "shortSummary", "summary")[:300] or detail[:100]).split())
    if not title:
        return None
    detail = "" if detail == title and "summary" in item else detail
    rating = _rating(item, title)
    words = re.findall(r"[a-z0-9]+", _NEGATED.sub("", rating.lower()))
    severity = next(filter(None, map(_SEVERITIES.get, words)), None)
    if rating and not severity:
        detail = f"{detail} (Its severity was given as {rating!r}.)".lstrip()
    file, line = _place(item)
    quote = _text(item, "quote", "code", "snippet")
    return Finding(
        file=file, line=line, severity=severity or "medium", title=title, detail=detail, quote=quote, agents=[agent]
    )


def _rating(item: dict[str, Any], title: str) -> str:
    """codex has a `priority` from 0 to 3, and a title that begins with "[P0]"."""
    priority = item.get("priority")
    if isinstance(priority, int) or (isinstance(priority, str) and priority.isdecimal()):
        priority = f"P{priority}"
    tag = re.match(r"\[(P\d)\]", title)
    return (_text(item, "severity") or _text({"priority": priority}, "priority") or (tag[1] if tag else ""))[:100]


def _text(item: dict[str, Any], *keys: str) -> str:
    """Under the first of `keys` that has any. A list of strings is taken for lines."""
    for value in map(item.get, keys):
        lines = value if isinstance(value, list) else [value]
        if text := "\n".join(line for line in lines if isinstance(line, str)):
            return repair(text[:4000])
    return ""


def _place(item: dict[str, Any]) -> tuple[str, int | None]:
    for key in ("code_location", "location", "line_range"):
        item = {**item[key], **item} if isinstance(item.get(key), dict) else item
    file, *after = re.split(r":(?=[0-9][0-9:-]*$)", _text(item, *_FILE_KEYS)[:1000].strip(" `\n"))
    lines = (item[key] for key in _LINE_KEYS if isinstance(item.get(key), (int, float, str)))
    given = next(lines, next(iter(after), ""))
    number = re.match(r"\s*L?([0-9]{1,9})(?![0-9])", str(given))
    return file, (int(number[1]) or None) if number else None
