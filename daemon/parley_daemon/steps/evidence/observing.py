"""Runs the check on one tree until the tests in question have an outcome there."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.steps import obstacles
from parley_daemon.steps.check_run import CheckReport
from parley_daemon.steps.collecting.results import CaseResult, LoadFailure, short_message
from parley_daemon.steps.evidence.rules import Outcome
from parley_protocol.delegation import Check

_MOST_FURTHER_RUNS = 3
_BUILD_FAILURE = re.compile(
    r"^.*(ImportError|ModuleNotFoundError|SyntaxError|Cannot find module|does not provide an export|error TS\d+"
    r"|undefined reference to|:\d+: (fatal )?error: |error\[E\d+\]|could not compile|\[build failed\]|CMake Error"
    r"|cannot find symbol|No rule to make target|Undefined symbols).*$",
    re.M,
)
WHOLE_CHECK = "the whole check"
"""Stands for the runner of the one test that a check is, where no test can be told apart."""


class RunRequest(Struct, frozen=True, kw_only=True):
    """One run of the check. Two requests with the same tree, tests and `repeat` are for the same run."""

    tree: str
    subject: str
    """What the tree is, in words for the trail."""
    only: Sequence[CaseResult] | None = None
    repeat: int = 0
    scripts: str = ""
    patience: float | None = None
    is_known_to_hang: bool = False


RunCheck = Callable[[RunRequest], Awaitable[CheckReport]]


class Sighting(NamedTuple):
    """A test's outcome in one run, with its failure or the reason why it was skipped."""

    outcome: Outcome
    message: str = ""


class Observation:
    """One run, and those that were needed to reach the tests that it stopped short of."""

    def __init__(self, run_check: RunCheck, request: RunRequest, renames: Mapping[str, str]) -> None:
        """`renames` has the new path of each file of tests that this tree has under its old one."""
        self.reports: list[CheckReport] = []
        self.tests: dict[str, CaseResult] = {}
        self._run_check = run_check
        self._request = request
        self._renames = renames
        self._old_paths = {new: old for old, new in renames.items()}
        self._runs: list[_Run] = []
        self._names: set[tuple[str, str, str]] = set()

    @property
    def first(self) -> CheckReport:
        return self.reports[0]

    async def begin(self) -> None:
        await self._run(self._request.only)

    async def reach(self, tests: Sequence[CaseResult]) -> None:
        """Run those of the tests that a crash, a hang or an earlier failure has kept from running."""
        missing = self._unknown(tests)
        for _ in range(_MOST_FURTHER_RUNS):
            results = self.reports[-1].results
            if not missing or not (results.tests or results.load_failures or results.unfinished):
                return
            await self._run(missing)
            still_missing = self._unknown(missing)
            missing = still_missing if len(still_missing) < len(missing) else []

    def sighting(self, test: CaseResult) -> Sighting:
        if test.runner == WHOLE_CHECK:
            return _sighting_of_whole_check(self.first)
        if result := self.tests.get(test.id):
            return Sighting(result.status, result.message)
        sightings = (run.explain_absence(test) for run in self._runs)
        return next((each for each in sightings if each.outcome != "unknown"), Sighting("unknown"))

    def failure(self) -> Check | None:
        """Return a run that has failed. Of a run of only some tests, the exit code alone says nothing."""
        for report in self.reports:
            is_telling = self._request.only is None or report.results.failures or report.results.load_failures
            if is_telling and report.check.status == "failed":
                return report.check
        return None

    def has_test_like(self, test: CaseResult) -> bool:
        """Return whether a test of that name is in that unit, with whatever parameters, class or suite."""
        return (test.runner, test.unit, test.name) in self._names

    def _unknown(self, tests: Sequence[CaseResult]) -> list[CaseResult]:
        return [test for test in tests if self.sighting(test).outcome == "unknown"]

    async def _run(self, only: Sequence[CaseResult] | None) -> None:
        asked = None if only is None else [_renamed(test, self._old_paths) for test in only]
        report = await self._run_check(replace(self._request, only=asked))
        tests = [_renamed(test, self._renames) for test in report.results.tests.values()]
        for test in tests:
            self.tests.setdefault(test.id, test)
            self._names.add((test.runner, test.unit, test.name))
        self.reports.append(report)
        self._runs.append(_Run(report, tests, only, self._renames))


class _Run:
    """What one run says about the tests that have no result in it."""

    def __init__(
        self,
        report: CheckReport,
        tests: Sequence[CaseResult],
        only: Sequence[CaseResult] | None,
        renames: Mapping[str, str],
    ) -> None:
        self._report = report
        self._only = None if only is None else {test.id for test in only}
        self._units = {(test.runner, test.unit) for test in tests}
        failures = report.results.load_failures
        self._load_failures = [replace(each, unit=renames.get(each.unit, each.unit)) for each in failures]
        self._build_failure = _build_failure(report) if not (report.results.failures or failures) else None

    def explain_absence(self, test: CaseResult) -> Sighting:
        results = self._report.results
        if results.unsupported or (self._only is not None and test.id not in self._only):
            return Sighting("unknown")
        if failure := next((each for each in self._load_failures if covers(each, test)), None):
            return Sighting("unloadable", failure.message)
        if self._build_failure and test.runner not in results.runners:
            return Sighting("unloadable", self._build_failure)
        has_run_its_unit = (test.runner, test.unit) in self._units and test.runner not in results.unfinished
        return Sighting("absent" if self._report.check.status == "passed" or has_run_its_unit else "unknown")


def covers(failure: LoadFailure, test: CaseResult) -> bool:
    """Return whether the test is among those that could not be loaded."""
    return failure.runner == test.runner and (not failure.unit or f"{test.unit}/".startswith(f"{failure.unit}/"))


def _sighting_of_whole_check(report: CheckReport) -> Sighting:
    check = report.check
    if check.status != "failed":
        return Sighting("unknown" if check.status == "not_run" else "passed")
    last_line = short_message(check.output.strip().rpartition("\n")[2])
    if failure := _build_failure(report):
        return Sighting("unloadable", failure)
    if obstacles.finds_no_command(check):
        return Sighting("absent", last_line)
    return Sighting("failed", last_line if check.exit_code else check.note or "")


def _build_failure(report: CheckReport) -> str | None:
    """Return the line of a failed check's output which says that something could not be compiled or imported."""
    found = _BUILD_FAILURE.search(report.check.output) if report.check.status == "failed" else None
    return short_message(found[0]) if found else None


def _renamed(test: CaseResult, renames: Mapping[str, str]) -> CaseResult:
    if test.file is None or test.file not in renames:
        return test
    old, new = test.file, renames[test.file]
    return replace(test, id=test.id.replace(old, new, 1), unit=test.unit.replace(old, new, 1), file=new)
