"""Decides which runs a change calls for, and finds each test's outcome on the four trees.

The change and the base get a whole run. The other two trees are run only with the tests that the change may have
affected. Then each test whose outcomes differ is run again, where they differ, before it counts.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.steps import obstacles
from parley_daemon.steps.check_run import CheckReport, as_baseline
from parley_daemon.steps.collecting.results import CaseResult
from parley_daemon.steps.collecting.runners.cargo import DOC_TEST, CargoTest
from parley_daemon.steps.evidence.edits import Edits
from parley_daemon.steps.evidence.observing import WHOLE_CHECK, Observation, RunCheck, RunRequest, Sighting, covers
from parley_daemon.steps.evidence.rules import RED, RUNS, Outcomes, Tree, rule_for
from parley_daemon.steps.evidence.summary import Finding, summarize
from parley_daemon.steps.evidence.trees import SplitChange
from parley_daemon.system.wording import some_of
from parley_protocol.delegation import Check
from parley_protocol.evidence import Evidence, ListName

_SUBJECTS: dict[Tree, str] = {
    "change": "the change",
    "base": "the base",
    "without_code": "the change's tests without its code",
    "old_form": "the change with the base's tests",
}
# A test that passes at random comes out the same in four runs on each of two trees once in 256 times.
_MOST_REPEATS = 3
_REPEAT_SECONDS = 2.0
_REPEAT_SHARE = 0.15
_LEAST_PATIENCE = 5.0
_RESULTS = ("passed", "failed", "skipped")


class Weighed(Struct, frozen=True, kw_only=True):
    """What the tests show about a change."""

    evidence: Evidence
    check: Check
    """The run with the change."""
    findings: list[Finding]
    warnings: list[str]
    split: SplitChange
    patience: float | None
    """After so many seconds of silence, one of these tests counts as hung."""
    failure_in_old_form: Check | None
    """A run that has failed with the change's code, and the base's tests and harness."""
    without_code: Check | None
    """The run of the change's tests without its code, if there was one."""

    def tests_in(self, *lists: ListName) -> list[CaseResult]:
        """Return all the tests that are in any of those lists."""
        return [each.test for each in self.findings if set(lists).intersection(each.lists)]


class Weigher:
    """Weighs one change, once."""

    def __init__(self, run_check: RunCheck, split: SplitChange, command: str, *, is_thorough: bool = False) -> None:
        """With `is_thorough`, a test is run again as often as a quick one, however long that takes."""
        self._is_thorough = is_thorough
        self._run_check = run_check
        self._split = split
        self._command = command
        self._whole_check = CaseResult(command, WHOLE_CHECK, command, "", None, "passed", "")
        self._observations: dict[str, Observation] = {}
        """The first of each tree, by the tree's hash. Two of the four trees may be the same."""
        self._patience: float | None = None
        self._edits = Edits(split, [])

    async def weigh(self) -> Weighed:
        change = await self._observe("change")
        report = change.first
        if report.check.status == "not_run":
            return self._conclude([], report, report)
        self._patience = max(_LEAST_PATIENCE, 3 * report.longest_silence)
        base = await self._observe("base")
        if obstacles.finds_no_command(base.first.check) and obstacles.finds_no_command(report.check):
            return self._conclude([], base.first, replace(report, check=as_baseline(report.check)))

        tests = await asyncio.to_thread(self._all_tests, base, change)
        if report.results.failures or report.results.unfinished:
            await change.reach([test for test in tests if not self._edits.is_removed(test)])
        await base.reach([test for test in change.tests.values() if not self._edits.is_added(test)])
        further = await asyncio.to_thread(self._in_question, tests)
        for tree, in_question in further.items():
            if in_question:
                observation = await self._observe(tree, self._selection(in_question))
                await observation.reach(in_question)
        if self._hangs_in_an_unnamed_test():
            tests.append(self._whole_check)
            further["without_code"].append(self._whole_check)
        findings = await asyncio.to_thread(self._findings, tests, further)
        report = await self._confirm(findings) or report
        _pair_replaced_cases(findings)
        return await asyncio.to_thread(self._conclude, findings, base.first, report)

    def _all_tests(self, base: Observation, change: Observation) -> list[CaseResult]:
        """Return each test that either tree has, or else the one test that the whole check is."""
        results = [base.first.results, change.first.results]
        if any(each.unsupported for each in results) or not any(each.runners for each in results):
            return [self._whole_check]
        tests = list((base.tests | change.tests).values())
        for failure in change.first.results.load_failures:  # such as a new file, none of whose tests is known
            if not any(covers(failure, test) for test in tests):
                name = failure.unit or failure.runner
                file = failure.unit if "." in failure.unit.rpartition("/")[2] else None
                tests.append(CaseResult(name, failure.runner, name, failure.unit, file, "failed", failure.message))
        self._edits = Edits(self._split, tests)
        return tests

    def _in_question(self, tests: Sequence[CaseResult]) -> dict[Tree, list[CaseResult]]:
        """Return the tests to run on each of the further trees."""
        without_code = []
        old_form = []
        for test in tests:
            base, change = self._on_base(test).outcome, self._on_change(test).outcome
            is_affected = self._may_affect(test)
            if change == "passed" and (is_affected or base != "passed"):
                without_code += [test] if is_affected or base == "absent" else []
                old_form += [test] if base != "absent" else []
            elif change in ("removed", "skipped", "absent") and base in RUNS:
                old_form.append(test)
        return {"without_code": without_code, "old_form": old_form}

    def _hangs_in_an_unnamed_test(self) -> bool:
        """Return whether the check hangs only without the change's code, and its runner does not say in which test."""
        without_code = self._observations.get(self._split.trees["without_code"])
        if without_code is None or not without_code.first.has_hung or without_code.first.results.failures:
            return False
        ends = (self._first("base"), self._first("change"))
        return all(each.check.status == "passed" and each.results.runners for each in ends)

    def _selection(self, tests: Sequence[CaseResult]) -> Sequence[CaseResult] | None:
        """Return what to ask a run for. Where most tests are in question, a whole run is the truer one."""
        is_whole = tests[0].runner == WHOLE_CHECK or self._edits.affects_every_test
        return None if is_whole else tests

    def _findings(self, tests: Sequence[CaseResult], further: dict[Tree, list[CaseResult]]) -> list[Finding]:
        asked = {tree: {test.id for test in in_question} for tree, in_question in further.items()}
        findings = []
        for test in tests:
            base, change = self._on_base(test), self._on_change(test)
            without_code = self._on("without_code", test) if test.id in asked["without_code"] else base
            old_form = self._on("old_form", test) if test.id in asked["old_form"] else change
            if without_code.outcome == "failed" and self._edits.lacks_new_code(without_code.message):
                without_code = without_code._replace(outcome="unloadable")
            is_only_in_change = base.outcome == without_code.outcome == "absent"
            if is_only_in_change and change.outcome == "passed" and self._is_about_old_code(test):
                continue
            if base.outcome == "absent":
                old_form = base
            elif test.runner != WHOLE_CHECK and change.outcome == "passed" and not self._edits.is_edited(test):
                # It is another test, in the same file or package, that cannot be loaded there.
                without_code = base if without_code.outcome in ("unloadable", "absent") else without_code
                old_form = change if old_form.outcome == "unloadable" else old_form
            outcomes = Outcomes(base.outcome, change.outcome, without_code.outcome, old_form.outcome)
            if outcomes != ("passed",) * 4:
                sightings: dict[Tree, Sighting] = {
                    "base": base,
                    "change": change,
                    "without_code": without_code,
                    "old_form": old_form,
                }
                findings.append(Finding(test, self._edits.file_of(test), sightings, rule_for(outcomes)))
        return findings

    async def _confirm(self, findings: Sequence[Finding]) -> CheckReport | None:
        """Run the tests that would count again, and mark those that waver. Return a new whole run of the change."""
        budget = max(_REPEAT_SECONDS, _REPEAT_SHARE * self._first("change").seconds)
        for repeat in range(1, _MOST_REPEATS + 1):
            for tree in _SUBJECTS:
                doubted = [each for each in findings if _rests_on(each, tree) and not each.is_flaky]
                if doubted:
                    again = await self._run_again(tree, [each.test for each in doubted], repeat)
                    budget -= sum(report.seconds for report in again.reports)
                    for finding in doubted:
                        finding.note_repeat(tree, again.sighting(finding.test))
            if budget <= 0 and not self._is_thorough:
                break
        return await self._hear_failures_again(findings)

    async def _hear_failures_again(self, findings: Sequence[Finding]) -> CheckReport | None:
        """Run the whole change again if a test fails there and passes alone. Another test may be what breaks it."""
        passing_alone = [each for each in findings if each.sightings["change"].outcome in RED and each.is_flaky]
        if not passing_alone:
            return None
        again = await self._run_again("change", None, _MOST_REPEATS + 1)
        for finding in passing_alone:
            fails_again = again.sighting(finding.test).outcome in RED
            if fails_again and finding.wavers_on == {"change"} and finding.test.runner != WHOLE_CHECK:
                finding.wavers_on.clear()
        return again.first if again.first.check.status == "passed" else None

    def _conclude(self, findings: list[Finding], base: CheckReport, change: CheckReport) -> Weighed:
        trees = self._split.trees
        evidence = summarize(findings, base, change, has_change=trees["base"] != trees["change"])
        warnings = list(dict.fromkeys((*change.warnings, *self._warnings(findings, evidence, change))))
        return Weighed(
            evidence=evidence,
            check=change.check,
            findings=findings,
            warnings=warnings,
            split=self._split,
            patience=self._patience,
            failure_in_old_form=self._failure_in_old_form(),
            without_code=self._first("without_code").check if trees["without_code"] in self._observations else None,
        )

    def _failure_in_old_form(self) -> Check | None:
        trees = self._split.trees
        old_form = self._observations.get(trees["old_form"])
        return old_form.failure() if old_form and trees["old_form"] != trees["change"] else None

    def _warnings(self, findings: Sequence[Finding], evidence: Evidence, change: CheckReport) -> list[str]:
        warnings = []
        passing = (each for each in findings if each.sightings["change"].outcome == "passed" and not each.lists)
        if unreached := [each.test.id for each in passing if each.sightings["without_code"].outcome == "unknown"]:
            warnings.append(f"Without the change's code, the check stops before {some_of(unreached, 3)} can be tried.")
        if evidence.counts["still_failing"] and evidence.per_test and "&&" in self._command:
            warnings.append("Tests fail as they did before, so what follows them after `&&` in the check has not run.")
        old_form = self._observations.get(self._split.trees["old_form"])
        if old_form and self._split.changes_harness and evidence.per_test and change.check.status == "passed":
            results = old_form.first.results
            if old_form.first.check.status == "failed" and not (results.failures or results.load_failures):
                warnings.append("With the base's tests and harness the check fails, though no test does.")
        return warnings

    def _is_about_old_code(self, test: CaseResult) -> bool:
        """Return whether a test that exists only with the change's code is still no test of anything new.

        In Rust, that is a new doc test of an old item, or one of the base's tests in a module that has been renamed.
        """
        if test.name == DOC_TEST:
            return self._edits.documents_old_code(test)
        base = self._observations[self._split.trees["base"]]
        return test.runner == CargoTest.name and base.has_test_like(test) and not self._edits.is_edited(test)

    def _may_affect(self, test: CaseResult) -> bool:
        return bool(self._split.tests) if test.runner == WHOLE_CHECK else self._edits.may_affect(test)

    def _on(self, tree: Tree, test: CaseResult) -> Sighting:
        return self._observations[self._split.trees[tree]].sighting(test)

    def _first(self, tree: Tree) -> CheckReport:
        return self._observations[self._split.trees[tree]].first

    def _on_base(self, test: CaseResult) -> Sighting:
        sighting = self._on("base", test)
        is_new = sighting.outcome not in _RESULTS and self._edits.is_added(test)
        return Sighting("absent") if is_new else sighting

    def _on_change(self, test: CaseResult) -> Sighting:
        sighting = self._on("change", test)
        if sighting.outcome in _RESULTS:
            return sighting
        if test.runner == WHOLE_CHECK:
            return sighting._replace(outcome="failed")
        change = self._observations[self._split.trees["change"]]
        has_other_id = sighting.outcome == "absent" and change.has_test_like(test)
        return Sighting("removed") if has_other_id or self._edits.is_removed(test) else sighting

    async def _observe(self, tree: Tree, only: Sequence[CaseResult] | None = None) -> Observation:
        name = self._split.trees[tree]
        if name not in self._observations:
            self._observations[name] = await self._begin(
                tree, RunRequest(tree=name, subject=_SUBJECTS[tree], only=only)
            )
        return self._observations[name]

    async def _run_again(self, tree: Tree, only: Sequence[CaseResult] | None, repeat: int) -> Observation:
        name = self._split.trees[tree]
        if name not in self._observations:  # it was taken to be as on its twin, for these tests
            name = self._split.trees["base" if tree == "without_code" else "change"]
        subject = next(words for each, words in _SUBJECTS.items() if self._split.trees[each] == name)
        request = RunRequest(
            tree=name,
            subject=f"{subject}, again,",
            only=None if only and only[0].runner == WHOLE_CHECK else only,
            repeat=repeat,
            is_known_to_hang=self._observations[name].first.has_hung,
        )
        observation = await self._begin(tree, request)
        await observation.reach(only or [])
        return observation

    async def _begin(self, tree: Tree, request: RunRequest) -> Observation:
        moved = (each.difference for each in self._split.tests if each.difference.change == "renamed")
        renames = {each.before.path: each.after.path for each in moved} if tree in ("base", "old_form") else {}
        request = replace(request, scripts=self._split.scripts, patience=self._patience)
        observation = Observation(self._run_check, request, renames)
        await observation.begin()
        return observation


def _pair_replaced_cases(findings: Sequence[Finding]) -> None:
    """Count a removed case of a test as updated if a new case of that test, which needs the change, takes its place.

    The id of a case often holds its parameters, and so changes with what it expects.
    """
    new = (each for each in findings if each.sightings["base"].outcome == "absent")
    places = Counter(_test_of(each) for each in new if each.lists in (("proving",), ("dependent",)))
    for finding in findings:
        is_removed = finding.lists == ("weakened",) and finding.sightings["change"].outcome == "removed"
        if is_removed and places[_test_of(finding)]:
            places[_test_of(finding)] -= 1
            finding.rule = finding.rule._replace(lists=("updated",))


def _test_of(finding: Finding) -> tuple[str, str, str]:
    return finding.test.runner, finding.test.unit, finding.test.name


def _rests_on(finding: Finding, tree: Tree) -> bool:
    """Return whether the finding needs the test's result on that tree, and there is one to confirm."""
    return tree in finding.rule.rests_on and finding.sightings[tree].outcome in _RESULTS
