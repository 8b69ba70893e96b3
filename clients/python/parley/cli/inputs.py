"""The options that several commands share, and the files and piped input that go along with a prompt."""

import io
import math
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from parley.attachments import attach_file, read_attachment
from parley.cli import terminal
from parley.cli.completion import agent_names, job_ids
from parley.options import shared_option_schemas
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS, MIB

F = TypeVar("F", bound=Callable[..., Any])

_STDIN_SECONDS = 1800
_OPTIONAL_STDIN_SECONDS = 5

job_argument = click.argument("job_id", metavar="JOB", shell_complete=job_ids)
no_stdin_option = click.option("--no-stdin", is_flag=True, help="Do not wait for piped input.")
files_option = click.option(
    "-f",
    "--file",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path),
    help="Attach a text file. May be repeated.",
)


def timeout_option(text: str, default: float | None = None, flag: str = "--timeout") -> Callable[[F], F]:
    def check(_context: click.Context, _option: click.Parameter, seconds: float | None) -> float | None:
        if seconds is not None and not 0 < seconds < math.inf:
            raise click.BadParameter("it must be a number of seconds above 0.")
        return seconds

    return click.option(flag, type=float, default=default, callback=check, metavar="SECONDS", help=text)


def run_options(command: F) -> F:
    """A flag for each run option, unless its declaration says that it has none."""
    for name, schema in reversed(shared_option_schemas("flag").items()):
        command = _flag(name, schema)(command)
    return command


def _flag(name: str, schema: dict[str, Any]) -> Callable[[F], F]:
    flag = name.replace("_", "-")
    text = schema.get("description", "")
    if name == "timeout":
        return timeout_option(text)
    if schema.get("type") == "array":
        return click.option(f"--{flag}", callback=_listed, metavar="NAME[,NAME]", help=text)
    if schema.get("type") == "boolean" and not schema["default"]:
        return click.option(f"--{flag}", is_flag=True, help=text)
    if schema.get("type") == "boolean":
        return click.option(f"--{flag}/--no-{flag}", default=schema["default"], help=text)
    kind = (
        click.Choice(schema["enum"]) if "enum" in schema else {"integer": int, "number": float}.get(schema["type"], str)
    )
    return click.option(f"--{flag}", type=kind, default=schema.get("default"), help=text)


def _listed(_context: click.Context, _option: click.Parameter, value: str | None) -> list[str] | None:
    return None if value is None else [name.strip() for name in value.split(",") if name.strip()]


fallback_option = _flag("fallback", shared_option_schemas("flag")["fallback"])


def agents_option(text: str) -> Callable[[F], F]:
    def split(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
        return [name.strip() for value in values for name in value.split(",") if name.strip()]

    return click.option(
        *("-a", "--agent", "--agents", "agents"),
        multiple=True,
        callback=split,
        shell_complete=agent_names,
        metavar="NAME[,NAME]",
        help=text,
    )


def attachments(files: Sequence[Path], *, no_stdin: bool, timeout: float | None) -> list[str]:
    """Each file under its name, then whatever is piped in within `timeout`."""
    parts = [attach_file(path, str(path)) for path in files if str(path) != "-"]
    if not no_stdin and sys.stdin is not None and not sys.stdin.isatty():
        if piped := read_attachment(io.BytesIO(_read_stdin(timeout or _STDIN_SECONDS)), "stdin"):
            parts.append(piped)
        elif sys.stderr.isatty() and stat.S_ISFIFO(os.fstat(0).st_mode):
            terminal.note("The piped input was empty.")
    return parts


def piped_soon() -> bytes:
    """What is piped in, for a command that mostly gets nothing and must not wait for long."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    if not select.select([0], [], [], _OPTIONAL_STDIN_SECONDS)[0]:
        terminal.note(f"Nothing was piped in within {_OPTIONAL_STDIN_SECONDS} s. For a slow diff, add `--patch -`.")
        return b""
    return _read_stdin(_STDIN_SECONDS, LIMITS.message_bytes)


def _read_stdin(timeout: float, most: int = LIMITS.prompt_bytes) -> bytes:
    deadline = time.monotonic() + timeout
    if not select.select([0], [], [], min(timeout, 2))[0]:
        terminal.note("Waiting for piped input. If there is none, add --no-stdin.")
    data = bytearray()
    while len(data) <= most:
        left = deadline - time.monotonic()
        if left <= 0 or not select.select([0], [], [], left)[0]:
            message = f"The piped input did not end within {timeout:g} s, so nothing was asked."
            raise ParleyError.failure(Code.TIMEOUT, message, "If there is none, add --no-stdin.")
        if not (chunk := os.read(0, MIB)):
            break
        data += chunk
    return bytes(data)
