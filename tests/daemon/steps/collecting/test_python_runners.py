"""pytest and unittest end as they do without Parley's code in them, and tell each test's result."""

import subprocess
import sys
from typing import NamedTuple

import pytest

from parley_daemon.steps.collecting.events import read_events
from parley_daemon.steps.collecting.results import Results, results_of
from parley_daemon.steps.collecting.runner import Injection
from parley_daemon.steps.collecting.runners.pytest import Pytest
from parley_daemon.steps.collecting.runners.unittest import Unittest
from support.traces import outcomes_in
from support.verifying import PYTEST, edit

UNITTEST = f"{sys.executable} -m unittest"
XDIST = PYTEST.replace("-p no:xdist", "-n 2")
NO_RESULT = "failed: The run ended in this test, which has no result."


class Run(NamedTuple):
    exit_code: int
    output: str
    results: Results


@pytest.fixture
def run(tmp_path):
    """A function that runs a command bare and then with the injections. The two must have the same exit code."""
    project = tmp_path / "project"
    env = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}

    def in_a_shell(command, variables):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, shell=True, cwd=project, env=env | variables, text=True, **streams)

    def run(files, command, only=None):
        edit(project, files)
        folder = tmp_path / ("all" if only is None else "some")
        injection = Injection(folder=folder, root=project, command=command, scripts=command, env=env, only=only)
        Pytest().inject(injection)
        Unittest().inject(injection)
        edit(folder, injection.files)
        (folder / "events").mkdir()
        done = in_a_shell(injection.command, injection.variables)
        print(done.stdout)
        if only is None:
            assert done.returncode == in_a_shell(command, {}).returncode
        results = results_of(read_events(path.read_bytes()) for path in folder.glob("events/*"))
        return Run(done.returncode, done.stdout, results)

    return run


def in_file(outcomes, prefix="test_it.py::"):
    return {prefix + name: outcome for name, outcome in outcomes.items()}


PYTEST_TESTS = f"""import os, subprocess, unittest, pytest

@pytest.fixture
def broken():
    yield
    raise OSError("in teardown")

def test_fails(): raise ValueError("한")
@pytest.mark.parametrize("n", [1, 2])
def test_passes(n): pass
def test_teardown(broken): pass
@pytest.mark.skip("no redis")
def test_skipped(): pass
@pytest.mark.xfail(reason="soon")
def test_known(): assert False
def test_nested(): assert subprocess.run("{PYTEST} inner.py", shell=True).returncode == 1
def test_replaces_os(monkeypatch): monkeypatch.setattr(os, "write", None)

class TestSub(unittest.TestCase):
    def test_subtests(self):
        for n in (1, 2):
            with self.subTest(n):
                self.assertEqual(n, 2)
"""
PYTEST_OUTCOMES = {
    "test_fails": "failed: ValueError: 한",
    "test_passes[1]": "passed",
    "test_passes[2]": "passed",
    "test_teardown": "failed: OSError: in teardown",
    "test_skipped": "skipped: no redis",
    "test_known": "skipped: expected to fail: soon",
    "test_nested": "passed",
    "test_replaces_os": "passed",
    "TestSub::test_subtests": "failed: AssertionError: 1 != 2",
}


@pytest.mark.parametrize("command", [f"{PYTEST} -x -W error", XDIST], ids=["alone", "under xdist"])
def test_pytest_tells_every_result_and_can_run_only_some(run, command):
    files = {"test_it.py": PYTEST_TESTS, "inner.py": "def test_inner(): assert False\n"}
    results = run(files, command).results
    assert (outcomes_in(results), results.unfinished) == (in_file(PYTEST_OUTCOMES), [])
    some = run({}, command, only=[results.tests["test_it.py::test_passes[2]"]])
    assert (some.exit_code, outcomes_in(some.results)) == (0, in_file({"test_passes[2]": "passed"}))


def test_under_xdist_a_crash_fails_its_test_and_the_rest_run(run):
    results = run({"test_it.py": "import os\ndef test_a(): os._exit(0)\ndef test_b(): pass\n"}, XDIST).results
    assert {test.name: test.status for test in results.tests.values()} == {"test_a": "failed", "test_b": "passed"}


UNITTEST_TESTS = f"""import subprocess, unittest

class A(unittest.TestCase):
    def test_fails(self): self.assertEqual(1, 2)
    def test_raises(self): raise ValueError("한")
    def test_passes(self): pass
    @unittest.skip("no redis")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
    @unittest.expectedFailure
    def test_mended(self): pass
    def test_subtests(self):
        for n in (1, 2):
            with self.subTest(n):
                self.assertEqual(n, 2)
    def test_one_subtest_skips(self):
        for n in (1, 2):
            with self.subTest(n):
                n == 2 or self.skipTest("odd")
    def test_every_subtest_skips(self):
        with self.subTest():
            self.skipTest("odd")
    def test_nested(self):
        unittest.main("inner", argv=[""], exit=False)
        self.assertEqual(subprocess.run("{UNITTEST} inner", shell=True).returncode, 1)

class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_unreached(self): pass

if __name__ == "__main__":
    unittest.main()
"""
UNITTEST_OUTCOMES = {
    "A::test_fails": "failed: AssertionError: 1 != 2",
    "A::test_raises": "failed: ValueError: 한",
    "A::test_passes": "passed",
    "A::test_skipped": "skipped: no redis",
    "A::test_known": "skipped: expected to fail",
    "A::test_mended": "failed: It passes, and is expected to fail.",
    "A::test_subtests": "failed: AssertionError: 1 != 2",
    "A::test_one_subtest_skips": "passed",
    "A::test_every_subtest_skips": "skipped: odd",
    "A::test_nested": "passed",
    "B::test_unreached": "failed: OSError: no database",
}


def one_test(body="pass"):
    return f"import os, sys, unittest\nclass A(unittest.TestCase):\n    def test_a(self): {body}\n"


@pytest.mark.parametrize("command", [f"{UNITTEST} -f", f"{sys.executable} test_it.py"], ids=["discovered", "directly"])
def test_unittest_tells_every_result_and_can_run_only_some(run, command):
    results = run({"test_it.py": UNITTEST_TESTS, "inner.py": one_test("self.fail()")}, command).results
    assert (outcomes_in(results), results.unfinished) == (in_file(UNITTEST_OUTCOMES), [])
    some = run({}, command, only=[results.tests["test_it.py::A::test_passes"]])
    assert (some.exit_code, outcomes_in(some.results)) == (0, in_file({"A::test_passes": "passed"}))


@pytest.mark.parametrize("body", ["os._exit(0)", "raise KeyboardInterrupt"])
def test_a_test_that_ends_unittest_fails(run, body):
    results = run({"test_it.py": one_test(body)}, UNITTEST).results
    assert (outcomes_in(results), results.unfinished) == (in_file({"A::test_a": NO_RESULT}), ["unittest"])


@pytest.mark.parametrize("command", [UNITTEST, PYTEST, XDIST], ids=["unittest", "pytest", "xdist"])
def test_a_file_that_cannot_be_imported_is_named_and_the_rest_run(run, command):
    files = {"test_it.py": one_test(), "tests/__init__.py": "", "tests/test_new.py": "import missing\n"}
    results = run(files, command).results
    failures = {(failure.unit, failure.message) for failure in results.load_failures}
    assert failures == {("tests/test_new.py", "ModuleNotFoundError: No module named 'missing'")}
    assert outcomes_in(results) == in_file({"A::test_a": "passed"})


def test_a_checks_own_python_path_and_sitecustomize_still_work(run):
    files = {"lib/sitecustomize.py": "COLOUR = 'red'\n", "test_it.py": one_test("sys.modules['sitecustomize'].COLOUR")}
    assert outcomes_in(run(files, f"PYTHONPATH=lib {UNITTEST}").results) == in_file({"A::test_a": "passed"})


def test_two_runners_in_one_check_are_both_heard(run):
    files = {"test_it.py": one_test(), "more.py": "def test_b(): pass\n"}
    results = run(files, f"{UNITTEST} && {PYTEST} more.py").results
    assert outcomes_in(results) == {"test_it.py::A::test_a": "passed", "more.py::test_b": "passed"}


def test_a_python_that_ignores_the_variables_runs_as_ever_and_tells_nothing(run):
    assert run({"test_it.py": one_test()}, f"{sys.executable} -E -m unittest").results == Results()
