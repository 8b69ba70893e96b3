"""Checks findings against the code, merges those about the same thing, and ranks them."""

import bisect
import itertools
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from parley_daemon.panels.changes import Changes
from parley_protocol.panels import SEVERITIES, Finding

_CONTEXT_LINES = 2
_NEARBY_LINES = 3
_MOST_PLACES = 1000


class _Placed(NamedTuple):
    finding: Finding
    lines: range


class _Source:
    """A file with its white space folded, since agents seldom quote indentation faithfully."""

    def __init__(self, text: str) -> None:
        self.lines = text.removesuffix("\n").split("\n")
        folded = [f"{' '.join(words)} " if (words := line.split()) else "" for line in self.lines]
        self._text = "".join(folded)
        self._ends = list(itertools.accumulate(map(len, folded)))

    def places(self, quote: str) -> Iterator[range]:
        needle, at = " ".join(quote.split()), -1
        while needle and (at := self._text.find(needle, at + 1)) >= 0:
            yield range(bisect.bisect(self._ends, at) + 1, bisect.bisect(self._ends, at + len(needle) - 1) + 2)

    def excerpt(self, lines: range) -> str:
        shown = range(max(lines[0] - _CONTEXT_LINES, 1), min(lines[:10][-1] + _CONTEXT_LINES, len(self.lines)) + 1)
        return "\n".join(f"{'>' if n in lines else ' '} {n:>4}  {self.lines[n - 1][:200]}".rstrip() for n in shown)


async def check(findings: list[Finding], changes: Changes) -> list[Finding]:
    sources: dict[str, _Source | None] = {}
    groups: list[_Placed] = []
    for finding in findings:
        lines = range(finding.line or 0, (finding.line or 0) + 1)
        for file in _spellings(finding.file, f"{changes.root}/"):
            if file not in sources:
                text = await changes.text_of(file)
                sources[file] = None if text is None else _Source(text)
            if source := sources[file]:
                finding.file = file
                lines = _verify(finding, source) or lines
                break
        _merge(_Placed(finding, lines), groups)
    return sorted((group.finding for group in groups), key=_rank)


def _spellings(file: str, root: str) -> list[str]:
    """As given, and without the prefix that a diff puts on it."""
    path = posixpath.normpath(file.removeprefix(root))
    return [] if path.startswith(("/", "../")) else [path, *([path[2:]] if path.startswith(("a/", "b/")) else [])]


def _verify(finding: Finding, source: _Source) -> range | None:
    """Of the places where the quote stands, the one nearest to the line that the agent gave."""
    claimed = finding.line or 0
    for quote in (finding.quote, re.sub(r"^\+", "", finding.quote, flags=re.M)):  # it may be copied from the diff
        if places := list(itertools.islice(source.places(quote), _MOST_PLACES)):
            lines = min(places, key=lambda place: 0 if claimed in place else abs(place[0] - claimed))
            finding.line = claimed if claimed in lines else lines[0]
            finding.verified, finding.excerpt = True, source.excerpt(lines)
            return lines
    return None


def _merge(new: _Placed, groups: list[_Placed]) -> None:
    same = [group.finding for group in groups if _same_thing(group, new)]
    if not same:
        groups.append(new)
        return
    kept, finding = max(same, key=lambda other: _likeness(other, new.finding)), new.finding
    kept.severity = min(kept.severity, finding.severity, key=SEVERITIES.index)
    if finding.agents[0] not in kept.agents:
        kept.agents.append(finding.agents[0])
    if (finding.title, finding.detail) != (kept.title, kept.detail):
        kept.also.append(f"{finding.agents[0]}: {finding.title}. {finding.detail}".strip())


def _same_thing(old: _Placed, new: _Placed) -> bool:
    """Two agents that quote the same code, or much the same title close by. One agent's two points stay two."""
    if (old.finding.file, old.finding.verified) != (new.finding.file, new.finding.verified):
        return False
    distance = max(old.lines[0] - new.lines[-1], new.lines[0] - old.lines[-1], 0)
    if new.finding.agents[0] in old.finding.agents:
        return distance == 0 and old.finding.title == new.finding.title
    if new.finding.verified and distance == 0 and max(len(old.lines), len(new.lines)) <= _NEARBY_LINES:
        return True
    return distance <= _NEARBY_LINES and _likeness(old.finding, new.finding) >= 0.5


def _likeness(one: Finding, other: Finding) -> float:
    ours, theirs = (set(re.findall(r"\w{3,}", finding.title.lower())) for finding in (one, other))
    return len(ours & theirs) / (min(len(ours), len(theirs)) or 1)


def _rank(finding: Finding) -> tuple[bool, int, int, str, int]:
    return (
        not finding.verified,
        SEVERITIES.index(finding.severity),
        -len(finding.agents),
        finding.file,
        finding.line or 0,
    )
