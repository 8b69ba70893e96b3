"""Merges the findings that are about the same thing, and ranks them."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from parley_daemon.features.review.quotes import LocatedFinding
from parley_protocol.reviews import SEVERITIES, Finding

_NEARBY_LINES = 3


def merge(findings: Iterable[LocatedFinding]) -> list[LocatedFinding]:
    """Of several about one thing, the most severe gives its words, and the others go under `also`."""
    groups: dict[tuple[str, bool], list[LocatedFinding]] = {}
    for new in sorted(findings, key=lambda each: _level(each.finding)):
        finding = new.finding
        neighbours = groups.setdefault((new.finding.file, new.finding.verified), [])
        if same := [old.finding for old in neighbours if _is_same_thing(old, new)]:
            _join(max(same, key=lambda other: likeness(other.title, finding.title)), finding)
        else:
            neighbours.append(new._replace(finding=replace(finding, agents=list(finding.agents), also=[])))
    return sorted((each for group in groups.values() for each in group), key=lambda each: rank(each.finding))


def _join(kept: Finding, other: Finding) -> None:
    (agent,) = other.agents
    kept.agents = sorted({*kept.agents, agent})
    if (other.title, other.detail) != (kept.title, kept.detail):
        kept.also.append(f"{agent}: {other.title}. {other.detail}".strip())


def _is_same_thing(old: LocatedFinding, new: LocatedFinding) -> bool:
    """Two agents that quote the same code, or much the same title close by. One agent's two points stay two."""
    one = old.finding
    other = new.finding
    distance = max(old.lines[0] - new.lines[-1], new.lines[0] - old.lines[-1], 0)
    if other.agents[0] in one.agents:
        return distance == 0 and one.title == other.title
    if other.verified and distance == 0 and max(len(old.lines), len(new.lines)) <= _NEARBY_LINES:
        # A nit and a hole can share a line, and merging them would make up an agreement.
        words_in_common = likeness(f"{one.title} {one.detail}", f"{other.title} {other.detail}") >= 0.25
        return words_in_common or abs(_level(one) - _level(other)) <= 2
    return distance <= _NEARBY_LINES and likeness(one.title, other.title) >= 0.5


def likeness(one: str, other: str) -> float:
    ours, theirs = (set(re.findall(r"\w{3,}", text.lower())) for text in (one, other))
    return len(ours & theirs) / (min(len(ours), len(theirs)) or 1)


def _level(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)


def is_reproduced(finding: Finding) -> bool:
    return finding.proof is not None and finding.proof.status == "reproduced"


def rank(finding: Finding) -> tuple[object, ...]:
    standing = finding.dismissed, not is_reproduced(finding), not finding.verified
    return *standing, _level(finding), -len(finding.agents), finding.file, finding.line or 0
