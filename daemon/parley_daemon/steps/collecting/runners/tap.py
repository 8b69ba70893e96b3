"""The Test Anything Protocol in a check's output, as bats and plain scripts print it.

Anything may print a line that starts with "ok". So only a stream with a plan, such as `1..3`, counts. Where a runner
that Parley knows has run too, TAP may be its own output or a test's, and only that of bats is believed.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from parley_daemon.steps.collecting.events import Begin, End, Event, Result, Start, Status, Unloadable, Unsupported
from parley_daemon.steps.collecting.results import CaseResult
from parley_daemon.steps.collecting.runner import Runner, Traces

_LONGEST_LINE = 2000
_MOST_NOTES = 40
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PLAN = re.compile(r"1\.\.([0-9]{1,9})(?: *#(?: *skip\S*)? *(.*))?", re.I)
_POINT = re.compile(r"(not )?ok(?: ([0-9]{1,9}))?(?: (?![ \t])(?:- ?)?(.*))?")
_DIRECTIVE = re.compile(r"(?:^| )# ?(skip|todo)\S* ?(.*)", re.I)
_TIMING = re.compile(r" (in \d+ ?ms|# time=\S+|# timeout after \S+)(?= #|$)")
_YAML_MESSAGE = re.compile(r"(?:message|error): (?![|>])(.+)")
_FILTER = re.compile(r"\|&?\s*(\S*/)?(head|tail|e?grep|sed|awk)\b")
_UNNAMED = "tests with no name"


class Point(Struct):
    """One line of `ok` or `not ok`, with the comments or the YAML that follow it."""

    number: int | None
    is_ok: bool
    text: str
    notes: list[str] = []

    def result(self, unit: str, file: str | None = None) -> Result:
        """Return the test's result. Tests with no name count as one, since their numbers move with every edit."""
        directive = _DIRECTIVE.search(self.text)
        name = _TIMING.sub("", self.text[: directive.start()] if directive else self.text).strip() or _UNNAMED
        status: Status = "passed" if self.is_ok else "failed"
        message = "" if self.is_ok else self._failure()
        if directive and directive[1].lower() == "skip" and self.is_ok:
            status, message = "skipped", directive[2]
        elif directive and directive[1].lower() == "todo" and not self.is_ok:
            status, message = "skipped", f"expected to fail: {directive[2]}".removesuffix(": ")
        test_id = f"{file}::{name}" if file else name
        return Result(id=test_id, name=name, unit=unit, file=file, status=status, message=message)

    def _failure(self) -> str:
        in_yaml = (found[1] for note in self.notes if (found := _YAML_MESSAGE.match(note)))
        return next(in_yaml, None) or " ".join(note.lstrip("# ") for note in self.notes if note.startswith("#"))


class Stream(Struct):
    """The TAP of one program. Its plan, the number of its tests, comes first or last."""

    plan: int | None = None
    points: list[Point] = []
    skip_reason: str = ""
    has_plan_first: bool = False
    has_bailed_out: bool = False

    @property
    def last_number(self) -> int:
        return (self.points[-1].number or len(self.points)) if self.points else 0

    @property
    def is_whole(self) -> bool:
        return self.plan == len(self.points) and not self.has_bailed_out

    @property
    def is_in_order(self) -> bool:
        """Whether its tests are numbered as planned so far. bats leaves out the tests of a file whose setup fails."""
        numbers = [point.number or place for place, point in enumerate(self.points, 1)]
        is_rising = numbers == sorted(set(numbers)) and self.last_number <= (self.plan or 0)
        return is_rising and (self.last_number == len(numbers) or not all(point.is_ok for point in self.points))

    def is_ended_by(self, plan: int) -> bool:
        """Return whether a plan that comes now is this stream's. A bare "ok" before it may be any program's word."""
        has_a_test = any(point.number or point.text for point in self.points[-1:])
        return self.plan is None and has_a_test and self.last_number == plan

    def is_followed_by(self, point: Point) -> bool:
        """Return whether the point is the first of another program's."""
        if self.plan is None:
            return point.number == 1 and bool(self.points)
        has_had_its_last = bool(point.number) and self.last_number >= self.plan
        return has_had_its_last or not self.has_plan_first or not self.plan


def streams_in(text: str) -> list[Stream]:
    """Return the streams in a text, with or without a plan. Indented subtests are part of the test that follows."""
    streams = [Stream()]
    for line in _COLOUR.sub("", text).split("\n"):
        line = line[:_LONGEST_LINE].rstrip()
        stream = streams[-1]
        if found := _POINT.fullmatch(line):
            _add_point(streams, Point(int(found[2]) if found[2] else None, not found[1], found[3] or ""))
        elif found := _PLAN.fullmatch(line):
            count = int(found[1])
            if stream.is_ended_by(count):
                stream.plan = count
            else:
                streams.append(Stream(count, skip_reason=found[2] or "", has_plan_first=True))
        elif line.startswith("Bail out!"):
            stream.has_bailed_out = True
        elif line.startswith(("#", "  ")) and stream.points and len(stream.points[-1].notes) < _MOST_NOTES:
            stream.points[-1].notes.append(line.strip())
    return streams


def _add_point(streams: list[Stream], point: Point) -> None:
    """Add a point to the last stream, or to a new one. Among numbered tests, a bare "ok" is something else's."""
    if streams[-1].is_followed_by(point):
        streams.append(Stream())
    points = streams[-1].points
    if points and point.number and not points[-1].number:
        points.clear()
    if point.number or not points or not points[-1].number:
        points.append(point)


class Tap(Runner):
    """Reads the output. It cannot leave tests out, and a stream does not say which file a test is in."""

    name = "TAP"

    def read(self, traces: Traces) -> Iterator[Iterable[Event]]:
        has_bats = re.search(r"\bbats\b", traces.injection.scripts)
        if "1.." not in traces.output or (traces.other_runs and not has_bats):
            return
        # A plan with no test after it is that of a run which has hung or died at once, or it is no TAP.
        expects_tap = has_bats or any(test.runner == self.name for test in traces.injection.only or ())
        streams = [each for each in streams_in(traces.output) if each.plan and (each.points or expects_tap)]
        if traces.other_runs:
            names = {event.name for events in traces.other_runs for event in events if isinstance(event, Start)}
            streams = [each for each in streams if _may_be_of_bats(each, names)]
        # Lines are missing, too, where the check filters its output, and where two programs print at once.
        may_be_cut = bool(_FILTER.search(traces.injection.scripts)) or traces.is_output_cut
        for place, stream in enumerate(streams, 1):
            if stream.is_in_order and (stream.is_whole or (place == len(streams) and not may_be_cut)):
                yield self._events(stream, f"stream {place}", traces.injection.only)
            else:
                yield [Unsupported(message="The TAP in the check's output does not keep to its plan.")]

    def _events(self, stream: Stream, unit: str, only: Sequence[CaseResult] | None) -> Iterator[Event]:
        yield Begin(runner=self.name)
        results = [point.result(unit) for point in stream.points]
        for result in results:
            yield Unloadable(message=result.message) if result.name == "bats-gather-tests" else result
        if stream.is_whole:
            yield End()
        elif not stream.has_bailed_out and stream.last_number == len(results):
            seen = {result.id for result in results}
            missing = [test for test in only or () if test.runner == self.name and test.id not in seen]
            # TAP names a test only once it has ended. So the one that has not is known only if it is the last.
            is_known = len(missing) == 1 and stream.plan == len(results) + 1
            place = f"the test after {results[-1].name}" if results else "the first test"
            name = missing[0].name if is_known else place
            yield Start(id=name, name=name, unit=unit)


def _may_be_of_bats(stream: Stream, known_names: set[str]) -> bool:
    return stream.has_plan_first and not any(point.result("").name in known_names for point in stream.points)
