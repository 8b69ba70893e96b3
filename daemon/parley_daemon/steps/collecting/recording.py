"""Keeps a copy of what a wrapped program prints, since the check may cut, filter or drop its output.

The program runs in the foreground, with its own input and signals. Each of its streams still goes where it was going,
and its exit code is the wrapper's.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from parley_daemon.steps.collecting.runner import IN_TEST, Injection, Traces

# The copies are in `events/`, where their growth is a sign of life. `tee` outlasts a reader that leaves early, such as
# `head`. It is waited for only so long, since a test may have left a process behind that holds the pipe.
_FUNCTIONS = r"""
[ -z "$IN_TEST" ] || exec "$real" "$@"
tool() (
    PATH=$PATH:/usr/bin:/bin
    exec "$@"
)
show() { tool cat; }
keep() (
    trap '' PIPE
    tool tee "$1" 2>/dev/null
)
prepare() {
    copy=$(tool mktemp "$folder/events/$1.XXXXXX" 2>/dev/null) && tool mkfifo "$copy.1" "$copy.2" 2>/dev/null &&
        set -- "$folder/events/$1".?????? && printf '%09d' $# >"$copy"
}
record() {
    (keep "$copy.out" | show) <"$copy.1" &
    out=$! err=$!
    if [ /dev/fd/1 -ef /dev/fd/2 ]; then
        "$real" "$@" >"$copy.1" 2>&1
    else
        { keep "$copy.err" >&3; } 3>&2 <"$copy.2" &
        err=$!
        "$real" "$@" >"$copy.1" 2>"$copy.2"
    fi
    code=$? waits=300
    while [ "$waits" -gt 0 ] && { kill -0 "$out" || kill -0 "$err"; } 2>/dev/null; do
        tool sleep 0.01 2>/dev/null || wait
        waits=$((waits - 1))
    done
    echo "$code" >"$copy.exit"
    exit "$code"
}
""".replace("IN_TEST", IN_TEST)
_COLOUR = re.compile(r"\x1b(\[[0-9;]*[mK]|\(B)|\x0f|\r(?=\n)")


class Recording(NamedTuple):
    """What one run of a program has printed so far, without colours."""

    output: str
    errors: str = ""
    """Its standard error, if that went elsewhere than its output. Otherwise `output` has both."""
    has_exited: bool = True
    has_succeeded: bool = False


def wrap_and_record(injection: Injection, program: str, script: str) -> None:
    """Wrap a program in a script that may record it. Inside a test, the program just runs.

    The script calls `prepare NAME`, which fails if nothing can be recorded, and then `record ARGUMENTS`, which does not
    return. It may define `show`, a filter for the output. `tool` runs a standard program, whatever PATH is.
    """
    injection.wrap(program, _FUNCTIONS + script)


def recordings(traces: Traces, name: str) -> Iterator[Recording]:
    """Yield each recording that was prepared under that name, in the order in which they began."""
    for _, path in sorted((number, path) for path, number in traces.folder.read_all(f"events/{name}.??????")):
        exit_code = traces.folder.read(f"{path}.exit")  # first, since the rest is whole only from then on
        output, errors = (traces.folder.read(f"{path}.{stream}").decode(errors="replace") for stream in ("out", "err"))
        yield Recording(_COLOUR.sub("", output), _COLOUR.sub("", errors), bool(exit_code), exit_code == b"0\n")
