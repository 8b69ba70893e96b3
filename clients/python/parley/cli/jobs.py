"""`parley jobs`."""

import contextlib
import shutil
import sys
from datetime import datetime
from pathlib import Path

import click
from msgspec.structs import asdict, replace

from parley import Client
from parley.cli import terminal
from parley.cli.inputs import job_argument
from parley.cli.patches import apply, diff, show_candidate, show_delegation, undo
from parley.cli.trail import show_trail
from parley_common import review_report
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Job, JobPage
from parley_protocol.notifications import Progress
from parley_protocol.panels import PANEL_KINDS

_WIDE_ENOUGH = 110  # for all the columns


@click.group(invoke_without_command=True, commands=[diff, apply, undo])
@click.option("--here", is_flag=True, help="Only this folder's jobs.")
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@terminal.json_option
@click.pass_context
def jobs(context: click.Context, here: bool, limit: int) -> None:
    """List recent jobs. Show, watch or cancel one, or take its patch."""
    if context.invoked_subcommand:
        return
    with Client(name="parley") as client:
        found = client.jobs(cwd="." if here else None, limit=limit)
    if terminal.wants_json():
        terminal.show_json(found)
        return
    if found.jobs:
        headings = ("Job", "Agent", "Folder", "State", "Started", "Time", "Tokens", "Prompt")
        narrow = sys.stdout.isatty() and shutil.get_terminal_size().columns < _WIDE_ENOUGH
        shown = [place for place, name in enumerate(headings) if not (narrow and name in ("Started", "Prompt"))]
        rows = ([row[place] for place in shown] for row in map(_row, found.jobs))
        terminal.show_table([headings[place] for place in shown], rows)
    else:
        terminal.note("There are no jobs yet.")
    terminal.show_warnings(found.warnings)


@jobs.command()
@job_argument
@click.option("--prompt", is_flag=True, help="Print what was asked, in place of the answer.")
@click.option("--trail", is_flag=True, help="Print what the agent read, searched, ran and edited.")
@terminal.json_option
def show(job_id: str, prompt: bool, trail: bool) -> None:
    """Print a job's answer, or what there is of it."""
    if prompt and trail:
        raise click.UsageError("Give --prompt or --trail, not both.")
    with Client(name="parley") as client:
        page = client.job(job_id, with_prompt=prompt)
        if trail:
            show_trail(client, page)
        elif terminal.wants_json():
            terminal.show_json(_whole(client, page))
        elif prompt:
            _show_prompt(page)
            return
        elif page.kind == "review" and not page.text:  # it is still running, or its daemon was killed
            _show_findings_so_far(client, job_id)
        elif page.kind == "delegation":
            show_delegation(client.delegation(page.job_id))
        else:
            show_text(client, page)
            if page.kind == "candidate" and page.ended:
                _show_evidence(client, page)
    _conclude(page)


def _whole(client: Client, page: JobPage) -> dict[str, object]:
    """The job with all of its text, and a panel's result."""
    while page.next_offset is not None:
        more = client.job(page.job_id, offset=page.next_offset)
        page.text += more.text
        page.next_offset = more.next_offset
    result = {page.kind: getattr(client.panel(page.job_id), page.kind)} if page.kind in PANEL_KINDS else {}
    if page.kind == "delegation":
        result = {page.kind: client.delegation(page.job_id)}
    return asdict(page) | result


def _show_evidence(client: Client, job: Job) -> None:
    with contextlib.suppress(ParleyError):  # its delegation may have expired
        for candidate in client.delegation(job.job_id).candidates:
            if candidate.job_id == job.job_id:
                terminal.write(f"\nCheck: {candidate.check.status}. {candidate.check.note or ''}\n")
                show_candidate(replace(candidate, summary=""))


def _show_prompt(page: JobPage) -> None:
    if page.prompt is None:
        raise ParleyError.failure(Code.CONFIGURATION, "This prompt was not stored.", "`store_prompts` was off.")
    terminal.write(page.prompt + "\n")


def _show_findings_so_far(client: Client, job_id: str) -> None:
    if review := client.panel(job_id).review:
        terminal.show_answer(review_report.markdown(review))


@jobs.command()
@job_argument
@terminal.json_option
def watch(job_id: str) -> None:
    """Print a job's answer as it comes. Ctrl-C stops watching, and the job goes on."""
    as_json = terminal.wants_json()
    last = ""

    def on_progress(progress: Progress) -> None:
        nonlocal last
        if as_json:
            terminal.show_json(progress, indent=None)
        elif progress.text:
            terminal.write(last := progress.text)
        elif sys.stderr.isatty() and last[-1:] in ("", "\n") and progress.activity != "answering":
            terminal.note(progress.activity)

    with Client(name="parley") as client:
        job = client.watch(job_id, on_progress)
    if as_json:
        terminal.show_json(job, indent=None)
    elif last[-1:] not in ("", "\n"):
        terminal.write("\n")
    _conclude(job)


@jobs.command()
@job_argument
@terminal.json_option
def cancel(job_id: str) -> None:
    """End a job. What it has said so far is kept."""
    with Client(name="parley") as client:
        job = client.cancel(job_id)
    if terminal.wants_json():
        terminal.show_json(job)
    else:
        terminal.write(f"{job.job_id} {'is' if job.status == 'cancelled' else 'had already ended:'} {job.status}.\n")
        terminal.show_changes(job.changed_files, job.warnings)


def show_started(job: Job) -> None:
    if terminal.wants_json():
        terminal.show_json(job)
        return
    terminal.write(f"{job.job_id}\n")
    terminal.show_warnings(job.warnings)
    if sys.stderr.isatty():
        terminal.note(f"Follow it with `parley jobs watch {job.job_id}`.")


def show_text(client: Client, page: JobPage) -> None:
    """All of a job's text, from its first page on."""
    if page.next_offset is None:
        if page.text:
            terminal.show_answer(page.text)
        return
    terminal.write(page.text)
    while page.next_offset is not None:
        page = client.job(page.job_id, offset=page.next_offset)
        terminal.write(page.text)


def _conclude(job: Job) -> None:
    if not terminal.wants_json():
        terminal.show_changes(job.changed_files, job.warnings)
        if job.error:
            terminal.note(f"parley: {job.error}\n{job.suggestion}")
        elif not job.ended:
            terminal.note(f"The job is still {job.status}. Follow it with `parley jobs watch {job.job_id}`.")
        elif sys.stderr.isatty():
            terminal.show_facts(job)
    sys.exit(job.error is not None)


def _row(job: Job) -> tuple[str, ...]:
    folder = Path(job.cwd)
    home = Path.home()
    return (
        job.job_id,
        job.agent,
        str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder),
        f"failed ({job.error_type})" if job.status == "failed" else job.status,
        f"{datetime.fromisoformat(job.created_at).astimezone():%b %d %H:%M}",
        f"{job.duration:.1f} s",
        f"{job.usage.input_tokens + job.usage.output_tokens:,}" if job.usage else "",
        job.summary[:40],
    )
