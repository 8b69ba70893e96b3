"""JUnit XML, which most runners can write. The project's `reports` says where the files are.

The format has no specification, so this reads what Maven, Gradle, pytest, ctest, vitest and GoogleTest write.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.parsers import expat

from msgspec.structs import replace

from parley_daemon.steps.collecting.events import Begin, End, Event, Result, Start, Unsupported
from parley_daemon.steps.collecting.runner import Runner, Traces

_MOST_DEPTH = 100
_MOST_TESTS = 500_000
_TEXT_CHARACTERS = 2000
# XML has no way to write these, yet tools copy them from a test's output, as they are or by number.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(0*([0-8]|1[124-9]|2\d|3[01])|x0*([0-8bcef]|1[\da-f]));",
    re.I,
)
_COLOUR = re.compile(r"(\x1b|&#27;|&?#x1[bB];?)\[[0-9;]*m")
_FUNCTION = re.compile(r"(\w+)[(\[]")


class Unreadable(Exception):
    """A report cannot be read. The text says why."""


class Malformed(Unreadable):
    """A report is not well-formed XML."""


class Report:
    """The tests in one file, which is read element by element. One that is XML of another kind has none."""

    def __init__(self, document: bytes | str) -> None:
        self.results: list[Result] = []
        self.titles: set[str] = set()
        """The names of its suites."""
        self._open: list[tuple[str, str]] = []
        """The tag and the name of each element that has not ended."""
        self._test: Result | None = None
        self._wants_text = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._add_text
        parser.StartDoctypeDeclHandler = _refuse_declarations
        try:
            parser.Parse(document, True)
        except (expat.ExpatError, LookupError, ValueError) as error:  # the last two are for its declared encoding
            raise Malformed(f"is not XML: {error}") from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) >= _MOST_DEPTH:
            raise Unreadable(f"is nested more than {_MOST_DEPTH} deep")
        parent, parents_name = self._open[-1] if self._open else ("", "")
        name = attributes.get("name", "")[:_TEXT_CHARACTERS]
        self._open.append((tag, name))
        if tag in ("testsuite", "testsuites"):
            self.titles.add(name)
        elif tag == "testcase" and parent in ("testsuite", "testsuites"):
            self._test = _test(name, attributes, parents_name)
        elif self._test and parent == "testcase" and tag in ("failure", "error", "skipped"):
            self._note(self._test, tag, attributes)

    def _note(self, test: Result, tag: str, attributes: dict[str, str]) -> None:
        """Take note of a test's first failure, or of why it was skipped. Either may be given as text that follows."""
        if test.status == "failed" or test.message == "expected to fail":
            return
        message = attributes.get("message", "")[:_TEXT_CHARACTERS]
        if attributes.get("type") == "todo":
            message = "expected to fail"
        is_missing = message.startswith(("Unable to find executable", "Required Files Missing"))  # ctest
        self._test = replace(
            test, status="skipped" if tag == "skipped" and not is_missing else "failed", message=message
        )
        self._wants_text = not message

    def _add_text(self, text: str) -> None:
        if self._test and self._wants_text and text.strip():
            self._test = replace(self._test, message=text.strip().partition("\n")[0][:_TEXT_CHARACTERS])
            self._wants_text = False

    def _end(self, tag: str) -> None:
        self._open.pop()
        self._wants_text = False
        if tag == "testcase" and self._test:
            if len(self.results) >= _MOST_TESTS:
                raise Unreadable(f"has more than {_MOST_TESTS:,} tests")
            self.results.append(replace(self._test, message=_COLOUR.sub("", self._test.message)))
            self._test = None


def read_report(data: bytes) -> Report:
    """Read a file. One that is malformed is tried without what a tool may have copied from a test's output."""
    try:
        return Report(data)
    except Malformed:
        text = _COLOUR.sub("", data.decode("utf-8-sig", "replace"))
        return Report(_FORBIDDEN.sub("", text).lstrip())


class JUnit(Runner):
    """Reads the reports that the run has written. It cannot leave tests out, nor tell in which one a run has hung."""

    name = "JUnit XML"

    def read(self, traces: Traces) -> Iterator[Iterable[Event]]:
        known = None
        for path, data in traces.reports:
            try:
                report = read_report(data)
            except Unreadable as error:
                yield [Unsupported(message=f"The report {path} {error}.")]
                continue
            known = known or _Known(traces.other_runs)
            if report.results and not known.has(report):
                yield [Begin(runner=self.name), *report.results, End()]


class _Known:
    """The tests that their own runners have reported. A report spells their names in its own way."""

    def __init__(self, runs: Sequence[Sequence[Event]]) -> None:
        events = [event for run in runs for event in run]
        self._titles = {f"{each.runner}{end}" for each in events if isinstance(each, Begin) for end in ("", " tests")}
        ids = (_words(each.id) for each in events if isinstance(each, Start))
        self._ends_of_ids = {words[start:] for words in ids for start in range(len(words))}

    def has(self, report: Report) -> bool:
        """Return whether the report is named after such a runner, or most of its tests are among theirs."""
        if any(title.lower() in self._titles for title in report.titles):
            return True
        names = (test.id.removeprefix(f"{test.unit}::") for test in report.results) if self._ends_of_ids else ()
        return 2 * sum(_words(name) in self._ends_of_ids for name in names) > len(report.results)


def _test(name: str, attributes: dict[str, str], suite: str) -> Result:
    unit = attributes.get("classname", suite)[:_TEXT_CHARACTERS]
    function = _FUNCTION.match(name)  # as in "adds()" and "adds(int)[1]"
    is_idle = attributes.get("status") in ("disabled", "notrun", "skipped")
    return Result(
        id=f"{unit}::{name}" if unit and unit != name else name,
        name=function[1] if function else name,
        unit=unit,
        status="skipped" if is_idle else "passed",
    )


def _refuse_declarations(_name: str, _system: str | None, _public: str | None, has_declarations: bool) -> None:
    if has_declarations:
        raise Unreadable("declares entities or defaults, which are not expanded")


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text[-_TEXT_CHARACTERS:])[-20:])
