"""The results of one run of a check, test by test, and how they follow from the runners' events."""

import re
from collections.abc import Iterable

from msgspec import Struct

from parley_daemon.steps.collecting.events import Begin, End, Event, Result, Start, Status, Unloadable, Unsupported

_MOST_TESTS = 500_000
_ID_CHARACTERS = 1000
_MESSAGE_CHARACTERS = 500
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Tests that share an id count as one: it fails if any does, and is skipped only if all are.
_PRECEDENCE: dict[Status, int] = {"skipped": 0, "passed": 1, "failed": 2}
_ENDED_THE_RUN = "The run ended in this test, which has no result."


class CaseResult(Struct, frozen=True, array_like=True, gc=False):
    """How one test ended. `events.Start` describes the fields."""

    id: str
    runner: str
    name: str
    unit: str
    file: str | None
    status: Status
    message: str


class LoadFailure(Struct, frozen=True, array_like=True):
    """Tests that could not be imported or compiled. An empty `runner` or `unit` stands for all."""

    runner: str
    unit: str
    message: str


class Results(Struct):
    """All that the runners told during one run of a check."""

    tests: dict[str, CaseResult] = {}
    load_failures: list[LoadFailure] = []
    runners: list[str] = []
    """Those that began."""
    unfinished: list[str] = []
    """Those that stopped before they had run all their tests."""
    unsupported: list[str] = []
    """Why there are no results, though a runner that Parley knows has run."""

    @property
    def failures(self) -> list[CaseResult]:
        return [test for test in self.tests.values() if test.status == "failed"]


def results_of(runs: Iterable[Iterable[Event]], cut_off: str = _ENDED_THE_RUN) -> Results:
    """Join the runs of any number of runners. A test that started and has no result fails with `cut_off`."""
    results = Results()
    for events in runs:
        _add_run(results, events, cut_off)
    if len(results.tests) > _MOST_TESTS:
        results.unsupported.append(f"There are more than {_MOST_TESTS:,} tests.")
    if results.unsupported:
        return Results(unsupported=list(dict.fromkeys(results.unsupported))[:10])
    results.runners = sorted(set(results.runners))
    results.unfinished = sorted(set(results.unfinished))
    return results


def _add_run(results: Results, events: Iterable[Event], cut_off: str) -> None:
    runner = None
    has_ended = False
    running: dict[str, Start] = {}
    for event in events:
        if isinstance(event, Unsupported):
            results.unsupported.append(short_message(event.message))
        elif isinstance(event, Begin):
            runner = runner or event.runner[:_ID_CHARACTERS]
        elif runner is None:
            continue
        elif isinstance(event, Result):
            running.pop(event.id, None)
            _add_test(results, runner, event, event.status, event.message)
        elif isinstance(event, Start):
            running[event.id] = event
        elif isinstance(event, Unloadable):
            results.load_failures.append(LoadFailure(runner, event.unit[:_ID_CHARACTERS], short_message(event.message)))
        elif isinstance(event, End):
            has_ended = True
    if runner is None:
        return
    results.runners.append(runner)
    if not has_ended:
        results.unfinished.append(runner)
    for test in running.values():
        _add_test(results, runner, test, "failed", cut_off)


def _add_test(results: Results, runner: str, test: Start, status: Status, message: str) -> None:
    test_id, name, unit = (text[:_ID_CHARACTERS] for text in (test.id, test.name, test.unit))
    earlier = results.tests.get(test_id)
    if earlier is None or _PRECEDENCE[status] > _PRECEDENCE[earlier.status]:
        file = test.file and test.file[:_ID_CHARACTERS]
        results.tests[test_id] = CaseResult(test_id, runner, name, unit, file, status, short_message(message))


def short_message(message: str) -> str:
    """Return the start of a message, on one line and without colours."""
    return " ".join(_COLOUR.sub("", message[: 4 * _MESSAGE_CHARACTERS]).split())[:_MESSAGE_CHARACTERS]
