"""Turns what was found about each test into the lists, the verdict and its reason. There is no I/O here."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from parley_common.evidence_report import NO_CHANGE
from parley_daemon.steps import obstacles
from parley_daemon.steps.check_run import CheckReport
from parley_daemon.steps.collecting.results import CaseResult
from parley_daemon.steps.evidence.observing import WHOLE_CHECK, Sighting
from parley_daemon.steps.evidence.rules import RED, Rule, Tree, verdict_for
from parley_daemon.system.wording import counted, some_of
from parley_protocol.codec import repair
from parley_protocol.evidence import LIST_NAMES, Evidence, ListedTest, ListName, Verdict

_MOST_LISTED = 50
# The tree whose message each list shows.
_MESSAGE_FROM: dict[ListName, Tree] = {
    "fixed": "base",
    "proving": "without_code",
    "dependent": "without_code",
    "updated": "old_form",
    "broken": "change",
    "still_failing": "change",
    "skipped": "change",
}
_WHAT_IT_IS_NOW = {
    "passed": "Its new form is true of the old code too.",
    "skipped": "It is skipped now.",
    "absent": "It has stopped running, though it was not removed.",
    "removed": "It was removed.",
}


class Finding(Struct):
    """A test that has not simply passed on every tree, and the rule that applies to it."""

    test: CaseResult
    file: str | None
    sightings: dict[Tree, Sighting]
    rule: Rule
    wavers_on: set[Tree] = set()

    @property
    def is_flaky(self) -> bool:
        return bool(self.wavers_on)

    @property
    def lists(self) -> tuple[ListName, ...]:
        return ("flaky",) if self.is_flaky else self.rule.lists or ()

    def note_repeat(self, tree: Tree, sighting: Sighting) -> None:
        """Take note of another run on a tree. One that did not come to the test says nothing."""
        if sighting.outcome not in ("unknown", self.sightings[tree].outcome):
            self.wavers_on.add(tree)


def summarize(findings: Sequence[Finding], base: CheckReport, change: CheckReport, *, has_change: bool) -> Evidence:
    """Return the evidence. `base` and `change` are whole runs."""
    lists = {name: [each for each in findings if name in each.lists] for name in LIST_NAMES}
    counts = {name: len(listed) for name, listed in lists.items()}
    per_test = bool(base.results.runners or change.results.runners)
    per_test = per_test and not (base.results.unsupported or change.results.unsupported)
    is_unexplained = change.check.status == "failed" and not _is_excused(findings, base, change)
    doubt = _doubt(findings, base, change, is_unexplained=is_unexplained, has_change=has_change)
    fails_only_now = is_unexplained and base.check.status == "passed"
    names = [name for name in LIST_NAMES if counts[name]]
    verdict = verdict_for(names, fails_only_now=fails_only_now, is_in_doubt=doubt is not None)
    if verdict == "inconclusive":
        reason = doubt or ""
    elif has_change:
        reason = _reason(verdict, counts, change) if per_test else _reason_for_whole_check(verdict, change)
    else:
        passed = sum(test.status == "passed" for test in change.results.tests.values())
        reason = f"{NO_CHANGE}. {counted(passed, 'test passes', 'tests pass') if per_test else 'The check passes'}."
    tests = {name: [_listed(each, name) for each in listed[:_MOST_LISTED]] for name, listed in lists.items()}
    return Evidence(verdict=verdict, reason=repair(reason), per_test=per_test, tests=tests, counts=counts)


def _is_excused(findings: Sequence[Finding], base: CheckReport, change: CheckReport) -> bool:
    """Return whether all that makes the check fail is tests that failed on the base too, or are flaky."""
    failing = [each for each in findings if each.sightings["change"].outcome in RED]
    if not failing or not all(each.lists in (("still_failing",), ("flaky",)) for each in failing):
        return False
    if failing[0].test.runner == WHOLE_CHECK:
        return failing[0].is_flaky
    has_same_failures = {test.id for test in base.results.failures} == {test.id for test in change.results.failures}
    is_alike = has_same_failures and base.results.load_failures == change.results.load_failures
    return not is_alike or base.check.exit_code == change.check.exit_code


def _doubt(
    findings: Sequence[Finding], base: CheckReport, change: CheckReport, *, is_unexplained: bool, has_change: bool
) -> str | None:
    """Return why the results do not tell all that they should, if that is so."""
    check = change.check
    results = change.results
    if check.status == "not_run":
        return f"The check could not run. {check.note}"
    if base.check.status == "not_run":
        return f"The check could not run on the base. {base.check.note}"
    busy = {test.runner for test in results.tests.values() if test.status != "skipped"}
    if idle := [runner for runner in results.runners if runner not in busy]:
        skips = any(test.runner in idle for test in results.tests.values())
        cause = f" {results.load_failures[0].message}" if results.load_failures else ""
        return f"{some_of(idle)} {'skipped every test' if skips else 'ran no test'}.{cause}"
    if not has_change and check.status == "failed":
        failing = sum("still_failing" in each.lists for each in findings) if results.runners else 0
        what = counted(failing, "test fails", "tests fail") if failing else "the check fails"
        return _with_note(f"{NO_CHANGE}, and {what}.", change)
    if is_unexplained:
        cause = "no test that failed there explains it" if results.runners else "its tests cannot be told apart"
        before = "could not run" if obstacles.finds_no_command(base.check) else "failed"
        return _with_note(f"The check fails. It {before} on the base too, and {cause}.", change)
    if undecided := [each.test.id for each in findings if each.rule.lists is None]:
        return f"There is no result on every tree for {some_of(undecided, 3)}."
    if results.unfinished:
        return f"{some_of(results.unfinished)} stopped before it had run all its tests."
    if any(each.test.runner == WHOLE_CHECK and each.is_flaky for each in findings):
        return "The check passes in some runs and fails in others, on the same code."
    return None


def _reason(verdict: Verdict, counts: Mapping[ListName, int], change: CheckReport) -> str:
    if verdict == "proved":
        count = counts["fixed"] + counts["proving"]
        passes = "passes" if count == 1 else "pass"
        return f"{counted(count, 'test fails', 'tests fail')} without this change, and {passes} with it."
    if verdict == "tested":
        count = counts["dependent"]
        return f"{counted(count, 'test passes', 'tests pass')} with this change, and cannot be loaded without it."
    if verdict == "weakened":
        return f"{counted(counts['weakened'], 'test no longer checks', 'tests no longer check')} the code as before."
    if verdict == "untested":
        return "Nothing broke, but no test tells this change from none."
    if counts["broken"]:
        return f"{counted(counts['broken'], 'test fails', 'tests fail')} with this change, and did not before."
    return _reason_for_whole_check(verdict, change)


def _reason_for_whole_check(verdict: Verdict, change: CheckReport) -> str:
    reasons: dict[Verdict, str] = {
        "proved": "The check fails without this change's code, and passes with it.",
        "tested": "The check passes, and its tests cannot be loaded without this change's code.",
        "untested": "The check passes, and would without this change's code too.",
        "weakened": "The check passes only with this change's own edits to the tests.",
    }
    return reasons.get(verdict) or _with_note("The check fails with this change, and did not before.", change)


def _with_note(sentence: str, report: CheckReport) -> str:
    return f"{sentence} {report.check.note}" if report.check.note else sentence


def _listed(finding: Finding, name: ListName) -> ListedTest:
    sightings = finding.sightings
    message = sightings[_MESSAGE_FROM[name]].message if name in _MESSAGE_FROM else ""
    if name == "flaky":
        message = next((each.message for each in sightings.values() if each.outcome in RED), "")
    elif name == "weakened":
        message = _WHAT_IT_IS_NOW[sightings["change"].outcome]
        old = sightings["base" if sightings["old_form"] == sightings["change"] else "old_form"]
        if old.outcome in RED:
            message += f" Its old form fails: {old.message}" if old.message else " Its old form fails."
    return ListedTest(repair(finding.test.id), finding.file and repair(finding.file), repair(message) or None)
