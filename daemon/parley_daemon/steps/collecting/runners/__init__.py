"""The test runners that Parley knows, one to a file."""

from parley_daemon.steps.collecting.runner import Runner
from parley_daemon.steps.collecting.runners.cargo import CargoTest
from parley_daemon.steps.collecting.runners.ctest import CTest
from parley_daemon.steps.collecting.runners.go import GoTest
from parley_daemon.steps.collecting.runners.junit import JUnit
from parley_daemon.steps.collecting.runners.node import Node
from parley_daemon.steps.collecting.runners.prove import Prove
from parley_daemon.steps.collecting.runners.pytest import Pytest
from parley_daemon.steps.collecting.runners.tap import Tap
from parley_daemon.steps.collecting.runners.unittest import Unittest

RUNNERS: list[Runner] = [
    Pytest(),
    Unittest(),
    Prove(),
    Node(),
    GoTest(),
    CargoTest(),
    CTest(),
]

FORMATS: list[Runner] = [JUnit(), Tap()]
"""What any runner may write, also one of those above. Each is read after them, and leaves out what is known by then."""
