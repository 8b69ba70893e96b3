"""Makes unittest's text runner write each test's result as it happens. Django's runner is built on that one.

It also keeps the runner going after a failure, so that every test has a result.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import unittest
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .event_file import EventFile, ending, fields

# How unittest names a fixture that has failed or skipped, as in "setUpClass (tests.test_pay.Refunds)".
FIXTURE = re.compile(r"(?:setUp|tearDown)(?:Class|Module) \((.+)\)")
RESULT_METHODS = (
    *("startTest", "stopTest", "addSuccess", "addError", "addFailure", "addSubTest"),
    *("addSkip", "addExpectedFailure", "addUnexpectedSuccess"),
)


class Case(NamedTuple):
    """What is known of a test before it runs."""

    id: str
    fields: str
    scopes: tuple[str, ...]
    """The names of its module and its class, whose fixtures it depends on."""


class Recorder:
    """Writes the events of one run. Its methods with unittest's names are called before those of the result."""

    def __init__(self, events: EventFile, suite: Any) -> None:
        self._events = events
        self._files: dict[str, str] = {}
        self._running: dict[int, tuple[str, str]] = {}
        """The status and the message so far of each test that has started, by its object's `id`."""
        self._cases = {test.id(): self._describe(test) for test in self._select(suite)}

    def listen_to(self, result: Any) -> Any:
        for name in RESULT_METHODS:
            if hasattr(result, name):
                setattr(result, name, _both(getattr(self, name), getattr(result, name)))
        return result

    def startTest(self, test: Any) -> None:
        if not _is_load_failure(test):
            self._running[id(test)] = ("", "")
            self._events.write("start", self._case(test).fields)

    def stopTest(self, test: Any) -> None:
        """Write the test's result. One that has interrupted the run has none."""
        status, message = self._running.pop(id(test), ("", ""))
        if status:
            self._events.write("result", self._case(test).fields + ending(status, message))

    def addSuccess(self, test: Any) -> None:
        self._note(test, "passed", "")

    def addError(self, test: Any, err: Any) -> None:
        if _is_load_failure(test):
            self._tell_of_load_failure(test._testMethodName, str(err[1]))
        else:
            self._note(test, "failed", _failure(err[1]))

    def addFailure(self, test: Any, err: Any) -> None:
        self.addError(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is None:
            self.addSuccess(test)
        else:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: Any) -> None:
        """Take note of a skip. That of a subtest counts only if no other subtest has a result."""
        if not hasattr(test, "test_case"):
            self._note(test, "skipped", str(reason))
        elif self._running.get(id(test.test_case)) == ("", ""):
            self._note(test.test_case, "skipped", str(reason))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._note(test, "skipped", "expected to fail")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._note(test, "failed", "It passes, and is expected to fail.")

    def _note(self, test: Any, status: str, message: str) -> None:
        """Take note of a test's status. That of a class's or a module's fixture holds for all their tests."""
        if id(test) in self._running:
            if self._running[id(test)][0] != "failed":
                self._running[id(test)] = (status, message)
            return
        fixture = FIXTURE.fullmatch(test.id())
        cases = [case for case in self._cases.values() if fixture and fixture[1] in case.scopes]
        for case in cases or [self._case(test)]:
            self._events.write("result", case.fields + ending(status, message))

    def _tell_of_load_failure(self, module: str, error: str) -> None:
        """Tell of a module that could not be imported. Only the traceback in the error names its file."""
        stem = re.escape(module.replace(".", os.sep))
        found = re.search(rf'File "([^"]*/{stem}(?:\.py|(?=/__init__\.py")))', error)
        unit = self._events.from_root(found[1]) if found else module
        self._events.write("unloadable", fields(unit=unit, message=error.strip().rpartition("\n")[2]))

    def _select(self, suite: Any) -> Iterator[Any]:
        """Yield the tests in a suite, and take those out of it that are not in question."""
        only = self._events.only
        for holder in (getattr(suite, "subsuites", None), getattr(suite, "_tests", None)):  # Django's, and unittest's
            if not isinstance(holder, list):
                continue
            if only is not None:
                holder[:] = [each for each in holder if not _is_test(each) or self._describe(each).id in only]
            for each in holder:
                yield from [each] if _is_test(each) else self._select(each)

    def _case(self, test: Any) -> Case:
        return self._cases.get(test.id()) or self._describe(test)

    def _describe(self, test: Any) -> Case:
        """Return a test's description. Its id is as pytest's, since a file that is run directly has no module name."""
        module = type(test).__module__
        scopes = (module, f"{module}.{type(test).__qualname__}")
        test_id = str(test.id())
        name = test_id.rpartition(".")[2]
        if hasattr(test, "_dt_test"):  # a doctest
            file = self._file(test._dt_test.filename)
        elif test_id.startswith(f"{scopes[1]}.") and not module.startswith("unittest."):
            file = self._file(getattr(sys.modules.get(module), "__file__", None))
            name = test._testMethodName
            test_id = f"{file or module}::{type(test).__qualname__}::{test_id[len(scopes[1]) + 1 :]}"
        else:
            file = ""
        place = fields(unit=file, file=file) if file else ""
        return Case(test_id, fields(id=test_id, name=name) + place, scopes)

    def _file(self, path: str | None) -> str:
        if path and path not in self._files:
            self._files[path] = self._events.from_root(path)
        return self._files[path] if path else ""


def install() -> None:
    """Wrap the two methods by which unittest loads and runs a program's tests."""
    for owner, name, wrapper in ((unittest.TextTestRunner, "run", _run), (unittest.TestProgram, "createTests", _load)):
        setattr(owner, name, _outside_tests(getattr(owner, name), wrapper))


def _outside_tests(method: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def choose(*arguments: Any, **options: Any) -> Any:
        if EventFile.is_in_a_test() or "PYTEST_CURRENT_TEST" in os.environ:
            return method(*arguments, **options)
        return wrapper(method, *arguments, **options)

    return choose


def _load(create_tests: Callable[..., None], *arguments: Any, **options: Any) -> None:
    """Load the tests, and tell of a module that ends the program since it cannot be imported."""
    try:
        create_tests(*arguments, **options)
    except Exception as error:
        events = EventFile("unittest")
        events.begin()
        events.write("unloadable", fields(message=_failure(error)))
        events.write("end")
        events.close()
        raise


def _run(run: Callable[..., Any], runner: Any, test: Any, *arguments: Any, **options: Any) -> Any:
    events = EventFile("unittest")
    try:
        recorder = Recorder(events, test)
    except Exception as error:  # a framework has tests or suites of its own kind
        events.write("unsupported", fields(message=f"unittest's suite could not be read: {_failure(error)}"))
        events.close()
        return run(runner, test, *arguments, **options)
    make_result = runner._makeResult
    runner._makeResult = lambda: recorder.listen_to(make_result())
    for each in (runner, test):
        if getattr(each, "failfast", False) is True:
            each.failfast = False
    events.begin()
    events.silence_nested_runs()
    try:
        result = run(runner, test, *arguments, **options)
        if not result.shouldStop:
            events.write("end")
        if events.only is not None:
            result.testsRun = result.testsRun or 1  # from Python 3.12 on, a run with no test fails
        return result
    finally:
        del runner._makeResult
        events.close()


def _both(ours: Callable[..., None], theirs: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        ours(*[*arguments, *options.values()][: ours.__code__.co_argcount - 1])  # a framework may pass more
        return theirs(*arguments, **options)

    return call


def _is_test(each: Any) -> bool:
    return isinstance(each, unittest.TestCase) and not _is_load_failure(each)


def _is_load_failure(test: Any) -> bool:
    return type(test).__name__ == "_FailedTest"


def _failure(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".rstrip(": ")
    except Exception:
        return type(error).__name__
