"""CMake's ctest.

A wrapper records its text. CMake's `test` target calls ctest by its full path, so the programs that build that target
are wrapped too. A test's output may be printed among the results, which are believed only if they agree with the
summary. ctest's own files are no help: its log calls a missing program passed, and its JUnit calls that skipped.
"""

import re
import shlex
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from parley_daemon.steps.collecting.events import Begin, End, Event, Result, Start, Unloadable, Unsupported
from parley_daemon.steps.collecting.recording import Recording, recordings, wrap_and_record
from parley_daemon.steps.collecting.runner import IN_TEST, Injection, Runner, Traces

# Of an option that is given twice the last counts, so the user's own `-R` wins. Some modes must be the first argument.
_CTEST = r"""
for each do
    case $each in
        -N | --show-only* | --print-labels | --list-presets* | --version | --help* | -h) exec "$real" "$@" ;;
        -Q | --quiet | -S | -SP | --script* | --build-and-test) exec "$real" "$@" ;;
        --launch | --instrument | --collect-*) exec "$real" "$@" ;;
    esac
done
prepare ctest || exec "$real" "$@"
selection=SELECTION
for each do
    shift
    case $each in
        --stop-on-failure) ;;
        --no-tests=*) [ -n "$selection" ] || set -- "$@" "$each" ;;
        *) set -- "$@" "$each" ;;
    esac
done
[ -z "$selection" ] || set -- --no-tests=ignore -R "$selection" "$@"
export IN_TEST=1
record "$@"
""".replace("IN_TEST", IN_TEST)
# cmake must not find the wrappers, whose paths it would write into the build. make must, where it calls `$(MAKE)`.
_BUILDER = r"""
target= is_cmakes= selection=SELECTION
for each in . "$@"; do
    case $each in test | check | --target=test) target=${each#*=} ;; esac
    [ ! -f "${each#-C}/CTestTestfile.cmake" ] || is_cmakes=1
done
case $0 in
    */cmake) PATH=${others#:} ;;
    */make) export MAKE="${MAKE:-make}" ;;
esac
[ -n "$target" ] && [ -n "$is_cmakes" ] && prepare build || exec "$real" "$@"
if [ "$target" = test ]; then
    [ -z "$selection" ] || export ARGS="--no-tests=ignore -R '$selection\$' $ARGS"
    export IN_TEST=1
fi
record "$@"
""".replace("IN_TEST", IN_TEST)
_LONGEST_SELECTION = 5000  # CMake's regular expressions have a bounded size
_LONGEST_LINE = 2000

_BEGINNING = re.compile(r"Test project \S")
_START = re.compile(r" {4,20}Start +(?P<number>\d+): (?P<name>.+)")
_RESULT = re.compile(r" *(?:\d+/(?P<total>\d{1,9}) +)?Test +#(?P<number>\d+): (?P<rest>.*)")
_AFTER_THE_RESULT = re.compile(r" [\d.]{1,12} sec$| Regex=\[.*")  # a pattern is followed by a line break
_GOOGLE_TEST = re.compile(r"[\w/]+\.(?P<name>\w+)([/<].*)?")
_SUMMARY = re.compile(r"\d+% tests passed(?:, (?P<failed>\d{1,9}) tests? failed)? out of (?P<count>\d{1,9})")
_DISABLED = "Not Run (Disabled)"
_CANNOT_FOLLOW = Unsupported(message="Parley cannot follow the text of this ctest. Other output may be mixed in.")


class CTest(Runner):
    """Wraps `ctest` and what builds the `test` target, and reads the text that they print."""

    name = "ctest"

    def inject(self, injection: Injection) -> None:
        # A dot stands for each character that means something to the shell, to make or in a pattern.
        names = {re.sub(r"[^\w-]", ".", test.id) for test in injection.only or () if test.runner == self.name}
        pattern = f"^({'|'.join(sorted(names))})$" if names else "^$"
        selection = shlex.quote("" if injection.only is None or len(pattern) > _LONGEST_SELECTION else pattern)
        wrap_and_record(injection, "ctest", _CTEST.replace("SELECTION", selection))
        if "cmake" in injection.scripts.lower() or (injection.root / "CMakeLists.txt").exists():
            for program in ("cmake", "make", "ninja"):
                wrap_and_record(injection, program, _BUILDER.replace("SELECTION", selection))

    def read(self, traces: Traces) -> Iterator[Iterable[Event]]:
        for recording in recordings(traces, "ctest"):
            runs = list(runs_in(recording))
            yield from [[_CANNOT_FOLLOW]] if recording.has_succeeded and not runs else runs
        for recording in recordings(traces, "build"):
            yield from runs_in(recording)


def runs_in(recording: Recording) -> Iterator[Iterable[Event]]:
    """Yield the events of each run of ctest. A run that begins inside another is a test's own, and is passed over."""
    run = _Run()
    depth = 0
    for line in (line[:_LONGEST_LINE] for line in recording.output.split("\n")):
        summary = _SUMMARY.fullmatch(line)
        if _BEGINNING.match(line):
            depth += 1
            run = _Run() if depth == 1 else run
        elif summary and not depth:
            yield [_CANNOT_FOLLOW]
        elif summary:
            depth -= 1
            if not depth:
                yield run.finished(int(summary["count"]), int(summary["failed"] or 0))
        elif depth == 1:
            run.add(line)
    if depth > 1 or (depth and run.counted and recording.has_exited):
        yield [_CANNOT_FOLLOW]
    elif depth:
        yield [*run.events(), *run.running.values(), *([End()] if recording.has_exited and not run.running else [])]


class _Run:
    """The lines of one run. Its tests are kept by their numbers, and of one that is repeated the last try counts."""

    def __init__(self) -> None:
        self.running: dict[str, Start] = {}
        self.results: dict[str, Result] = {}
        self._total = 0
        self._ended_last: str | None = None
        self._last_lines: dict[str, str] = {}

    @property
    def counted(self) -> list[Result]:
        """The results that the summary counts. It leaves out disabled tests, and is missing if there are no others."""
        return [result for result in self.results.values() if result.message != _DISABLED]

    def add(self, line: str) -> None:
        if start := _START.fullmatch(line):
            test_id = start["name"]
            in_suite = _GOOGLE_TEST.fullmatch(test_id)  # the file has `TEST(Suite, Name)` for `Suite.Name`
            name = in_suite["name"] if in_suite else test_id
            self.running[start["number"]] = Start(id=test_id, name=name, unit=test_id)
            self._ended_last = None
        elif (result := _RESULT.fullmatch(line)) and (test := self.running.pop(result["number"], None)):
            self._total = int(result["total"] or self._total)
            words = _AFTER_THE_RESULT.sub("", result["rest"].removeprefix(test.id)).lstrip(" .*").split()
            self.results[result["number"]] = _result(test, " ".join(words))
            self._ended_last = result["number"]
        elif line.strip() and self._ended_last:  # with --output-on-failure
            self._last_lines[self._ended_last] = line

    def finished(self, count: int, failed: int) -> list[Event]:
        """Return the events, given the summary's counts."""
        if (len(self.counted), sum(result.status == "failed" for result in self.counted)) != (count, failed):
            return [_CANNOT_FOLLOW]
        return [*self.events(), *([End()] if len(self.results) >= self._total else [])]

    def events(self) -> Iterator[Event]:
        yield Begin(runner=CTest.name)
        for number, result in self.results.items():
            if result.message == "Not Run":
                yield Unloadable(unit=result.unit, message="Its program was not found, or what it needs has failed.")
            elif result.status == "failed" and number in self._last_lines:
                yield replace(result, message=f"{result.message}: {self._last_lines[number]}")
            else:
                yield result


def _result(test: Start, words: str) -> Result:
    """Return a test's result, given ctest's words for it, such as `Exception: SegFault`."""
    if words == "Passed":
        return Result(id=test.id, name=test.name, unit=test.unit, status="passed")
    is_skipped = words in ("Skipped", _DISABLED)
    return Result(
        id=test.id, name=test.name, unit=test.unit, status="skipped" if is_skipped else "failed", message=words
    )
