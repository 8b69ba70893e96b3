"""`parley jobs diff`, `apply` and `undo`."""

import sys

import click

from parley import Client
from parley.cli.arguments.options import job_argument
from parley.cli.output import terminal
from parley_protocol.delegation import Applied

_STYLES = {"diff ": "bold", "--- ": "bold", "+++ ": "bold", "@@": "cyan", "+": "green", "-": "red"}


@click.command()
@job_argument
@terminal.json_option
def diff(job_id: str) -> None:
    """Print a candidate's patch, or that of a delegation's best one, for `git apply`."""
    with Client(name="parley") as client:
        patch = client.diff(job_id)
    if terminal.wants_json():
        terminal.show_json({"job_id": job_id, "patch": patch})
    elif not patch:
        terminal.note("It changed nothing.")
    elif sys.stdout.isatty():
        terminal.show_styled((line, _style(line)) for line in patch.removesuffix("\n").split("\n"))
    else:
        sys.stdout.buffer.write(patch.encode())  # to the byte, as `git diff` would


@click.command()
@job_argument
@terminal.json_option
def apply(job_id: str) -> None:
    """Merge a candidate's patch, or a delegation's best, into the checkout."""
    with Client(name="parley") as client:
        applied = client.apply(job_id)
    _show_written(applied, "Applied")
    if applied.files and sys.stderr.isatty():
        terminal.note(f"`parley jobs undo {applied.job_id}` takes it back.")


@click.command()
@job_argument
@terminal.json_option
def undo(job_id: str) -> None:
    """Take back what `parley jobs apply` did."""
    with Client(name="parley") as client:
        _show_written(client.undo(job_id), "Undid")


def _show_written(applied: Applied, verb: str) -> None:
    if terminal.wants_json():
        terminal.show_json(applied)
        return
    if applied.files:
        terminal.write(f"{verb} {applied.job_id} in {applied.root}:\n")
        terminal.write("".join(f"  {terminal.one_line(path)}\n" for path in applied.files))
    terminal.show_warnings(applied.warnings)


def _style(line: str) -> str:
    return next((style for start, style in _STYLES.items() if line.startswith(start)), "")
