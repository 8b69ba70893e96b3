""".venv/bin/python benchmarks/verifying.py [WORD...]: `parley verify` beside a bare run of the same suite.

A word chooses a benchmark: edits, collecting, growth or hook.
"""

import contextlib
import itertools
import json
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime

from harness import Figure, fresh_world, go_offline, medians, report, timed_medians

import toolchain
from support.repository import GIT, commit, git
from support.toolchains import choose_sandbox, developers_world, run_by_hand
from support.verifying import PYTEST, edit
from support.world import write

TESTS_IN_A_FILE = 50
BUG = "def add(a, b):\n    return abs(a) + b\n"
NEW_TEST = "\n\ndef test_negative():\n    assert add(-2, 3) == 1\n"
_edit_numbers = itertools.count(1)


class Suite:
    """A pytest project whose tests pass, though its code has a bug. Each method that runs something returns seconds."""

    def __init__(self, world, count, pause):
        self._world = world
        wait = f"    time.sleep({pause})\n" if pause else ""
        tests = (f"\n\ndef test_{n}():\n{wait}    assert add({n}, 1) == {n + 1}\n" for n in range(TESTS_IN_A_FILE))
        self._tests = "import time\n\nfrom calc import add\n" + "".join(tests)
        files = {f"tests/test_{number}.py": self._tests for number in range(count // TESTS_IN_A_FILE)}
        commit(world.project, files | {"calc.py": BUG, ".gitignore": "__pycache__/\n.pytest_cache/\n"})

    def fix(self):
        """Mend the bug with code that no run has seen, and add the test that shows it."""
        code = f"def add(a, b):\n    return a + b + 0 * {next(_edit_numbers)}\n"
        edit(self._world.project, {"calc.py": code, "tests/test_0.py": self._tests + NEW_TEST})

    def forget_runs(self):
        shutil.rmtree(self._world.home.cache / "checks", ignore_errors=True)

    def run_bare(self):
        started = time.perf_counter()
        done = run_by_hand(self._world, PYTEST)
        assert done.returncode == 0, done.stdout
        return time.perf_counter() - started

    def verify(self, expected, check=PYTEST):
        """Run the whole command, which must print the expected text."""
        started = time.perf_counter()
        done = self._world.parley("verify", "--check", check)
        assert expected in done.stdout, done.stdout
        return time.perf_counter() - started

    def verify_a_new_fix(self):
        self.fix()
        return self.verify("Proved: 1 test")


@contextlib.contextmanager
def suite_of(count, pause=0):
    """Yield a suite of that many tests, each of which waits `pause` seconds. It has been run once, as a user's has."""
    with developers_world() as world:
        choose_sandbox(world, "bubblewrap 0.11")
        suite = Suite(world, count, pause)
        suite.run_bare()
        suite.verify("The check passes", check="true")  # this starts the daemon
        yield suite


def edits():
    """Yield the time for a fix with a new test: at first, after a further edit, and with nothing changed."""
    with suite_of(500, pause=0.018) as suite:

        def at_first():
            suite.forget_runs()
            return suite.verify_a_new_fix()

        bare, *ours = timed_medians(
            3, suite.run_bare, at_first, suite.verify_a_new_fix, lambda: suite.verify("Proved: 1 test")
        )
    targets = {"A fix with a new test, at first": 2.6, "After a further edit": 1.6, "With nothing changed": 0.15}
    for (measure, target), seconds in zip(targets.items(), ours, strict=True):
        yield Figure(measure, f"{seconds:.2f} s", f"a bare run: {bare:.2f} s", seconds / bare, "at most", target)


def collecting():
    """Yield the time of one run with its results, less what `verify` takes for a check that does nothing."""
    with suite_of(5000) as suite:

        def anew(expected, check):
            suite.forget_runs()
            return suite.verify(expected, check)

        bare, whole, fixed = timed_medians(
            7, suite.run_bare, lambda: anew("5,000 tests pass", PYTEST), lambda: anew("The check passes", "true")
        )
    ours = f"{whole - fixed:.2f} s, and {fixed:.2f} s that any check takes"
    measure = "Running and collecting 5,000 quick tests"
    yield Figure(measure, ours, f"a bare run: {bare:.2f} s", (whole - fixed) / bare, "at most", 1.1)


def growth():
    """Yield how much longer a fix with a new test takes among ten times the tests. The large suite is timed once."""
    with suite_of(5000) as small, suite_of(50_000) as large:
        before = small.verify_a_new_fix()
        many = large.verify_a_new_fix()
        small.forget_runs()
        few = (before + small.verify_a_new_fix()) / 2
    measure = "A fix with a new test among 50,000 quick tests"
    yield Figure(measure, f"{many:.1f} s", f"among 5,000: {few:.1f} s", many / few, "at most", 12)


def stop_hook():
    """Yield the Stop hook's time for a turn that changed nothing, in a checkout with earlier uncommitted edits."""
    with fresh_world() as world:
        (world.bin / "git").symlink_to(GIT)
        world.configure(f'[projects."{world.project}"]\ncheck = "true"')
        commit(world.project, {f"src/{number // 50}/{number}.py": f"x = {number}\n" for number in range(5000)})
        time.sleep(1)  # git reads again each file that is as new as its index
        git(world.project, "status")
        for number in range(20):
            write(world.project / f"src/0/{number}.py", "edited\n")
        prompt = {"type": "user", "message": {"content": "Why?"}, "timestamp": datetime.now(UTC).isoformat()}
        result = {"type": "user", "message": {"content": [{"tool_use_id": "1", "content": "text " * 1000}]}}
        transcript = write(world.root / "transcript", "\n".join(map(json.dumps, [prompt, *[result] * 1000])))
        event = json.dumps({"cwd": str(world.project), "transcript_path": str(transcript)})

        def run_hook():
            assert not world.parley("hook", "verify", stdin=event).stderr

        ours, bare = medians(31, run_hook, lambda: subprocess.run([sys.executable, "-c", "pass"], check=True))
        assert not world.is_up()
    measure = "The Stop hook, when a turn has changed none of 5,000 files"
    beside = f"`python -c pass`: {bare * 1e3:.0f} ms"
    yield Figure(measure, f"{ours * 1e3:.0f} ms", beside, ours * 1e3, "at most", 150, unit="ms")


if __name__ == "__main__":
    toolchain.install_sandboxes()
    go_offline()
    benchmarks = {"edits": edits, "collecting": collecting, "growth": growth, "hook": stop_hook}
    report([figure for word in sys.argv[1:] or benchmarks for figure in benchmarks[word]()])
