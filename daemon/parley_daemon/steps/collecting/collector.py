"""Collects the tests' results during one run of a check, and stops a run in which a test hangs."""

import asyncio
import contextlib
import re
import shlex
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.steps.collecting.events import Busy, Event, Unsupported, read_events
from parley_daemon.steps.collecting.report_files import ReportFiles
from parley_daemon.steps.collecting.results import CaseResult, Results, results_of
from parley_daemon.steps.collecting.runner import Injection, Traces
from parley_daemon.steps.collecting.runners import FORMATS, RUNNERS
from parley_daemon.steps.collecting.untrusted_files import TooMuchToRead, UntrustedFolder
from parley_daemon.system.disk.files import write_private_files
from parley_daemon.system.sandbox.variables import command_environment
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.commands import CommandRunner, Extras, Outcome
from parley_protocol.limits import MIB

_MOST_OUTPUT_BYTES = 32 * MIB
_POLL_SECONDS = 0.25
_ENDS_IN_A_FILTER = re.compile(
    r"(?<!\|)\|&?\s*(\S*/)?(tail|head|tee|cat|sed|awk|cut|sort|less|more)\b(&\d|[^|;&\n])*\s*\Z"
)
_KEEP_PIPED_EXIT_CODE = '\nset -- "$?" "$PIPESTATUS"; echo "$2" > {}; exit "$1"'
_CLOSED_PIPE = 141


class Options(Struct, frozen=True, kw_only=True):
    """How the results of one run are collected."""

    scripts: str = ""
    """See `Injection.scripts`."""
    reports: Sequence[str] = ()
    """The project's patterns of JUnit XML files, from the repository's root."""
    build_output: Sequence[str] = ()
    """The ignored paths in the copy that may hold reports from before."""
    only: Sequence[CaseResult] | None = None
    patience: float | None = None
    """After so many seconds with no sign of life, a test that is running counts as hung."""
    is_known_to_hang: bool = False
    """Then `patience` holds even where no runner says that a test is running."""


class Collected(Struct, frozen=True, kw_only=True):
    """A run of a check, with what its exit code does not tell."""

    outcome: Outcome
    results: Results
    hidden_exit_code: int
    """That of a command whose output goes to a filter such as `tail`, or else 0."""
    seconds: float
    longest_silence: float


class Collector:
    """Runs a check once in a copy that has just been reset. Its own files lie beside the copy, not in it."""

    def __init__(self, commands: CommandRunner, view: WorkspaceView, command: str, options: Options) -> None:
        self._commands = commands
        self._view = view
        self._options = options
        self._folder = view.layers / "tests"
        self._reports = ReportFiles(options.reports, view, options.build_output)
        self._output = bytearray()
        self._output_size = 0
        self._longest_silence = 0.0
        root = view.copy if commands.is_moved else view.original
        self._injection = Injection(
            folder=self._folder,
            root=root,
            command=command,
            scripts=options.scripts or command,
            env=command_environment(commands.env, commands.config, view if commands.is_moved else None),
            only=None if options.only is None else [_with_path(test, view.original, root) for test in options.only],
        )

    async def run(self) -> Collected:
        injection = self._injection
        await in_thread(self._inject)
        extras = Extras(variables=injection.variables, on_output=self._keep_output, until=self._wait_for_a_hang)
        start = time.monotonic()
        outcome = await self._commands.with_writable(self._folder).run(injection.command, self._view, extras)
        seconds = time.monotonic() - start
        results = await in_thread(self._read_results, outcome.exit_code is None)
        return Collected(
            outcome=outcome,
            results=results,
            hidden_exit_code=self._hidden_exit_code(),
            seconds=seconds,
            longest_silence=self._longest_silence,
        )

    def _inject(self) -> None:
        injection = self._injection
        for runner in RUNNERS:
            runner.inject(injection)
        self._reports.set_aside_old_ones(injection)
        if _ENDS_IN_A_FILTER.search(injection.command):
            injection.command += _KEEP_PIPED_EXIT_CODE.format(shlex.quote(str(self._folder / "exit-code")))
        (self._folder / "events").mkdir(parents=True)
        write_private_files({self._folder / name: text for name, text in injection.files.items()})
        for wrapper in self._folder.glob("bin/*"):
            wrapper.chmod(0o700)

    def _keep_output(self, data: bytes) -> None:
        self._output_size += len(data)
        self._output += data[: _MOST_OUTPUT_BYTES - len(self._output)]

    async def _wait_for_a_hang(self) -> None:
        """Return once the run counts as hung. Until then, measure how long it goes with no sign of life."""
        options = self._options
        progress = 0
        last_progress = time.monotonic()
        has_looked = False
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            silence = time.monotonic() - last_progress
            self._longest_silence = max(self._longest_silence, silence)
            written = self._output_size + await in_thread(self._size_of_events)
            if written != progress:
                progress = written
                last_progress = time.monotonic()
                has_looked = False
            elif options.patience is not None and silence > options.patience and not has_looked:
                has_looked = True
                if options.is_known_to_hang or await in_thread(self._is_a_test_running):
                    return

    def _size_of_events(self) -> int:
        with contextlib.suppress(OSError):
            return sum(path.lstat().st_size for path in self._folder.glob("events/*"))
        return 0

    def _is_a_test_running(self) -> bool:
        """Return whether a test has started and not ended. A build may be silent for long, and is not a hang."""
        marker = "running"
        runs = [list(events) for events in self._runs()]
        if any(Busy() in events for events in runs):
            return True
        return any(test.message == marker for test in results_of(runs, marker).failures)

    def _read_results(self, was_stopped: bool) -> Results:
        runs = self._runs()
        results = results_of(runs, "It did not end, and was stopped.") if was_stopped else results_of(runs)
        if was_stopped and self._options.reports and not results.runners:
            return Results(unsupported=["The check was stopped before it had written its reports."])
        return self._with_original_paths(results) if self._commands.is_moved else results

    def _runs(self) -> Iterable[Iterable[Event]]:
        traces = Traces(
            injection=self._injection,
            output=self._output.decode(errors="replace"),
            folder=UntrustedFolder(self._folder),
            copy=UntrustedFolder(self._view.copy),
            reports=self._reports.new_ones(),
            is_output_cut=self._output_size > len(self._output),
        )
        try:
            runs = [list(read_events(data)) for _, data in traces.folder.read_all("events/*.jsonl")]
            runs += [list(events) for runner in RUNNERS for events in runner.read(traces)]
            for each in FORMATS:
                runs += [list(events) for events in each.read(replace(traces, other_runs=tuple(runs)))]
            return runs
        except TooMuchToRead as error:
            return [[Unsupported(message=str(error))]]

    def _with_original_paths(self, results: Results) -> Results:
        """Return the results with the checkout's path in place of the copy's, which a test's parameter may hold."""
        tests = [_with_path(test, self._view.copy, self._view.original) for test in results.tests.values()]
        return replace(results, tests={test.id: test for test in tests})

    def _hidden_exit_code(self) -> int:
        with contextlib.suppress(ValueError, TooMuchToRead):
            exit_code = int(UntrustedFolder(self._folder).read("exit-code")[:4])
            return 0 if exit_code == _CLOSED_PIPE else exit_code
        return 0


def _with_path(test: CaseResult, old: Path, new: Path) -> CaseResult:
    return replace(test, id=test.id.replace(str(old), str(new)), message=test.message.replace(str(old), str(new)))
