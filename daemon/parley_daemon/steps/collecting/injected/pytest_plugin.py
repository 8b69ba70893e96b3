"""A pytest plugin that writes each test's result as it happens, in the form of `events.py`.

It also keeps pytest going after a failure and after a file that cannot be imported, so that every test has a result.
"""

from __future__ import annotations

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .event_file import EventFile, ending, fields

OLDEST_VERSION = 6
INTERRUPTED = 2
NO_TESTS = 5


class Report(EventFile):
    """The events of one run of pytest."""

    def __init__(self, config: Any) -> None:
        super().__init__("pytest")
        self._rootdir = str(getattr(config, "rootpath", None) or config.rootdir)
        self._files: dict[str, str] = {}

    def path_of(self, node_id: str) -> str:
        """Return the file or folder of a node, from the repository's root."""
        path = node_id.partition("::")[0]
        if path not in self._files:
            self._files[path] = self.from_root(Path(self._rootdir, path))
        return self._files[path]

    def id_of(self, node_id: str) -> str:
        _, separator, rest = node_id.partition("::")
        return self.path_of(node_id) + separator + rest

    def describe(self, node_id: str) -> str:
        """Return the fields that name a test."""
        file = self.path_of(node_id)
        name = node_id.partition("::")[2].partition("[")[0].rpartition("::")[2]
        return fields(id=self.id_of(node_id), name=name, unit=file, file=file)


class Selection:
    """Leaves out the tests that are not in question. Under xdist it runs in each worker."""

    def __init__(self, report: Report) -> None:
        self._report = report

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        only = self._report.only
        if only is not None:
            items[:] = [item for item in items if self._report.id_of(item.nodeid) in only]


class RunningTest:
    """What the reports of a test's phases have said so far."""

    def __init__(self, description: str) -> None:
        self.description = description
        self.status = ""
        self.message = ""


class Recorder:
    """Writes the events. Under xdist it runs in the controller, which is told of every worker's tests."""

    def __init__(self, report: Report, config: Any) -> None:
        self._report = report
        self._config = config
        self._stops_at_load_failure = not config.option.continue_on_collection_errors
        self._has_load_failure = False
        self._most_failures = config.option.maxfail
        self._running: dict[str, RunningTest] = {}
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0

    def pytest_sessionstart(self) -> None:
        self._report.begin()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["parley"] = True

    def pytest_collectreport(self, report: Any) -> None:
        unit = self._report.path_of(report.nodeid)
        if report.failed:
            self._has_load_failure = True
            self._report.write("unloadable", fields(unit=unit, message=_failure(report)))
        elif report.skipped:  # a whole file, as by `importorskip`
            test = self._report.describe(report.nodeid)
            self._report.write("result", test + ending("skipped", _skip_reason(report)))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if nodeid not in self._running:
            test = self._running[nodeid] = RunningTest(self._report.describe(nodeid))
            self._report.write("start", test.description)

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Combine the reports of a test's phases and subtests. A try that a plugin repeats does not count."""
        self.pytest_runtest_logstart(report.nodeid)
        test = self._running[report.nodeid]
        outcome = report.outcome
        if outcome == "failed" and test.status != "failed":
            test.status, test.message = "failed", _failure(report)
        elif outcome == "skipped" and not test.status and not hasattr(report, "context"):
            test.status, test.message = "skipped", _skip_reason(report)
        elif outcome == "passed" and report.when == "call" and not test.status and not hasattr(report, "context"):
            test.status = "passed"
        if report.when not in ("setup", "call"):  # xdist reports a worker's crash in no phase
            del self._running[report.nodeid]
            self._report.write("result", test.description + ending(test.status or "skipped", test.message))

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        is_distributed = self._config.pluginmanager.has_plugin("dsession")
        if exitstatus != INTERRUPTED and not (session.shouldstop or session.shouldfail or self._running):
            self._report.write("end")
        has_enough_failures = 0 < (self._most_failures or 0) <= session.testsfailed
        stops_at_load_failure = self._has_load_failure and self._stops_at_load_failure
        if has_enough_failures if is_distributed else stops_at_load_failure:
            session.exitstatus = INTERRUPTED  # as it would be without this plugin
        elif exitstatus == NO_TESTS and self._report.only is not None:
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self._report.close()


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    """Tell of a conftest.py that cannot be imported. pytest then exits before any other hook."""
    outcome = yield
    if outcome.excinfo and not EventFile.is_in_a_test() and outcome.excinfo[0].__name__ == "ConftestImportFailure":
        report = Report(early_config)
        report.begin()
        report.write("unloadable", fields(message=str(outcome.excinfo[1])))
        report.write("end")
        report.close()


def pytest_configure(config: Any) -> None:
    if getattr(config, "workerinput", {}).get("parley"):
        config.pluginmanager.register(Selection(Report(config)))
    if EventFile.is_in_a_test() or any(config.getoption(name, False) for name in ("collectonly", "setuponly")):
        return
    report = Report(config)
    if int(pytest.__version__.partition(".")[0]) < OLDEST_VERSION:
        report.write("unsupported", fields(message=f"pytest {pytest.__version__} is older than {OLDEST_VERSION}."))
        report.close()
        return
    report.silence_nested_runs()
    config.pluginmanager.register(Selection(report))
    config.pluginmanager.register(Recorder(report, config))


def _failure(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return str(crash.message)[:2000]
    text = str(report.longrepr).strip()
    errors = re.findall(r"^E +(\S.*)", text, re.M)
    return (errors[-1] if errors else text.rpartition("\n")[2])[:2000]


def _skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}" if report.wasxfail else "expected to fail"
    reason = report.longrepr[2] if isinstance(report.longrepr, (tuple, list)) else ""
    return re.sub("^Skipped(: |$)", "", str(reason))[:2000]
