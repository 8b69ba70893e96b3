"""prove, which runs scripts that print TAP, and itself prints only a summary.

A wrapper has it save each script's TAP in a folder, and notes where it ran and how it ended.
"""

import os
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from parley_daemon.steps.collecting.events import Begin, End, Event, Result, Start, Unloadable, Unsupported
from parley_daemon.steps.collecting.runner import IN_TEST, Injection, Runner, Traces
from parley_daemon.steps.collecting.runners.tap import Stream, streams_in

# prove saves the TAP at the script's own path from that folder, and the path may start with `..`.
_SAVED = "/".join("_" * 12)
_WRAPPER = f"""if [ -n "${IN_TEST}" ]; then
    case $PERL_TEST_HARNESS_DUMP_TAP in "$folder"/*) unset PERL_TEST_HARNESS_DUMP_TAP ;; esac
    exec "$real" "$@"
fi
run=$folder/prove/$$
if [ -n "$PERL_TEST_HARNESS_DUMP_TAP" ] || ! /bin/mkdir -p "$run" 2>/dev/null; then
    exec "$real" "$@"
fi
pwd -P >"$run/cwd"
{IN_TEST}=1 PERL_TEST_HARNESS_DUMP_TAP=$run/{_SAVED} "$real" "$@"
code=$?
echo "$code" >"$run/exit-code"
exit "$code\""""


class Prove(Runner):
    """Wraps prove, and reads the saved TAP. It cannot leave tests out."""

    name = "prove"

    def inject(self, injection: Injection) -> None:
        injection.wrap("prove", _WRAPPER)

    def read(self, traces: Traces) -> Iterator[Iterable[Event]]:
        for path, cwd in traces.folder.read_all("prove/*/cwd"):
            run = path.removesuffix("/cwd")
            exit_code = traces.folder.read(f"{run}/exit-code").strip()
            events: list[Event] = []
            for saved in traces.folder.names(f"{run}/_/**/*"):
                script = os.path.relpath(saved, f"{run}/{_SAVED}")
                file = _from_root(script, cwd.decode(errors="replace").strip(), str(traces.injection.root))
                streams = streams_in(traces.folder.read(saved).decode(errors="replace"))
                events += _events_of_script(streams, file, has_prove_ended=bool(exit_code))
            if exit_code == b"0" and not all(map(_is_no_failure, events)):
                yield [Unsupported(message="prove has passed, though the TAP that it saved has failures.")]
            elif events:
                yield [Begin(runner=self.name), *events, *([End()] if exit_code else [])]


def _events_of_script(streams: list[Stream], file: str, *, has_prove_ended: bool) -> Iterator[Event]:
    """Yield a script's results. If it has died half-way, its other tests count as not loaded."""
    results = [point.result(file, file) for stream in streams for point in stream.points]
    yield from results
    last = streams[-1]
    script = Result(id=file, name=file, unit=file, file=file, status="skipped")
    if last.plan == 0 and not results:
        yield replace(script, message=last.skip_reason)
    elif not last.is_whole and has_prove_ended:
        yield Unloadable(unit=file, message=f"{file} ended before it had run all its tests.")
    elif not last.is_whole:
        yield Start(id=file, name=file, unit=file, file=file)


def _from_root(script: str, cwd: str, root: str) -> str:
    """Return a script's path from the repository's root. An absolute path is saved without its first slash."""
    is_absolute = f"/{script}".startswith(f"{root}/")
    return os.path.relpath(f"/{script}" if is_absolute else f"{cwd}/{script}", root)


def _is_no_failure(event: Event) -> bool:
    return isinstance(event, Result) and event.status != "failed"
