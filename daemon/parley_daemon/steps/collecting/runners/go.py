"""`go test`.

A wrapper adds `-json`, in which go itself tells a test's prints from its results, and turns that back into the usual
text. The flag is not put in GOFLAGS, where it would make `go vet` exit with 0. `-count=1` keeps go from replaying
results, which it would do after a data file has changed.
"""

import re
import shlex
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from parley_daemon.steps.collecting.events import Begin, End, Event, Result, Start, Status, Unloadable, Unsupported
from parley_daemon.steps.collecting.recording import Recording, recordings, wrap_and_record
from parley_daemon.steps.collecting.runner import IN_TEST, Injection, Runner, Traces

# Of a flag that is given twice the last counts, so the user's own `-count` and `-run` win. `-C` must stay the first.
_SCRIPT = r"""
if [ "$1" = -C ] && [ "$3" = test ]; then
    before=3
elif [ "$1" = test ] && [ "$2" = -C ]; then
    before=3
else
    case "$1 $2" in
        -C=*" test" | "test -C="*) before=2 ;;
        "test "*) before=1 ;;
        *) exec "$real" "$@" ;;
    esac
fi
json= verbose=0 listed=0 count=-count=1 previous=
for each in $GOFLAGS "$@"; do
    case $each in --*) each=${each#-} ;; esac
    case $each in
        -args) break ;;
        -c | -n | -h | -help | -list | -list=* | -bench | -bench=* | -fuzz | -fuzz=*) exec "$real" "$@" ;;
        -json=false) exec "$real" "$@" ;;
        -json | -json=*) json=1 ;;
        -v | -v=true | -test.v | -test.v=true) verbose=1 ;;
        -count=*) count= ;;
        -* | test) ;;
        *) case $previous in
            -C | -o | -p | -run | -skip | -count | -cpu | -parallel | -timeout | -shuffle | -tags | -vet | -exec) ;;
            -mod | -*flags | -*profile | -covermode | -coverpkg) ;;
            *) listed=1 ;;
        esac ;;
    esac
    previous=$each
done
tool awk 'BEGIN {}' 2>/dev/null && prepare go || exec "$real" "$@"
[ -n "$json" ] || show() { tool env LC_ALL=C awk -v verbose=$verbose -v listed=$listed -f "$folder/go_output.awk"; }
for each do
    shift
    case $each in
        -failfast | --failfast | -failfast=* | -test.failfast) ;;
        *) set -- "$@" "$each" ;;
    esac
    before=$((before - 1))
    [ "$before" != 0 ] || set -- "$@" -json -failfast=false $count SELECTION
done
export IN_TEST=1
record "$@"
""".replace("IN_TEST", IN_TEST)
_LONGEST_SELECTION = 50_000
_MOST_LINES = 40
_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAME = re.compile(r" *(=== (RUN|PAUSE|CONT|NAME) |--- (PASS|FAIL|SKIP): )")
_PLACE = re.compile(r"^\s*\S+\.go:\d+: ")
_CRASH = ("panic: ", "fatal error: ")
_CANNOT_FOLLOW = Unsupported(message="Parley cannot follow the events of this `go test`. Other output may be mixed in.")
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(build|setup) failed\]")


class GoTest(Runner):
    """Wraps `go`, and reads the events that it prints."""

    name = "go test"

    def inject(self, injection: Injection) -> None:
        names = sorted({re.escape(test.name) for test in injection.only or () if test.runner == self.name})
        selection = shlex.quote(f"-run=^({'|'.join(names)})$")
        if injection.only is None or len(selection) > _LONGEST_SELECTION:
            selection = ""
        injection.add_code("go_output.awk", "go_output.awk")
        wrap_and_record(injection, "go", _SCRIPT.replace("SELECTION", selection))

    def read(self, traces: Traces) -> Iterator[Iterable[Event]]:
        for recording in recordings(traces, "go"):
            yield from runs_in(recording, str(traces.injection.root))


class _Line(Struct, rename="pascal"):
    """One of go's events, as `go doc test2json` describes them."""

    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


_DECODER = msgspec.json.Decoder(_Line)


def runs_in(recording: Recording, root: str) -> Iterator[Iterable[Event]]:
    """Yield the events of each package. Outside a module, a package's name has the path `root` in it."""
    packages: dict[str, _Package] = {}
    build_errors: dict[str, str] = {}

    def package(name: str) -> _Package:
        if name not in packages:
            packages[name] = _Package(name.replace(f"_{root}", ".", 1))
        return packages[name]

    for text in recording.output.split("\n"):
        try:
            line = _DECODER.decode(text)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            if found := _NOT_BUILT.fullmatch(text):  # before Go 1.24, this is no event
                package(found[1]).load_failure = text
            elif text.startswith('{"Time"') and recording.has_exited:
                yield [_CANNOT_FOLLOW]
                return
            continue
        if line.action == "build-output" and not line.output.startswith("#"):
            build_errors.setdefault(line.import_path, line.output)
        elif line.failed_build:
            package(line.package).load_failure = build_errors.get(line.failed_build, "It could not be built.")
        elif line.package:
            package(line.package).add(line)
    if recording.has_succeeded and not packages and "matched no packages" not in recording.output + recording.errors:
        yield [_CANNOT_FOLLOW]
    yield from (each.events() for each in packages.values())


class _Package:
    """The run of one package's test binary."""

    def __init__(self, name: str) -> None:
        self.load_failure: str | None = None
        self._name = name
        self._unit = f"{name} (package)"  # its bare name would also stand for the packages below it
        self._results: list[Result] = []
        self._running: dict[str, None] = {}
        self._printed: dict[str, list[str]] = {}
        self._crash = ""
        self._has_reached_its_end = False
        self._is_at_last_line = False
        """Whether go has just printed its own line for the package, such as `ok  \\tcalc\\t0.01s`."""
        self._verdict = ""

    def add(self, line: _Line) -> None:
        follows_last_line = self._is_at_last_line
        self._is_at_last_line = line.output.startswith((f"ok  \t{line.package}\t", f"FAIL\t{line.package}\t"))
        if line.action == "output":
            self._add_output(line.test, line.output)
        elif not line.test:
            self._verdict = line.action if line.action in _STATUSES else self._verdict
        elif line.action in ("run", "cont"):
            self._running[line.test] = None
            self._has_reached_its_end = False
        elif line.action == "pause":
            self._running.pop(line.test, None)
        elif line.action in _STATUSES and not follows_last_line:
            # Otherwise this is the package's result, which go gives to a test in which the binary has exited.
            self._add_result(line.test, _STATUSES[line.action])

    def events(self) -> Iterator[Event]:
        yield Begin(runner=GoTest.name)
        has_run_a_test = bool(self._results or self._running)
        if self.load_failure or (self._verdict == "fail" and not has_run_a_test):
            yield Unloadable(unit=self._unit, message=self.load_failure or self._message(""))
            yield End()
            return
        yield from self._results
        if self._verdict and (not has_run_a_test or (self._has_reached_its_end and not self._running)):
            yield End()
        elif not (self._crash and any(result.message == self._crash for result in self._results)):
            # No test has owned up to a panic. So one of those that were running has hung, or has ended the binary.
            for test in self._running:
                yield Start(**self._describe(test))
                if self._crash:
                    yield Result(**self._describe(test), status="failed", message=self._crash)

    def _add_output(self, test: str, text: str) -> None:
        if not test and text in ("PASS\n", "FAIL\n"):
            self._has_reached_its_end = True
        elif not _FRAME.match(text):
            printed = self._printed.setdefault(test, [])
            if text.startswith(_CRASH):
                self._crash = text.partition(" [recovered")[0].strip()
                printed[:] = [self._crash]
            elif len(printed) < _MOST_LINES:
                printed.append(text)

    def _add_result(self, test: str, status: Status) -> None:
        message = "" if status == "passed" else self._message(test)
        self._running.pop(test, None)
        self._printed.pop(test, None)
        self._results.append(Result(**self._describe(test), status=status, message=message))
        if status == "failed" and "/" in test and not self._printed.get(parent := test.partition("/")[0]):
            self._printed[parent] = [message]

    def _message(self, test: str) -> str:
        """Return a test's panic, or else what it has logged, or else what it has printed."""
        printed = self._printed.get(test, [])
        if printed[:1] == [self._crash]:
            return self._crash
        logged = [text for text in printed if text.startswith("    ")]
        return "".join(_PLACE.sub("", text) for text in logged or printed)

    def _describe(self, test: str) -> dict[str, str]:
        return {"id": f"{self._name}.{test}", "name": test.partition("/")[0], "unit": self._unit}
