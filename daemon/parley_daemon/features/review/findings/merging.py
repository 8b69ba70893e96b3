"""Merges the findings that are about the same thing, and ranks them."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from parley_daemon.features.review.findings.quotes import LocatedFinding
from parley_protocol.reviews import SEVERITIES, Finding

_NEARBY_LINES = 3


def merge(findings: Iterable[LocatedFinding]) -> list[LocatedFinding]:
    """Merge the findings that are about the same thing, and return them ranked.

    The most severe of a group gives its title and detail, and the others are listed under `also`.
    """
    groups: dict[tuple[str, bool], list[LocatedFinding]] = {}
    for new in sorted(findings, key=lambda each: _severity_index(each.finding)):
        finding = new.finding
        group = groups.setdefault((new.finding.file, new.finding.verified), [])
        if same := [old.finding for old in group if _is_same_thing(old, new)]:
            _join(max(same, key=lambda other: similarity(other.title, finding.title)), finding)
        else:
            group.append(new._replace(finding=replace(finding, agents=list(finding.agents), also=[])))
    return sorted((each for group in groups.values() for each in group), key=lambda each: rank(each.finding))


def _join(kept: Finding, other: Finding) -> None:
    """Add the agent of `other` to `kept`, and its words too if they differ."""
    (agent,) = other.agents
    kept.agents = sorted({*kept.agents, agent})
    if (other.title, other.detail) != (kept.title, kept.detail):
        kept.also.append(f"{agent}: {other.title}. {other.detail}".strip())


def _is_same_thing(old: LocatedFinding, new: LocatedFinding) -> bool:
    """Return whether two findings in one file are about the same thing.

    They are if two agents quote the same code, or give much the same title close by. Two findings of one agent stay
    apart unless one repeats the other.
    """
    one = old.finding
    other = new.finding
    distance = max(old.lines[0] - new.lines[-1], new.lines[0] - old.lines[-1], 0)
    if other.agents[0] in one.agents:
        return distance == 0 and one.title == other.title
    if other.verified and distance == 0 and max(len(old.lines), len(new.lines)) <= _NEARBY_LINES:
        # A remark on style and a security hole can share a line. Merging them would claim that the agents agree.
        words_in_common = similarity(f"{one.title} {one.detail}", f"{other.title} {other.detail}") >= 0.25
        return words_in_common or abs(_severity_index(one) - _severity_index(other)) <= 2
    return distance <= _NEARBY_LINES and similarity(one.title, other.title) >= 0.5


def similarity(one: str, other: str) -> float:
    """Return the share of words that two texts have in common, from 0 to 1, measured on the one with fewer."""
    ours, theirs = (set(re.findall(r"\w{3,}", text.lower())) for text in (one, other))
    return len(ours & theirs) / (min(len(ours), len(theirs)) or 1)


def _severity_index(finding: Finding) -> int:
    """Return 0 for the most severe findings, and more for less severe ones."""
    return SEVERITIES.index(finding.severity)


def is_reproduced(finding: Finding) -> bool:
    return finding.proof is not None and finding.proof.status == "reproduced"


def rank(finding: Finding) -> tuple[object, ...]:
    """Return a finding's sort key.

    Those that are not dismissed come first, then the reproduced, the verified, the more severe, and those that more
    agents found.
    """
    standing = finding.dismissed, not is_reproduced(finding), not finding.verified
    return *standing, _severity_index(finding), -len(finding.agents), finding.file, finding.line or 0
