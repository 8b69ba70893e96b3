"""Merges the findings that are about the same thing, and ranks them."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from parley_common.review_report import is_reproduced
from parley_daemon.features.review.findings.quotes import LocatedFinding
from parley_protocol.reviews import SEVERITIES, Finding

_NEARBY_LINES = 3
_CALL = re.compile(r"(\w+)\s*\(")

Group = list[LocatedFinding]


def merge(reports: Iterable[LocatedFinding]) -> list[LocatedFinding]:
    """Merge the reports that are about the same thing, and return the findings ranked."""
    by_file: dict[tuple[str, bool], list[Group]] = {}
    for new in sorted(reports, key=_severity_index):
        groups = by_file.setdefault((new.finding.file, new.finding.verified), [])
        if same := [group for group in groups if _is_same_thing(group, new)]:
            max(same, key=lambda group: similarity(group[0].finding.title, new.finding.title)).append(new)
        else:
            groups.append([new])
    groups = _with_call_sites([group for groups in by_file.values() for group in groups])
    return sorted(map(as_one, groups), key=lambda each: rank(each.finding))


def as_one(reports: Sequence[LocatedFinding]) -> LocatedFinding:
    """Return one finding for several reports, as severe as the worst.

    The most severe of the verified ones gives its place and its words, and the others go under `also`.
    """
    first, *others = sorted(reports, key=lambda each: (not each.finding.verified, _severity_index(each)))
    severity = SEVERITIES[min(map(_severity_index, reports))]
    wording = first.finding.title, first.finding.detail
    differing = [each.finding for each in others if (each.finding.title, each.finding.detail) != wording]
    also = [f"{', '.join(each.agents)}: {each.title}. {each.detail}".strip() for each in differing]
    finding = replace(first.finding, severity=severity, agents=sorted(_agents(reports)), also=also)
    return replace(first, finding=finding, reports=(first, *others))


def _is_same_thing(group: Group, new: LocatedFinding) -> bool:
    """Return whether a report is about the same thing as a group in its file.

    It is if two agents quote the same code, or give much the same title close by. Two reports of one agent stay apart
    unless one repeats the other.
    """
    old = group[0]
    one = old.finding
    other = new.finding
    distance = max(old.lines[0] - new.lines[-1], new.lines[0] - old.lines[-1], 0)
    if not _agents(group).isdisjoint(other.agents):
        return distance == 0 and one.title == other.title
    if other.verified and distance == 0:
        # A remark on style and a security hole can share a line. Merging them would claim that the agents agree.
        are_both_short = max(len(old.lines), len(new.lines)) <= _NEARBY_LINES
        is_same_place = are_both_short or old.lines[0] == new.lines[0] or one.line == other.line
        if _words_in_common(one, other) >= 0.25 or (is_same_place and _are_about_as_severe(old, new)):
            return True
    return distance <= _NEARBY_LINES and similarity(one.title, other.title) >= 0.5


def _with_call_sites(groups: list[Group]) -> list[Group]:
    """Return the groups, with each that reports a fault at a call added to one that reports it in the function."""
    by_function: dict[str, list[Group]] = {}
    for group in groups:
        by_function.setdefault(group[0].quoted.function, []).append(group)
    for site in groups:
        called = _CALL.findall(" ".join(site[0].quoted.code))
        causes = (cause for name in called for cause in by_function.get(name, ()))
        if cause := next((each for each in causes if each and _is_cause_of(each, site)), None):
            cause.extend(site)
            site.clear()
    return [group for group in groups if group]


def _is_cause_of(cause: Group, site: Group) -> bool:
    if cause[0].quoted.function == site[0].quoted.function or not _agents(cause).isdisjoint(_agents(site)):
        return False
    return _are_about_as_severe(cause[0], site[0]) and _words_in_common(cause[0].finding, site[0].finding) >= 0.35


def similarity(one: str, other: str) -> float:
    """Return the share of words that two texts have in common, from 0 to 1, measured on the one with fewer."""
    ours, theirs = (set(re.findall(r"\w{3,}", text.lower())) for text in (one, other))
    return len(ours & theirs) / (min(len(ours), len(theirs)) or 1)


def rank(finding: Finding) -> tuple[object, ...]:
    """Return a finding's sort key.

    Those that are not dismissed come first, then the reproduced, the verified, the more severe, and those that more
    agents found.
    """
    standing = finding.dismissed, not is_reproduced(finding), not finding.verified
    return *standing, SEVERITIES.index(finding.severity), -len(finding.agents), finding.file, finding.line or 0


def _agents(reports: Iterable[LocatedFinding]) -> set[str]:
    return {agent for each in reports for agent in each.finding.agents}


def _words_in_common(one: Finding, other: Finding) -> float:
    return similarity(f"{one.title} {one.detail}", f"{other.title} {other.detail}")


def _are_about_as_severe(one: LocatedFinding, other: LocatedFinding) -> bool:
    return abs(_severity_index(one) - _severity_index(other)) <= 2


def _severity_index(report: LocatedFinding) -> int:
    """Return 0 for the most severe reports, and more for less severe ones."""
    return SEVERITIES.index(report.finding.severity)
