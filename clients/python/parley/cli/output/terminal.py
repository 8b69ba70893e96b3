"""Everything that the command prints. Results go to stdout, the rest to stderr, and all of it only as text."""

import contextlib
import json
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import click
import msgspec

from parley_protocol.agents import Answer, Usage
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Job
from parley_protocol.notifications import Progress

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LISTED_FILES = 20
_RENDERED_CHARACTERS = 200_000  # Markdown longer than this takes seconds to lay out


def _remember_json(context: click.Context, _option: click.Parameter, value: bool) -> None:
    context.meta["json"] = value or context.meta.get("json", False)


json_option = click.option("--json", is_flag=True, expose_value=False, callback=_remember_json, help="Print JSON.")


def wants_json() -> bool:
    """Return whether `--json` was given, to this command or to its group."""
    return bool(click.get_current_context().meta.get("json"))


def sanitize(text: str) -> str:
    """Return `text` without anything that a terminal would obey. A pipe gets the same, since it often ends in one."""
    return _CONTROL.sub("\ufffd", _COLOUR.sub("", text).replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """Return `text` sanitized, with each run of white space as one space."""
    return " ".join(sanitize(text).split())


def write(text: str) -> None:
    """Print text to stdout at once, sanitized, and with no newline added."""
    sys.stdout.buffer.write(sanitize(text).encode())
    sys.stdout.buffer.flush()


def show_json(value: object, indent: int | None = 2) -> None:
    write(json.dumps(msgspec.to_builtins(value), indent=indent) + "\n")


def show_answer(text: str) -> None:
    """Print an agent's text: rendered as Markdown in a terminal, and plain in a pipe."""
    if not sys.stdout.isatty() or len(text) > _RENDERED_CHARACTERS:
        write(text if text.endswith("\n") else text + "\n")
        return
    from parley.cli.output.markdown import SafeMarkdown

    _console().print(SafeMarkdown(text, sanitize))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, cut_last: bool = False) -> None:
    """Print a table. Its first column, which is for copying, is never cut or wrapped.

    With `cut_last`, a terminal gets each row on one line, with the last column shortened to fit.
    """
    console = _console()
    if not console.is_terminal:
        console.width = 10_000  # never wrap what a script will read
    console.print(_table(headings, rows, cut_last=cut_last and console.is_terminal))


@contextlib.contextmanager
def live_table(headings: Sequence[str], rows: Callable[[], Iterable[Sequence[str]]]) -> Iterator[None]:
    """Show a table that another thread draws in place, several times a second, with the rows that `rows` gives."""
    from rich.live import Live

    with Live(console=_console(), get_renderable=lambda: _table(headings, rows(), cut_last=True)):
        yield


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, cut_last: bool) -> "Table":
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(each, overflow="fold", no_wrap=cut_last or not place) for place, each in enumerate(headings)]
    if cut_last:
        columns[-1] = Column(headings[-1], overflow="ellipsis", no_wrap=True, ratio=1)
    table = Table(*columns, box=None, pad_edge=False, expand=cut_last)
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    return table


def show_styled(lines: Iterable[tuple[str, str]]) -> None:
    """Print lines, each given with the name of its style."""
    from rich.text import Text

    text = Text("\n").join(Text(sanitize(line.removesuffix("\r")), style) for line, style in lines)
    _console().print(text, soft_wrap=True)


def note(text: str) -> None:
    """Print a remark to stderr, dimmed in a terminal."""
    if sys.stderr.isatty():
        _console(stderr=True).print(sanitize(text), style="dim", soft_wrap=True)
    else:
        print(sanitize(text), file=sys.stderr)


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


def show_changes(changed_files: Sequence[str], warnings: Iterable[str]) -> None:
    """Print the files that a job changed, and its warnings, to stderr."""
    if changed_files:
        names = [one_line(path) for path in changed_files[:_LISTED_FILES]]
        more = len(changed_files) - len(names)
        note(f"Changed: {', '.join(names)}" + (f", and {more:,} more" if more else ""))
    show_warnings(warnings)


def show_error(error: ParleyError) -> None:
    """Print an error's partial text to stdout and its cause and suggestion to stderr, or all of it as JSON."""
    if wants_json():
        show_json({"error": error.message, "error_type": error.error_type, "suggestion": "", **error.data})
        return
    if error.partial_text:
        show_answer(error.partial_text)
        is_whole = error.error_type == "invalid_answer"
        note("(That is what it said.)" if is_whole else "(The answer above is incomplete.)")
    show_changes(error.data.get("changed_files", ()), error.data.get("warnings", ()))
    print(
        sanitize(f"parley: {error.message.removeprefix('Invalid params: ')}\n{error.suggestion}".rstrip()),
        file=sys.stderr,
    )


def local_time(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time).astimezone():%b %d %H:%M}"


def run_summary(agent: str, model: str | None, seconds: float | None, usage: Usage | None) -> str:
    """Return a line such as "codex · gpt-5 · 14.2 s · 8,120 tokens in, 96 out", without the parts that are unknown."""
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out" if usage else ""
    return " · ".join(filter(None, (agent, model, "" if seconds is None else f"{seconds:.1f} s", tokens)))


def show_run_summary(run: Answer | Job) -> None:
    note(run_summary(run.agent, run.model, run.duration, run.usage))


@contextlib.contextmanager
def status_line(subject: str) -> Iterator[Callable[[Progress], None]]:
    """Show a spinner with the time so far, and yield the function that tells it what the job is doing."""
    latest: deque[Progress] = deque(maxlen=1)
    spinner = _spinner(subject, lambda: _activity(latest[0]) if latest else "")
    try:
        with spinner if sys.stderr.isatty() else contextlib.nullcontext():
            yield latest.append
    except KeyboardInterrupt:
        if latest:
            note(f"Cancelled. `parley jobs show {latest[0].job_id}` has what was said so far.")
        raise


def _activity(progress: Progress) -> str:
    if len(progress.lines) > 1:  # a panel gets a line for each agent
        return "".join(f"\n  {one_line(line)}" for line in progress.lines)
    return one_line(progress.activity)


@contextlib.contextmanager
def _spinner(subject: str, activity: Callable[[], str]) -> Iterator[None]:
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")
    started = time.monotonic()

    def render() -> Spinner:
        line = Text(f"{sanitize(subject)} {time.monotonic() - started:.0f}s ", no_wrap=True, overflow="ellipsis")
        spinner.update(text=line.append(activity(), style="dim"))
        return spinner

    with Live(get_renderable=render, console=_console(stderr=True), transient=True, redirect_stdout=False):
        yield


def _console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
