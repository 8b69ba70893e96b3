"""The test runners that Parley knows, one to a file."""

from parley_daemon.steps.collecting.runner import Runner
from parley_daemon.steps.collecting.runners.pytest import Pytest
from parley_daemon.steps.collecting.runners.unittest import Unittest

RUNNERS: list[Runner] = [
    Pytest(),
    Unittest(),
]
