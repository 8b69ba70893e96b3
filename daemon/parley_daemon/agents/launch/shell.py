"""The shell that an agent is given: a script that runs bash inside the sandbox for commands."""

import os
import shlex
from pathlib import Path

from parley_daemon.agents.attached import attachments_folder
from parley_daemon.agents.turn import Launch, Turn
from parley_daemon.system.programs import find_program
from parley_daemon.system.sandbox.policy import Wrapping
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_protocol.errors import Code, ParleyError

_SCRIPT = """\
#!/bin/sh
# The CLI's own launcher may be a bash script. Anything else is a command of the model's.
case "$1" in {cwd}/* | {folder}/*) ;; /*) [ "${{0##*/}}" = bash ] && exec {bash} "$@" ;; esac
[ "${{0##*/}}" = bash ] || set -- -c "$1"{ending}
# The word after a command is the name that bash gives itself in its error messages.
[ $# = 2 ] && [ "$1" = -c ] && set -- "$@" {name}
{sockets}
# With no SHLVL, a bash whose input is a socket takes itself for a remote shell, and reads ~/.bashrc.
exec /usr/bin/env -i SHLVL=1 {confined} "$@"
"""
_SOCKET = 'socket{0}={1}; [ -e "$socket{0}" ] || socket{0}='
# The CLIs set these for each command, so that none waits for a person or prints for a terminal.
_SET_BY_THE_CLI = ("TERM", "NO_COLOR", "PAGER", "GIT_PAGER", "GIT_EDITOR", "GIT_TERMINAL_PROMPT")


def add_confined_shell(launch: Launch, turn: Turn, folder: Path, name: str | None = None, ending: str = "") -> Path:
    """Add a confined shell to `launch`, and return its folder.

    That has two programs: `bash`, and `run`, which takes a command as its one argument and appends `ending` to it.
    `name` is what the CLI would call bash, if not by its place on PATH.
    """
    assert turn.walls, "a turn without walls has no shell"
    bash = find_program("bash", turn.env)
    if bash is None:
        raise ParleyError.failure(Code.CLI_NOT_FOUND, "An agent's shell needs bash.", "Install bash.")
    wrapping = turn.walls.wrap_command(turn.cwd, folder, turn.env, shown=[attachments_folder(folder)])
    fixed = [shlex.quote(f"{variable}={value}") for variable, value in wrapping.env.items()]
    if_set = [f'${{{variable}+"{variable}=${variable}"}}' for variable in _SET_BY_THE_CLI]
    script = _SCRIPT.format(
        cwd=shlex.quote(str(turn.cwd)),
        folder=shlex.quote(str(folder)),
        bash=shlex.quote(bash),
        name=shlex.quote(name or bash),
        ending=shlex.quote(ending),
        sockets="\n".join(_SOCKET.format(place, shlex.quote(str(path))) for place, path in wrapping.sockets.items()),
        confined=" ".join([*fixed, *if_set, _words_of(wrapping), _entering_folder(turn), shlex.quote(bash)]),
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


def view_of_commands_alone(turn: Turn) -> WorkspaceView | None:
    """Return the workspace if commands see it at the original's path, while the agent itself works at the copy's."""
    walls = turn.walls
    return turn.workspace if walls and walls.backend.can_mount and not walls.around_agent else None


def _words_of(wrapping: Wrapping) -> str:
    """Return the shell words that start the sandbox. A socket that has gone since would stop it, and is left out."""
    words = list(map(shlex.quote, wrapping.argv))
    for place in wrapping.sockets:
        words[place : place + 3] = [f'${{socket{place}:+{words[place]} {words[place + 1]} "$socket{place}"}}', "", ""]
    return " ".join(filter(None, words))


def _entering_folder(turn: Turn) -> str:
    """Return the shell words that start a command in the folder that the CLI chose, where it has another path."""
    view = view_of_commands_alone(turn)
    if view is None:
        return ""
    folder = f'{shlex.quote(str(view.original))}"${{PWD#{shlex.quote(str(view.copy))}}}"'
    return f"""/bin/sh -c 'cd "$0" && exec "$@"' {folder}"""


def users_bash(turn: Turn) -> str | None:
    """Return the user's own shell, if that is bash."""
    shell = turn.env.get("SHELL", "")
    return shell if shell.endswith("/bash") else None


def put_shell_on_path(launch: Launch, turn: Turn, folder: Path, name: str | None = None) -> None:
    """Add a confined shell to `launch` and put it first on PATH, for a CLI that runs whichever `bash` it finds."""
    programs = add_confined_shell(launch, turn, folder, name)
    launch.env["PATH"] = f"{programs}:{launch.env['PATH']}"
