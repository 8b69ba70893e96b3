"""Hands a runner's parser what a run of a check might have left, without running one."""

from pathlib import Path

from parley_daemon.steps.collecting.results import results_of
from parley_daemon.steps.collecting.runner import Injection, Traces
from parley_daemon.steps.collecting.untrusted_files import UntrustedFolder

NOWHERE = Path("/nonexistent")


def results_read_by(runner, *, output="", reports=(), command="check", only=None, folder=NOWHERE, **rest):
    """Return the results that a runner reads. `folder` is the injection's, and the repository is at /project."""
    injection = Injection(folder=folder, root=Path("/project"), command=command, scripts=command, env={}, only=only)
    folders = {"folder": UntrustedFolder(folder), "copy": UntrustedFolder(NOWHERE)}
    return results_of(runner.read(Traces(injection=injection, output=output, reports=reports, **folders, **rest)))


def outcomes_in(results):
    """Return each test's status, followed by its message if it has one, by its id."""
    return {test.id: f"{test.status}: {test.message}".removesuffix(": ") for test in results.tests.values()}
