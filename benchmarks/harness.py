"""What the benchmarks share. They run in the tests' throwaway world, with loopback as the only network."""

import contextlib
import operator
import platform
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

sys.path.extend(str(Path(__file__).resolve().parent.parent / folder) for folder in ("tests", "scripts"))

from support import network
from support.world import World

MB = 1e6
RATIO = "\N{MULTIPLICATION SIGN}"
HEADINGS = {RATIO: "Ratio", "%": "Share", "faults": "Faults"}
COMPARISONS = {"at most": operator.le, "at least": operator.ge}


class Figure(NamedTuple):
    """One row of a report: what was measured, beside what, and the target that `value` is held to."""

    measure: str
    ours: str
    beside: str
    value: float
    comparison: str
    target: float
    unit: str = RATIO

    @property
    def met(self):
        return COMPARISONS[self.comparison](self.value, self.target)

    @property
    def heading(self):
        return HEADINGS.get(self.unit, "Amount")

    def with_unit(self, number):
        if self.unit == "%":
            return f"{number * 100:.3g}%"
        return f"{number:.3g}" + {RATIO: RATIO, "faults": ""}.get(self.unit, f" {self.unit}")


@contextlib.contextmanager
def fresh_world():
    """Yield a throwaway HOME, project and daemon, as the tests have."""
    with tempfile.TemporaryDirectory(prefix="parley-") as root, contextlib.closing(World(Path(root))) as world:
        yield world


def go_offline():
    """Give this process a network with only loopback, or say that the system does not allow it."""
    if not network.keep_to_loopback():
        print("This system allows no private network; all traffic still goes to loopback.", file=sys.stderr)


def medians(rounds, *contenders):
    """Time each contender `rounds` times, and return each one's median in seconds."""

    def timed(contender):
        started = time.perf_counter()
        contender()
        return time.perf_counter() - started

    return timed_medians(rounds, *(partial(timed, each) for each in contenders))


def timed_medians(rounds, *contenders):
    """Return the median of the times that each contender returns.

    They take turns, so a busy moment costs them alike.
    """
    times = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(samples) for samples in zip(*times, strict=True)]


def resident(pid, *, tree=True):
    """Return a process's resident memory in MB, with that of its descendants unless `tree` is false."""
    total = 0
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *(root.children(recursive=True) if tree else ())]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
    return total / MB


def report(figures):
    """Print the figures as Markdown, in a table for each kind of result, and exit with 1 if a target was missed."""
    print(f"\n{psutil.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}")
    for heading in dict.fromkeys(each.heading for each in figures):
        print(f"\n| Measure | Parley | Beside | {heading} | Target |\n|---|---|---|---|---|")
        for each in (figure for figure in figures if figure.heading == heading):
            target = f"{each.comparison} {each.with_unit(each.target)}{'' if each.met else ': **missed**'}"
            print(f"| {each.measure} | {each.ours} | {each.beside} | {each.with_unit(each.value)} | {target} |")
    sys.exit(not all(figure.met for figure in figures))
