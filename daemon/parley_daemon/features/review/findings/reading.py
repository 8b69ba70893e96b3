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
# The key "findings", except where the reply only repeats the prompt's example, with its "...".
_MENTION = re.compile(r'"findings"\s*+:(?!\s*+\[\s*+(?:\{\s*+"file"\s*+:\s*+)?\.\.\.)')
_NEGATED = re.compile(r"\b(?:non|not)\W+(?:an? )?\w+")  # "non-blocking"
_ADMISSION = re.compile(
    r"""\b(?:I|we)\ (?:could\ not|couldn.t|cannot|can.t|(?:was|were|am|are)(?:\ un|\ not\ |n.t\ )able\ to)
        \ (?:fully\ )?(?:read|access|open|review|inspect)\b
    | \bnot\ an?\ (?:complete|full)\ review | \b(?:incomplete|partial)\ review
    | \breview\ is\ (?:incomplete|partial|not\ complete)""",
    re.I | re.X,
)
_REASON_CHARACTERS = 500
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
    """The findings in a reply.

    `whole` is False if some of it could not be read, which is not the same as no findings.
    """

    findings: list[Finding]
    whole: bool
    incomplete: str | None = None
    """The reviewer's own words for why it has not done the whole review."""


def read_findings(reply: str, agent: str) -> Reading:
    """Return the findings in an agent's reply.

    Every list of findings in it counts: one finding too many is verified later, but one too few would go unnoticed.
    """
    reading = _read_as_written(reply, agent)
    start = _OBJECT.search(reply)
    if reading.whole or start is None:
        return reading
    # Once more without comments and trailing commas. A quotation mark in the prose before it would open a string.
    mended = _read_as_written(reply[: start.start()] + plain_json(reply[start.start() :]), agent)
    return mended if mended.whole or len(mended.findings) > len(reading.findings) else reading


def _why_incomplete(reply: str) -> str | None:
    """Return the words in which a reviewer says that it could not do the whole review, if it does.

    It is asked to say so under "incomplete", but may do it in a sentence outside its findings.
    """
    remarks = []
    position = 0
    for report, start, end in _reports(reply):
        answer = report.get("incomplete")
        if answer is True or report.get("complete") is False:
            return "It gave no reason."
        if isinstance(answer, str) and answer.strip(" .").lower() not in ("", "no", "none", "null", "false", "n/a"):
            return repair(answer[:_REASON_CHARACTERS])
        remarks += [reply[position:start], *(value for value in report.values() if isinstance(value, str))]
        position = end
    sentences = re.split(r"(?<=[.!?])\s|\n", "\n".join((*remarks, reply[position:] if position else "")))
    return next((repair(each.strip()[:_REASON_CHARACTERS]) for each in sentences if _ADMISSION.search(each)), None)


def _read_as_written(reply: str, agent: str) -> Reading:
    """Return the findings in a reply, without mending its JSON."""
    reports = [report for report, _, _ in _reports(reply)]
    if not reports and not _MENTION.search(reply):
        start = _LIST_OF_OBJECTS.search(reply)
        bare = _value_at(reply, start.start())[0] if start else None
        reports = [{"findings": bare}] if bare and all(map(_looks_like_a_finding, bare)) else []
    items = [item for report in reports for item in report["findings"]]
    findings = [finding for item in items[:_MOST_FINDINGS] if (finding := _finding(item, agent))]
    all_were_read = len(findings) == len(items) and len(reports) >= len(_MENTION.findall(reply))
    is_whole = bool(reports) and all_were_read and not any(map(_is_falsely_empty, reports))
    return Reading(findings, is_whole, _why_incomplete(reply))


def _reports(reply: str) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Yield each JSON object in the reply that has a list under "findings", with where it starts and ends."""
    position = 0
    for _ in range(_MOST_ATTEMPTS):
        if not (start := _OBJECT.search(reply, position)):
            return
        value, end = _value_at(reply, start.start())
        if value and isinstance(value.get("findings"), list):
            yield value, start.start(), end
            position = end
        else:  # it may be wrapped in another object
            position = start.end()


def _keys(item: Any) -> set[str]:
    return set(item) if isinstance(item, dict) else set()


def _looks_like_a_finding(item: Any) -> bool:
    return any(keys <= _keys(item) for keys in ({"title", "severity"}, {"title", "code_location"}, {"file", "summary"}))


def _value_at(reply: str, position: int) -> tuple[Any, int]:
    """Return the JSON value that starts at `position`, and where it ends. The value is None if there is none."""
    try:
        return _DECODER.raw_decode(reply, position)
    except (ValueError, RecursionError):
        return None, position


def _is_falsely_empty(report: dict[str, Any]) -> bool:
    """Return whether a report has no findings, yet says that something is wrong or lists findings under another key."""
    others = (item for value in report.values() if isinstance(value, list) for item in value)
    elsewhere = any(_keys(item) & {"title", "severity", "line"} for item in others)
    says_incorrect = "incorrect" in str(report.get("overall_correctness"))
    return not report["findings"] and (elsewhere or says_incorrect or bool(report.get("error")))


def _finding(item: Any, agent: str) -> Finding | None:
    """Convert one item of a report to a finding. Return None if it has nothing to serve as a title."""
    if not isinstance(item, dict):
        return None
    detail = "\n\n".join(dict.fromkeys(filter(None, (_text_under(item, key).strip() for key in _DETAIL_KEYS))))[:4000]
    title = " ".join(
        (_text_under(item, "title", "short_summary", "shortSummary", "summary")[:300] or detail[:100]).split()
    )
    if not title:
        return None
    detail = "" if detail == title and "summary" in item else detail
    rating = _stated_severity(item, title)
    words = re.findall(r"[a-z0-9]+", _NEGATED.sub("", rating.lower()))
    severity = next(filter(None, map(_SEVERITIES.get, words)), None)
    if rating and not severity:
        detail = f"{detail} (Its severity was given as {rating!r}.)".lstrip()
    file, line = _file_and_line(item)
    quote = _text_under(item, "quote", "code", "snippet")
    return Finding(
        file=file, line=line, severity=severity or "medium", title=title, detail=detail, quote=quote, agents=[agent]
    )


def _stated_severity(item: dict[str, Any], title: str) -> str:
    """Return the severity in the agent's own words.

    Codex gives a `priority` from 0 to 3, and a title like "[P0] ...".
    """
    priority = item.get("priority")
    if isinstance(priority, int) or (isinstance(priority, str) and priority.isdecimal()):
        priority = f"P{priority}"
    tag = re.match(r"\[(P\d)\]", title)
    return (
        _text_under(item, "severity") or _text_under({"priority": priority}, "priority") or (tag[1] if tag else "")
    )[:100]


def _text_under(item: dict[str, Any], *keys: str) -> str:
    """Return the text under the first of `keys` that has any. A list of strings is joined as lines."""
    for value in map(item.get, keys):
        lines = value if isinstance(value, list) else [value]
        if text := "\n".join(line for line in lines if isinstance(line, str)):
            return repair(text[:4000])
    return ""


def _file_and_line(item: dict[str, Any]) -> tuple[str, int | None]:
    """Return the file and the line that an item names, in any of the forms that agents use."""
    for key in ("code_location", "location", "line_range"):
        item = {**item[key], **item} if isinstance(item.get(key), dict) else item
    file, *after = re.split(r":(?=[0-9][0-9:-]*$)", _text_under(item, *_FILE_KEYS)[:1000].strip(" `\n"))
    lines = (item[key] for key in _LINE_KEYS if isinstance(item.get(key), (int, float, str)))
    given = next(lines, next(iter(after), ""))
    number = re.match(r"\s*L?([0-9]{1,9})(?![0-9])", str(given))
    return file, (int(number[1]) or None) if number else None
