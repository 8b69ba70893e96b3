"""`parley jobs diff`, `apply`, `branch` and `undo`."""

import subprocess
import sys

import click

from parley import Client
from parley.cli.arguments.completion import job_ids
from parley.cli.arguments.options import job_argument
from parley.cli.output import terminal
from parley.options import absolute
from parley_protocol.delegation import Applied

_STYLES = {"diff ": "bold", "--- ": "bold", "+++ ": "bold", "@@": "cyan", "+": "green", "-": "red"}


@click.command()
@click.argument("job_id", metavar="[JOB]", default="last", shell_complete=job_ids)
@click.option("--stat", is_flag=True, help="Print only how many lines change in each file.")
@terminal.json_option
def diff(job_id: str, stat: bool) -> None:
    """Print a candidate's patch, or that of a delegation's best one. JOB may be an agent's name, or left out."""
    with Client(name="parley") as client:
        patch = client.diff(job_id)
    if terminal.wants_json():
        terminal.show_json({"job_id": job_id, **({"stat": _stat(patch)} if stat else {"patch": patch})})
    elif not patch:
        terminal.note("It has changed nothing.")
    elif stat:
        terminal.write(_stat(patch))
    elif sys.stdout.isatty():
        terminal.show_styled((line, _style(line)) for line in patch.removesuffix("\n").split("\n"))
    else:
        sys.stdout.buffer.write(patch.encode())  # to the byte, as `git diff` would


@click.command()
@job_argument
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@click.option("--markers", is_flag=True, help="Write conflicts into the files, in place of refusing.")
@terminal.json_option
def apply(job_id: str, paths: tuple[str, ...], markers: bool) -> None:
    """Merge a candidate's patch, or a delegation's best, into the checkout. With PATHs, only those."""
    with Client(name="parley") as client:
        applied = client.apply(job_id, paths=list(map(absolute, paths)), markers=markers)
    _show_written(applied, "Applied")
    if applied.files and sys.stderr.isatty():
        terminal.note(f"`parley jobs undo {applied.job_id}` takes it back.")
    if applied.conflicts:
        terminal.note(f"Resolve the conflicts in {terminal.one_line(', '.join(applied.conflicts))}.")
        sys.exit(1)


@click.command()
@job_argument
@click.argument("name", required=False)
@terminal.json_option
def branch(job_id: str, name: str | None) -> None:
    """Make a branch with the patch as a commit. Your files, index and HEAD stay as they are."""
    with Client(name="parley") as client:
        made = client.branch(job_id, name)
    if terminal.wants_json():
        terminal.show_json(made)
        return
    terminal.write(f"Made the branch {made.name}, with the patch of {made.job_id} as its last commit.\n")
    if made.uncommitted:
        terminal.write("The patch stands on work of yours that was uncommitted. That is a commit of its own:\n")
        terminal.write("".join(f"  {terminal.one_line(path)}\n" for path in made.uncommitted))
    terminal.show_warnings(made.warnings)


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


def _stat(patch: str) -> str:
    """Return git's summary of a patch. Git runs outside the repository, where it would leave out other folders."""
    command = ["git", "-c", "core.quotePath=false", "apply", "--stat"]
    done = subprocess.run(command, input=patch.encode(), cwd="/", capture_output=True, check=False)
    return done.stdout.decode(errors="replace")


def _style(line: str) -> str:
    return next((style for start, style in _STYLES.items() if line.startswith(start)), "")
