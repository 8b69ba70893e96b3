"""`cargo test`.

Stable Rust has no format for machines, so a wrapper records the text. Cargo names each binary on its standard error,
and the binary prints its results on its standard output, where a test's child process may print too. So the results
are believed only if they agree with the binary's own summary.

With several threads, a binary does not say which test it starts. A run of chosen tests therefore has one thread, and
that run pins a hang or an exit on its test.
"""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from parley_daemon.steps.collecting.events import (
    Begin,
    Busy,
    End,
    Event,
    Result,
    Start,
    Status,
    Unloadable,
    Unsupported,
)
from parley_daemon.steps.collecting.recording import Recording, recordings, wrap_and_record
from parley_daemon.steps.collecting.results import CaseResult
from parley_daemon.steps.collecting.runner import IN_TEST, Injection, Runner, Traces

DOC_TEST = "a doc test"
"""The `name` of each doc test, since it has none of its own. Its `unit` is its file, from the workspace's root."""

# `--quiet` would leave only dots, and `--no-fail-fast` must not be given twice.
_SCRIPT = r"""
subcommand= previous= dashes=-- has_own_selection=
for each do
    case $subcommand:$previous:$each in
        :--color:* | :--config:* | :-Z:* | :-C:* | :*:[-+]*) ;;
        :*:test | :*:t) subcommand=$each ;;
        :* | *:--no-run | *:--list | *:--help | *:-h) exec "$real" "$@" ;;
        *:--) dashes= ;;
        *:--exact | *:--skip | *:--skip=*) has_own_selection=1 ;;
    esac
    previous=$each
done
[ -n "$subcommand" ] && prepare cargo || exec "$real" "$@"
for each do
    shift
    case $each in
        -q | --quiet | --no-fail-fast) ;;
        *) set -- "$@" "$each" ;;
    esac
    if [ -n "$subcommand" ] && [ "$each" = "$subcommand" ]; then
        set -- "$@" --no-fail-fast
        subcommand=
    fi
done
export IN_TEST=1 CARGO_TERM_QUIET=false
SELECTION
record "$@"
""".replace("IN_TEST", IN_TEST)
_SELECTION = 'export RUST_TEST_THREADS=1\n[ -n "$has_own_selection" ] || set -- "$@" $dashes {}'
_LONGEST_SELECTION = 50_000
_LONGEST_LINE = 2000
_MOST_LINES = 40
_MOST_SUMMARIES = 100  # each is compared with all the tests

_TARGET = re.compile(r" {5}Running (?P<inside>unittests )?(?P<source>[^`(]+) \((.*/)?(?P<crate>[^/]+)-[0-9a-f]{16}\)")
_VERBOSE_TARGET = re.compile(r" {5}Running `\S*/(?P<crate>\w+)-[0-9a-f]{16}[ `]")
_DOC_TARGET = "   Doc-tests "
_AFTER_AN_EXIT = re.compile(r" \.\.\. (?= {5}Running | {3}Doc-tests )")
_COUNT = re.compile(r"running (\d{1,9}) tests?")
_MODES = (" - should panic", " - compile fail", " - compile")
_STATUS = re.compile(r"(?P<word>ok|FAILED|ignored)(?:, (?P<reason>.*)| <[\d.]+s>)?")
_SUMMARY = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored;")
_CAPTURED = re.compile(r"---- (.+) stdout ----")
_DOC_LINE = re.compile(r" ?\(line \d{1,9}\)$")
_PANIC = re.compile(r"^thread .{1,1100}? panicked at (?:\S+:\n)?", re.M)
_AFTER_THE_MESSAGE = re.compile(r"^(note: run with|stack backtrace:|failures:$)", re.M)
_COMPILER_ERROR = re.compile(r"^error(\[E\d+\])?: .*", re.M)
_NOT_COMPILED = re.compile(r"^error: (could not compile|failed to run custom build command)", re.M)
_LAST_WORDS = re.compile(r"^error: \d+ targets? failed", re.M)
_STATUSES: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_CANNOT_FOLLOW = Unsupported(
    message="Parley cannot follow the text of this `cargo test`. Other output may be mixed in."
)


class CargoTest(Runner):
    """Wraps `cargo`, and reads the text that it prints."""

    name = "cargo test"

    def inject(self, injection: Injection) -> None:
        selection = "" if injection.only is None else _selection(injection.only)
        wrap_and_record(injection, "cargo", _SCRIPT.replace("SELECTION", selection))

    def read(self, traces: Traces) -> Iterator[Iterable[Event]]:
        only = traces.injection.only
        is_filtered = only is not None and bool(_selection(only))
        for recording in recordings(traces, "cargo"):
            yield from runs_in(recording, is_filtered=is_filtered)


def _selection(only: Sequence[CaseResult]) -> str:
    """Return the lines of the wrapper that leave out the other tests, as far as filters can."""
    tests = [test for test in only if test.runner == CargoTest.name]
    if any(test.id == test.unit for test in tests):  # a harness of the project's own may take no filter
        return ""
    # rustdoc cuts a filter at its spaces. So a doc test is chosen by its file, and then no filter can be exact.
    files = {test.unit for test in tests if test.name == DOC_TEST}
    paths = {test.id.removeprefix(f"{test.unit}::") for test in tests if test.name != DOC_TEST}
    filters = shlex.join(sorted(files | paths) if files else ["--exact", *sorted(paths or ["::"])])
    return _SELECTION.format(filters) if len(filters) <= _LONGEST_SELECTION else ""


class _Target(NamedTuple):
    """A binary that cargo has started. Doc tests have no `unit` here, since each names its own file."""

    unit: str
    suites: list["_Suite"]
    errors: list[str]


def runs_in(recording: Recording, *, is_filtered: bool = False) -> Iterator[Iterable[Event]]:
    """Yield the events of each binary. One with its own harness may fail at Parley's filters, and is then left out."""
    begin = Begin(runner=CargoTest.name)
    targets = _targets_in(recording)
    if targets is None:
        yield [_CANNOT_FOLLOW]
        return
    errors = recording.errors or recording.output
    if not targets and recording.has_succeeded:
        yield [_CANNOT_FOLLOW]
    elif not targets and _NOT_COMPILED.search(errors) and (first := _COMPILER_ERROR.search(errors)):
        yield [begin, Unloadable(message=first[0]), End()]
    for target in targets:
        is_over = recording.has_exited or target is not targets[-1]
        yield from ([begin, *suite.events(target.unit, is_over=is_over)] for suite in target.suites)
        if target.unit and not target.suites and not is_filtered:
            # Only its exit code tells how it has ended, and a cargo that is killed does not pass that on.
            has_ended = target is not targets[-1] or recording.has_succeeded or bool(_LAST_WORDS.search(errors))
            yield [begin, *_own_harness(target, has_ended=has_ended)]
        elif not target.unit and not target.suites and target.errors:
            yield [begin, Unloadable(message=target.errors[0]), End()]


def _own_harness(target: _Target, *, has_ended: bool) -> Iterator[Event]:
    """Yield a binary with `harness = false` as one test."""
    test = {"id": target.unit, "name": target.unit.rpartition("/")[2].removesuffix(".rs"), "unit": target.unit}
    yield Start(**test)
    if has_ended:
        yield Result(**test, status="failed" if target.errors else "passed")
        yield End()


def _targets_in(recording: Recording) -> list[_Target] | None:
    """Return the binaries with what each has printed, or None if that cannot be told."""
    targets: list[_Target] = []
    unplaced: list[_Suite] = []
    suite: _Suite | None = None
    for line in _lines(recording.output):
        # A binary that exits early has no summary. If the next beginning is really that of a test's own run of
        # tests, there will be a suite or a summary too many.
        if suite and suite.is_listing:
            suite.add(line)
        elif (unit := _unit_in(line)) is not None:
            suite = None
            targets.append(_Target(unit, [], []))
        elif count := _COUNT.fullmatch(line):
            suite = _Suite(int(count[1]))
            (targets[-1].suites if targets else unplaced).append(suite)
        elif suite:
            suite.add(line)
        elif _SUMMARY.match(line):
            return None
        elif targets and line.startswith(("error: test failed", "error: doctest failed")):
            targets[-1].errors.append(line)
        suite = None if suite and suite.has_ended else suite
    if not recording.errors:
        return None if unplaced or any(each.unit and len(each.suites) > 1 for each in targets) else targets

    # The streams are apart, so only the order tells. The doc tests come last, and may be several suites to a crate.
    units = [unit for unit in map(_unit_in, _lines(recording.errors)) if unit is not None]
    if targets or (len(unplaced) < len(units) and recording.has_exited):
        return None
    units += [""] * (len(unplaced) - len(units))
    return [_Target(unit, [suite], []) for unit, suite in zip(units, unplaced, strict=False)]


def _lines(text: str) -> Iterator[str]:
    return (line[:_LONGEST_LINE] for line in _AFTER_AN_EXIT.sub(" ... \n", text).split("\n"))


def _unit_in(line: str) -> str | None:
    """Return the unit of the binary that a line of cargo's announces, if it is such a line."""
    if found := _TARGET.fullmatch(line):
        if not found["inside"]:
            return found["source"]
        return found["crate"] if found["source"] == "src/lib.rs" else f"{found['crate']} ({found['source']})"
    if found := _VERBOSE_TARGET.match(line):
        return found["crate"]
    return "" if line.startswith(_DOC_TARGET) else None


class _Suite:
    """What a binary prints after `running N tests`: a line for each test, a listing of the failures, and a summary."""

    def __init__(self, count: int) -> None:
        self.has_ended = False
        self.is_listing = False
        """Whether the output that was captured from the tests has begun. It may look like anything."""
        self._count = count
        self._paths: list[str] = []
        self._statuses: dict[str, Status] = {}
        self._printed: dict[str, list[str]] = {}
        self._current = ""
        self._failures: list[str] = []
        self._summaries = 0
        self._is_wrong = False

    def add(self, line: str) -> None:
        if summary := _SUMMARY.match(line):
            self._add_summary(*map(int, summary.groups()))
        elif line in ("failures:", "successes:") and len(self._paths) == self._count:
            self.is_listing = True
            self._failures = []
            self._add_output(line)
        elif self.is_listing:
            self._add_to_listing(line)
        elif path := _path_in(line):
            self._current = path
            self._paths.append(path)
            self._add_progress(line.partition(" ... ")[2])
        elif self._current and self._statuses.get(self._current) is None:
            self._add_progress(line)

    def events(self, unit: str, *, is_over: bool) -> Iterator[Event]:
        tests = {path: _describe(path, unit) for path in self._paths}
        is_out_of_place = any((test["name"] == DOC_TEST) == bool(unit) for test in tests.values())
        if self._is_wrong or is_out_of_place or len(self._paths) > self._count or (self.is_listing and is_over):
            yield _CANNOT_FOLLOW
            return
        for path, test in tests.items():
            if status := self._statuses.get(path):
                yield Result(**test, status=status, message="" if status == "passed" else self._message(path))
            elif path == self._paths[-1]:
                yield Start(**test)
        if self.has_ended:
            yield End()
        elif not is_over:
            yield Busy()

    def _add_progress(self, text: str) -> None:
        """Take what follows a test's name. With one thread, its own prints may come before its status."""
        if status := _STATUS.fullmatch(text):
            self._statuses[self._current] = _STATUSES[status["word"]]
            text = status["reason"] or ""
        self._add_output(text)

    def _add_to_listing(self, line: str) -> None:
        if (heading := _CAPTURED.fullmatch(line)) and heading[1] not in self._printed:
            self._current = heading[1]
        else:
            self._failures += [line[4:]] if line.startswith("    ") else []
            self._add_output(line)

    def _add_output(self, text: str) -> None:
        """Keep the first lines of a test's output, or those from its last panic on."""
        if text:
            printed = self._printed.setdefault(self._current, [])
            if _PANIC.match(text):
                printed.clear()
            if len(printed) < _MOST_LINES:
                printed.append(text)

    def _add_summary(self, passed: int, failed: int, ignored: int) -> None:
        """End the suite if the summary agrees with all else. One that does not may be in a test's captured output."""
        failures = set(self._failures if failed else ())
        seen = Counter(self._statuses.get(path) for path in self._paths)
        agrees = (
            passed + failed + ignored == self._count == len(self._paths)
            and (seen["skipped"], len(self._failures) if failed else 0) == (ignored, failed)
            and failures <= set(self._paths)
            and all(path in failures for path, status in self._statuses.items() if status == "failed")
        )
        if agrees:
            self._statuses = dict.fromkeys(self._paths, _STATUSES["ok"]) | self._statuses
            self._statuses |= dict.fromkeys(failures, _STATUSES["FAILED"])
            self.is_listing = False
        self._summaries += 1
        self.has_ended = not self.is_listing or self._summaries > _MOST_SUMMARIES
        self._is_wrong = self.has_ended and not agrees

    def _message(self, path: str) -> str:
        text = _PANIC.split("\n".join(self._printed.get(path, [])))[-1]
        return _AFTER_THE_MESSAGE.split(text)[0]


def _path_in(line: str) -> str:
    """Return the test that a line such as `test a::b ... ok` is for, if any. A child's print may stand before it.

    A harness that imitates the standard one may have spaces in its names, and pads them.
    """
    heading, dots, _ = line.partition(" ... ")
    for mode in _MODES:
        heading = heading.removesuffix(mode)
    before, _, path = heading.rpartition(" ")
    if dots and heading.startswith("test "):
        return heading.removeprefix("test ").strip()
    return path if dots and before.endswith("test") else ""


def _describe(path: str, unit: str) -> dict[str, str]:
    """Return a test's id, name and unit. Without their line numbers, the examples of one item are one test."""
    file, _, rest = path.partition(" - ")
    if line := _DOC_LINE.search(rest):
        return {"id": f"{file} - {rest[: line.start()] or 'crate'} (doc)", "name": DOC_TEST, "unit": file}
    return {"id": f"{unit}::{path}", "name": path.rpartition("::")[2], "unit": unit}
