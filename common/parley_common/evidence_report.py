"""Puts evidence into words: the verdict first, and then what a person must look at."""

from collections import Counter
from typing import NamedTuple

from parley_protocol.evidence import Evidence, ListedTest, ListName
from parley_protocol.verification import Verification

NO_CHANGE = "There is no change"
"""How the reason begins where the check was only run."""

_ORDER: tuple[ListName, ...] = (
    *("broken", "weakened", "updated", "proving", "fixed"),
    *("dependent", "inert", "flaky", "still_failing", "skipped"),
)
_MOST_ROWS = 10
_MESSAGE_CHARACTERS = 160
_ID_CHARACTERS = 300
_WIDEST_ID = 70
_BRIEF_ID = 40
_REMARKS: dict[ListName, str] = {
    "proving": "{} without the change",
    "updated": "its old form fails: {}",
    "inert": "passes without the change too",
    "fixed": "",
    "dependent": "",
}


class Row(NamedTuple):
    """One line of the report. `subject` is a test's id, or a count of tests."""

    list_name: ListName
    subject: str
    remark: str = ""


def headline(evidence: Evidence) -> str:
    return f"{evidence.verdict.capitalize()}: {' '.join(evidence.reason.splitlines())}"


def in_brief(evidence: Evidence) -> str:
    """Return the verdict in a few words, such as "proved by 2 tests" or "broke test_x"."""
    counts = evidence.counts
    if evidence.verdict in ("proved", "tested") and evidence.per_test:
        count = counts["fixed"] + counts["proving"] or counts["dependent"]
        return f"{evidence.verdict} by {count:,} {'test' if count == 1 else 'tests'}"
    if evidence.verdict in ("broken", "weakened"):
        verb = "broke" if evidence.verdict == "broken" else "weakened"
        tests = evidence.tests[evidence.verdict] if evidence.per_test else []
        more = f" and {counts[evidence.verdict] - 1:,} more" if len(tests) > 1 else ""
        return f"{verb} {tests[0].id.rpartition('::')[2][-_BRIEF_ID:]}{more}" if tests else f"{verb} the check"
    return evidence.verdict


def rows(evidence: Evidence) -> list[Row]:
    """Return a row for each of the first tests of each list. What counts for nothing takes one row in all."""
    found = []
    for name in _ORDER:
        count = evidence.counts.get(name, 0)
        tests = evidence.tests.get(name, [])
        if not count:
            continue
        if name == "skipped":
            found.append(Row(name, _skips(count, tests)))
        elif name == "still_failing" and evidence.verdict != "inconclusive":
            found.append(Row(name, f"{count:,}, as before"))
        else:
            found += [
                Row(name, _shortened(test.id, _ID_CHARACTERS), _remark(name, test)) for test in tests[:_MOST_ROWS]
            ]
            found += [Row(name, f"and {count - _MOST_ROWS:,} more")] if count > _MOST_ROWS else []
    return found


def text(evidence: Evidence) -> str:
    """Return the headline and the rows, as plain text in columns."""
    found = rows(evidence)
    width = min(max((len(row.subject) for row in found if row.remark), default=0), _WIDEST_ID)
    lines = [f"  {row.list_name.replace('_', ' '):<15}{row.subject:<{width}}    {row.remark}".rstrip() for row in found]
    return "\n".join((headline(evidence), *lines, ""))


def telling_output(result: Verification) -> str:
    """Return the check's output if a person needs it, and otherwise "".

    That is where the tests have no results of their own, or where none of those explains the verdict.
    """
    evidence = result.evidence
    if not (evidence and result.check):
        return ""
    is_explained = {
        "broken": evidence.counts.get("broken"),
        "inconclusive": evidence.reason.startswith(NO_CHANGE) and evidence.counts.get("still_failing"),
    }.get(evidence.verdict, True)
    return "" if evidence.per_test and is_explained else result.check.output.rstrip()


def _remark(name: ListName, test: ListedTest) -> str:
    template = _REMARKS.get(name, "{}")
    return "" if "{}" in template and not test.message else template.format(_shortened(test.message or ""))


def _skips(count: int, tests: list[ListedTest]) -> str:
    reasons = Counter(_shortened(test.message) for test in tests if test.message)
    commonest = "; ".join(reason for reason, _ in reasons.most_common(3))
    return f"{count:,}: {commonest}" if commonest else f"{count:,}"


def _shortened(words: str, most: int = _MESSAGE_CHARACTERS) -> str:
    """Return a test's words on one line, so that they cannot pass for a line of the report."""
    line = " ".join(words.splitlines())
    return line if len(line) <= most else f"{line[: most - 3]}..."
