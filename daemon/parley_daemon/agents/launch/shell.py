"""The shell that an agent is given: a script that runs bash inside the sandbox for commands."""

import os
import shlex
from pathlib import Path

from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.programs import find_program
from parley_protocol.errors import Code, ParleyError

_SCRIPT = """\
#!/bin/sh
# The CLI's own launcher may be a bash script. Anything else is a command of the model's.
case "$1" in {cwd}/* | {folder}/*) ;; /*) [ "${{0##*/}}" = bash ] && exec {bash} "$@" ;; esac
[ "${{0##*/}}" = bash ] || set -- -c "$1"
exec {confined} "$@"
"""


def add_confined_shell(launch: Launch, turn: Turn, folder: Path) -> Path:
    """Add a confined shell to `launch`, and return its folder.

    That has two programs: `bash`, and `run`, which takes a command as its one argument.
    """
    assert turn.walls, "a turn without walls has no shell"
    bash = find_program("bash", turn.env)
    if bash is None:
        raise ParleyError.failure(Code.CLI_NOT_FOUND, "An agent's shell needs bash.", "Install bash.")
    wrapping = turn.walls.wrap_command(turn.cwd, folder, turn.env)
    variables = [f"{name}={value}" for name, value in wrapping.env.items()]
    script = _SCRIPT.format(
        cwd=shlex.quote(str(turn.cwd)),
        folder=shlex.quote(str(folder)),
        bash=shlex.quote(bash),
        confined=shlex.join(["/usr/bin/env", "-i", *variables, *wrapping.argv, bash]),
    )
    programs = folder / "shell"
    launch.programs |= {programs / "bash": script, programs / "run": script}
    launch.files |= wrapping.files
    # A command can plant a program or a git config in the workspace, which the CLI would then run with its keys.
    checkout = turn.workspace.original if turn.workspace else turn.cwd
    entries = turn.env.get("PATH", os.defpath).split(":")
    launch.env["PATH"] = ":".join(entry for entry in entries if not Path(entry).is_relative_to(checkout))
    launch.env["GIT_DIR"] = os.devnull
    return programs


def put_shell_on_path(launch: Launch, turn: Turn, folder: Path) -> None:
    """Add a confined shell to `launch` and put it first on PATH, for a CLI that runs whichever `bash` it finds."""
    programs = add_confined_shell(launch, turn, folder)
    launch.env["PATH"] = f"{programs}:{launch.env['PATH']}"
