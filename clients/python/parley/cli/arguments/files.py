"""`-f`, and piped input. The daemon reads files itself; what only this process can read goes along as data."""

import glob
import itertools
import os
import re
import select
import stat
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from parley.cli.output import terminal
from parley.options import attachment_of
from parley_common import operating_system
from parley_common.documents import read_any_text, unreadable
from parley_protocol.agents import Attachment
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS, MIB

_STDIN_SECONDS = 1800
_OPTIONAL_STDIN_SECONDS = 5
_PASTED_BYTES = 256 * 1024
_MAX_BYTES = LIMITS.image_bytes
_FLAGS = ("-f", "--file")
_LIKE_A_PATH = re.compile(r"(?!\w+://)\S*(/\S*|[\w*]\.[A-Za-z*{][\w,}]*)")

no_stdin_option = click.option("--no-stdin", is_flag=True, help="Do not wait for piped input.")
files_option = click.option(
    *_FLAGS,
    "file_names",
    multiple=True,
    type=click.Path(allow_dash=True),
    help="Attach files, images, folders or globs.",
)


class TakesFiles(click.Command):
    """A command whose `-f` takes all the paths that follow it, as a shell makes them of `-f src/*.py`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = list(args)
        place = 0
        while place < len(words) and words[place] != "--":
            word = words[place]
            place += 2 if word in _FLAGS else 1
            if word.startswith(("-f", "--file=")) or word in _FLAGS:
                paths = _paths_at_start(words[place:])
                words[place : place + len(paths)] = [f"--file={path}" for path in paths]
                place += len(paths)
        return super().parse_args(ctx, words)


class Inputs(NamedTuple):
    """What goes along with a prompt. `text` is piped input that is short enough to be a part of the prompt itself."""

    text: str
    files: list[str]
    attachments: list[Attachment]


def read_inputs(names: Sequence[str], *, has_prompt: bool, no_stdin: bool, timeout: float | None) -> Inputs:
    """Sort the names given with `-f`, and any piped input, into prompt text, files and attachments."""
    inputs = Inputs("", [], [])
    for name in (name for name in names if name != "-"):
        path = Path(name)
        if not os.path.lexists(os.path.expanduser(name)) and not glob.has_magic(name):  # noqa: PTH111 - never raises
            raise click.BadParameter(f"{name!r} does not exist.", param_hint="-f")
        if operating_system.is_stream(name):
            inputs.attachments.append(attachment_of(name, _read_stream(path)))
        else:
            inputs.files.append(name)
    if no_stdin or sys.stdin is None or sys.stdin.isatty():
        return inputs
    piped = _refuse_if_too_large(_read_stdin(timeout or _STDIN_SECONDS, _MAX_BYTES), "stdin")
    text = read_any_text(piped)
    if not piped and sys.stderr.isatty() and stat.S_ISFIFO(os.fstat(0).st_mode):
        terminal.note("The piped input was empty.")
    if text is None or (has_prompt and (len(piped) > _PASTED_BYTES or (text and (inputs.files or inputs.attachments)))):
        inputs.attachments.append(attachment_of("stdin", piped))
        return inputs
    return inputs._replace(text=text)


def _paths_at_start(words: list[str]) -> list[str]:
    """Return the leading words that are paths, as opposed to the start of the prompt.

    A mistyped path among real ones is kept, so that it can be refused by name.
    """
    following = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    paths = list(itertools.takewhile(lambda word: _exists_or_is_glob(word) or _LIKE_A_PATH.fullmatch(word), following))
    missing = []
    while paths and not _exists_or_is_glob(paths[-1]):
        missing.append(paths.pop())
    if missing:
        terminal.note(f"There is no file {missing[-1]!r}, so that is a part of the prompt.")
    # As in `-f a.py tests are slow`.
    begins_prompt = len(paths) == 1 < len(following) and "/" not in paths[0] and Path(paths[0]).is_dir()
    return [] if begins_prompt else paths


def _exists_or_is_glob(word: str) -> bool:
    return os.path.lexists(word) or ("*" in word and bool(_LIKE_A_PATH.fullmatch(word)))


def _read_stream(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return _refuse_if_too_large(file.read(_MAX_BYTES + 1), str(path))
    except OSError as error:
        raise unreadable(str(path), error.strerror or "cannot be read", "Check the path.") from None


def _refuse_if_too_large(data: bytes, source: str) -> bytes:
    if len(data) > _MAX_BYTES:
        message = f"{source} is larger than {_MAX_BYTES // MIB} MiB."
        raise ParleyError.failure(Code.TOO_LARGE, message, "Save it, and name the file with -f.", limit="prompt_bytes")
    return data


def read_optional_stdin() -> bytes:
    """Return the piped input, or nothing if none comes within a few seconds."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    if not select.select([0], [], [], _OPTIONAL_STDIN_SECONDS)[0]:
        terminal.note(f"Nothing was piped in within {_OPTIONAL_STDIN_SECONDS} s. For a slow diff, add `--patch -`.")
        return b""
    return _read_stdin(_STDIN_SECONDS, LIMITS.message_bytes)


def _read_stdin(timeout: float, max_bytes: int) -> bytes:
    """Read stdin until it ends or has given more than `max_bytes`. Running out of time is an error."""
    deadline = time.monotonic() + timeout
    if not select.select([0], [], [], min(timeout, 2))[0]:
        terminal.note("Waiting for piped input. If there is none, add --no-stdin.")
    data = bytearray()
    while len(data) <= max_bytes:
        left = deadline - time.monotonic()
        if left <= 0 or not select.select([0], [], [], left)[0]:
            message = f"The piped input did not end within {timeout:g} s, so nothing was asked."
            raise ParleyError.failure(Code.TIMEOUT, message, "If there is none, add --no-stdin.")
        if not (chunk := os.read(0, MIB)):
            break
        data += chunk
    return bytes(data)


def decode_diff(data: bytes) -> str:
    """Return a diff as text, without git's colours. It may be UTF-16, as PowerShell writes it."""
    is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    # The lines of a Latin-1 file must reach git as they are, or the diff would not apply.
    text = data.decode("utf-16", "replace") if is_utf16 else data.decode("utf-8-sig", "surrogateescape")
    return re.sub(r"\x1b\[[0-9;]*m", "", text) if "\x1b[1mdiff --git" in text else text
