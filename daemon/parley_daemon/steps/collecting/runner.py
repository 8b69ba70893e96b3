"""What Parley has to know of a test runner: how to make it tell its results, and how to read them.

Whatever a runner adds must leave the check's outcome as it is, and must do no harm where that runner is not used.

A runner sets `IN_TEST` for what it starts, and stays silent where that is set: a test may run tests of its own.
"""

import json
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from parley_daemon.steps.collecting.events import Event
from parley_daemon.steps.collecting.results import CaseResult
from parley_daemon.steps.collecting.untrusted_files import UntrustedFolder

IN_TEST = "PARLEY_IN_TEST"

_WRAPPER = """#!/bin/sh
folder={folder}
real= others=
set -f
IFS=:
for each in $PATH; do
    [ "$each" != "$folder/bin" ] || continue
    others=$others:$each
    if [ -z "$real" ] && [ -f "$each/{program}" ] && [ -x "$each/{program}" ]; then
        real=$each/{program}
    fi
done
unset IFS
set +f
if [ -z "$real" ]; then
    echo "{program}: command not found" >&2
    exit 127
fi
# A version manager's shim looks on PATH for the system's program, and would come back here for ever.
case $real in */shims/*) PATH=${{others#:}} ;; esac
{script}
"""


class Injection(Struct, kw_only=True):
    """What the runners add to one run of a check. Each in turn changes `command`, `variables` and `files`."""

    folder: Path
    """Where the files will be. The check may write there, and `events/` in it is for files of events."""
    root: Path
    """The repository's root, as the check sees it."""
    command: str
    scripts: str
    """The text of the command, and of the makefiles, package scripts and shell scripts that it may call."""
    env: Mapping[str, str]
    """The variables that the check has without Parley's."""
    only: Sequence[CaseResult] | None
    """The tests in question, if not all are. A runner may leave the others out, and must not fail if that is all."""
    variables: dict[str, str] = {}
    files: dict[str, str] = {}

    def prepend(self, variable: str, value: str, separator: str) -> None:
        """Put a value in front of what the variable holds."""
        rest = self.variables.get(variable) or self.env.get(variable)
        if value not in (rest or "").split(separator):
            self.variables[variable] = f"{value}{separator}{rest}" if rest else value

    def add_code(self, name: str, source: str) -> None:
        """Add a file from the folder `injected`, under that name."""
        self.files[name] = (resources.files(__package__) / "injected" / source).read_text("utf-8")

    def add_settings(self, runner: str) -> None:
        """Add RUNNER.json, which tells injected code the root, and its runner's tests in question or null."""
        tests = [
            {"id": test.id, "name": test.name, "unit": test.unit} for test in self.only or () if test.runner == runner
        ]
        settings = {"root": str(self.root), "only": None if self.only is None else tests}
        self.files[f"{runner}.json"] = json.dumps(settings)

    def wrap(self, program: str, script: str) -> None:
        """Put a shell script on PATH in front of a program, if that is installed. It has `$real` and `$folder`."""
        if shutil.which(program, path=self.env.get("PATH", "")):
            folder = shlex.quote(str(self.folder))
            self.files[f"bin/{program}"] = _WRAPPER.format(folder=folder, program=program, script=script)
            self.prepend("PATH", str(self.folder / "bin"), ":")


class Traces(Struct, frozen=True, kw_only=True):
    """What a run of a check has left so far."""

    injection: Injection
    output: str
    """Both of its streams, as one."""
    folder: UntrustedFolder
    """The injection's folder."""
    copy: UntrustedFolder
    """The copy of the repository."""
    reports: Iterable[tuple[str, bytes]]
    """The path and the contents of each file that the run has written, and that the project's `reports` names."""
    is_output_cut: bool = False
    """Whether there was more output than is kept."""
    other_runs: Sequence[Sequence[Event]] = ()
    """For one of the `FORMATS`, the runs that are known already."""


class Runner:
    """One test runner. It either injects code that writes events, or reads them from what the run has left."""

    name: ClassVar[str]

    def inject(self, injection: Injection) -> None:
        """Add what makes the runner tell its results."""

    def read(self, traces: Traces) -> Iterator[Iterable[Event]]:
        """Yield the events of each of the runner's runs, but for those in `events/`. The check may still be running."""
        yield from ()
