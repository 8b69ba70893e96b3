"""Puts a prompt together from the command line, files and piped input."""

import select
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import click

from parley.cli import terminal
from parley_protocol.documents import read_text, unreadable
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS

F = TypeVar("F", bound=Callable[..., Any])

files_option = click.option(
    "-f",
    "--file",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Attach a text file. May be repeated.",
)


def agents_option(text: str) -> Callable[[F], F]:
    def split(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
        return [name.strip() for value in values for name in value.split(",") if name.strip()]

    return click.option(
        "-a", "--agent", "--agents", "agents", multiple=True, callback=split, metavar="NAME[,NAME]", help=text
    )


def attachments(files: Sequence[Path]) -> list[str]:
    """Each file under its name, then whatever is piped in."""
    parts = [f"File: {path}\n{_read_file(path)}" for path in files]
    if sys.stdin is not None and not sys.stdin.isatty():
        if not select.select([sys.stdin], [], [], 2)[0]:
            terminal.note("Waiting for piped input. If there is none, add </dev/null.")
        if piped := _read(sys.stdin.buffer, "stdin"):
            parts.append(piped)
    return parts


def _read_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return _read(file, str(path))
    except OSError as error:
        raise unreadable(str(path), error.strerror or "cannot be read", "Check the path.") from None


def _read(file: BinaryIO, source: str) -> str:
    data = file.read(LIMITS.prompt_bytes + 1)
    if len(data) > LIMITS.prompt_bytes:
        message = f"{source} is larger than a prompt may be, {LIMITS.prompt_bytes:,} bytes."
        raise ParleyError.failure(
            Code.TOO_LARGE, message, "Name the file, and let the agent read it.", limit="prompt_bytes"
        )
    return read_text(data, source)
