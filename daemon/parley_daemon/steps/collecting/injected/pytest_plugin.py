"""A pytest plugin that writes each test's result as it happens, in the form of `events.py`.

It also keeps pytest going after a failure and after a file that cannot be imported, so that every test has a result.
"""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

FOLDER = Path(__file__).parent.parent
IN_TEST = "PARLEY_IN_TEST"
OLDEST_VERSION = 6
INTERRUPTED = 2
NO_TESTS = 5


class Report:
    """The events of one run."""

    def __init__(self, config: Any) -> None:
        settings = json.loads((FOLDER / "pytest.json").read_text("utf-8"))
        self.only = None if settings["only"] is None else {test["id"] for test in settings["only"]}
        self._root = settings["root"]
        self._rootdir = str(getattr(config, "rootpath", None) or config.rootdir)
        self._files: dict[str, str] = {}
        self._descriptor: int | None = None

    def write(self, event: str, **fields: str | None) -> None:
        if self._descriptor is None:
            self._descriptor, _ = tempfile.mkstemp(suffix=".jsonl", dir=str(FOLDER / "events"))
        line = json.dumps({"event": event, **fields}, ensure_ascii=False)
        os.write(self._descriptor, f"{line}\n".encode(errors="replace"))

    def path_of(self, node_id: str) -> str:
        """Return the file or folder of a node, from the repository's root."""
        path = node_id.partition("::")[0]
        if path not in self._files:
            from_root = os.path.relpath(Path(self._rootdir, path), self._root)
            self._files[path] = "" if from_root == "." else from_root
        return self._files[path]

    def describe(self, node_id: str) -> dict[str, str]:
        _, separator, rest = node_id.partition("::")
        file = self.path_of(node_id)
        name = rest.partition("[")[0].rpartition("::")[2]
        return {"id": file + separator + rest, "name": name, "unit": file, "file": file}


class Selection:
    """Leaves out the tests that are not in question. Under xdist it runs in each worker."""

    def __init__(self, report: Report) -> None:
        self._report = report

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        only = self._report.only
        if only is not None:
            items[:] = [item for item in items if self._report.describe(item.nodeid)["id"] in only]


class Recorder:
    """Writes the events. Under xdist it runs in the controller, which is told of every worker's tests."""

    def __init__(self, report: Report, config: Any) -> None:
        self._report = report
        self._config = config
        self._stops_at_load_failure = not config.option.continue_on_collection_errors
        self._has_load_failure = False
        self._running: dict[str, tuple[str, str]] = {}
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0

    def pytest_sessionstart(self) -> None:
        self._report.write("begin", runner="pytest")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["parley"] = True

    def pytest_collectreport(self, report: Any) -> None:
        unit = self._report.path_of(report.nodeid)
        if report.failed:
            self._has_load_failure = True
            self._report.write("unloadable", unit=unit, message=_failure(report))
        elif report.skipped:  # a whole file, as by `importorskip`
            test = self._report.describe(report.nodeid)
            self._report.write("result", **test, status="skipped", message=_skip_reason(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if nodeid not in self._running:
            self._report.write("start", **self._report.describe(nodeid))
            self._running[nodeid] = ("", "")

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Combine the reports of a test's phases and subtests. A try that a plugin repeats does not count."""
        status, message = self._running.get(report.nodeid, ("", ""))
        if report.failed and status != "failed":
            status, message = "failed", _failure(report)
        elif report.skipped and not status and not hasattr(report, "context"):
            status, message = "skipped", _skip_reason(report)
        elif report.passed and report.when == "call" and not status:
            status = "passed"
        self._running[report.nodeid] = (status, message)
        if report.when not in ("setup", "call"):  # xdist reports a worker's crash in no phase
            del self._running[report.nodeid]
            test = self._report.describe(report.nodeid)
            self._report.write("result", **test, status=status or "skipped", message=message)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        is_distributed = self._config.pluginmanager.has_plugin("dsession")
        if exitstatus != INTERRUPTED and not (session.shouldstop or session.shouldfail or self._running):
            self._report.write("end")
        if self._has_load_failure and self._stops_at_load_failure and not is_distributed:
            session.exitstatus = INTERRUPTED  # as it would be without this plugin
        elif exitstatus == NO_TESTS and self._report.only is not None:
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        os.environ.pop(IN_TEST, None)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    """Tell of a conftest.py that cannot be imported. pytest then exits before any other hook."""
    outcome = yield
    if outcome.excinfo and IN_TEST not in os.environ and outcome.excinfo[0].__name__ == "ConftestImportFailure":
        report = Report(early_config)
        report.write("begin", runner="pytest")
        report.write("unloadable", message=str(outcome.excinfo[1]))
        report.write("end")


def pytest_configure(config: Any) -> None:
    if getattr(config, "workerinput", {}).get("parley"):
        config.pluginmanager.register(Selection(Report(config)))
    if IN_TEST in os.environ or any(config.getoption(name, False) for name in ("collectonly", "setuponly")):
        return
    report = Report(config)
    if int(pytest.__version__.partition(".")[0]) < OLDEST_VERSION:
        report.write("unsupported", message=f"pytest {pytest.__version__} is older than {OLDEST_VERSION}.")
        return
    os.environ[IN_TEST] = "1"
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
