"""`parley jobs diff`, `apply` and `undo`, and how a delegation's result is shown."""

import sys
import textwrap

import click

from parley import Client
from parley.cli import terminal
from parley.cli.inputs import job_argument
from parley_common import delegation_report
from parley_protocol.delegation import Applied, Candidate, Delegation

_OUTPUT_LINES = 15
_SUMMARY_CHARACTERS = 600
_LISTED_FILES = 15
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


def show_delegation(result: Delegation) -> None:
    terminal.show_table(delegation_report.HEADINGS, delegation_report.rows(result))
    paragraphs = ["\n".join(delegation_report.remarks(result)), result.message]
    shown = next((each for each in result.candidates if each.files), None)
    terminal.write("".join(f"\n{paragraph}\n" for paragraph in paragraphs if paragraph))
    if shown and result.status != "running":
        show_candidate(shown)
    if result.best:
        terminal.write(f"\n  parley jobs diff {result.best}\n  parley jobs apply {result.best}\n")
    terminal.show_warnings(result.warnings)


def show_candidate(candidate: Candidate) -> None:
    """Its files, and its agent's summary or else why its check did not pass."""
    lines = [f"{file.change:<8} {file.path}  +{file.added} -{file.removed}" for file in candidate.files]
    if len(lines) > _LISTED_FILES:
        lines[_LISTED_FILES:] = [f"and {len(lines) - _LISTED_FILES:,} more"]
    if candidate.check.status in ("failed", "passed_with_changed_tests"):
        lines += ["", f"The check of {candidate.job_id}:", *candidate.check.output.splitlines()[-_OUTPUT_LINES:]]
    elif candidate.summary:
        lines += ["", f"{candidate.agent} says: {textwrap.shorten(candidate.summary, _SUMMARY_CHARACTERS)}"]
    terminal.write(textwrap.indent("\n".join(lines), "  ") + "\n")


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
