"""`parley jobs`."""

import contextlib
import sys

import click
from msgspec.structs import asdict, replace

from parley import Client
from parley.cli.arguments.completion import job_ids
from parley.cli.arguments.options import job_argument, resolve_last_job
from parley.cli.commands.delegate import check_again
from parley.cli.commands.jobs.patches import apply, branch, diff, undo
from parley.cli.commands.jobs.resume import resume
from parley.cli.output import terminal
from parley.cli.output.delegation import show_candidate, show_delegation
from parley.cli.output.job_table import KIND_NAMES, show_jobs, show_resumable
from parley.cli.output.job_tree import print_changes, watch_tree
from parley.cli.output.results import show_text, show_verification, with_all_text
from parley.cli.output.trail import show_trail
from parley_common import review_report
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Job, JobPage
from parley_protocol.notifications import Progress
from parley_protocol.panels import PANEL_KINDS


@click.group(
    invoke_without_command=True,
    commands=[resume, check_again, diff, apply, branch, undo],
    short_help="List, watch or steer jobs, and apply their patches.",
)
@click.option("--here", is_flag=True, help="Only this folder's jobs.")
@click.option("--search", metavar="TEXT", help="Only those with these words in their prompt or answer.")
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@terminal.json_option
@click.pass_context
def jobs(context: click.Context, here: bool, search: str | None, limit: int) -> None:
    """List recent jobs. Show, watch, steer, cancel, resume or delete one, or take its patch.

    JOB may be an id's start, or `last`.
    """
    if context.invoked_subcommand:
        return
    with Client(name="parley") as client:
        found = client.jobs(cwd="." if here else None, limit=limit, search=search)
    if terminal.wants_json():
        terminal.show_json(found)
        return
    if found.jobs:
        show_jobs(found.jobs)
        show_resumable(found.jobs)
    else:
        terminal.note("There are no jobs yet." if search is None else "No job that has ended has all of those words.")
    terminal.show_warnings(found.warnings)


@jobs.command()
@job_argument
@click.option("--prompt", is_flag=True, help="Print what was asked, in place of the answer.")
@click.option("--trail", is_flag=True, help="Print its steps, or what its agent read, searched, ran and edited.")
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
            terminal.show_json(_job_as_json(client, page))
        elif prompt:
            _show_prompt(page)
            return
        elif page.kind == "review" and not page.text:  # it is still running, or its daemon was killed
            _show_findings_so_far(client, job_id)
        elif page.kind == "delegation":
            show_delegation(client.delegation(page.job_id))
        elif page.kind == "verification":
            show_verification(client.verification(page.job_id))
        else:
            show_text(client, page)
            if page.kind == "candidate" and page.ended:
                _show_check_and_files(client, page)
    _exit_with_job_state(page)


def _job_as_json(client: Client, page: JobPage) -> dict[str, object]:
    """Return the job's fields with all its text, and any further result that it has under the name of its kind."""
    page = with_all_text(client, page)
    result = {page.kind: getattr(client.panel(page.job_id), page.kind)} if page.kind in PANEL_KINDS else {}
    if page.kind == "delegation":
        result = {page.kind: client.delegation(page.job_id)}
    elif page.kind == "verification":
        result = {page.kind: client.verification(page.job_id)}
    return asdict(page) | result


def _show_check_and_files(client: Client, job: Job) -> None:
    """Print how a candidate's check went, and which files it changed."""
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
@click.argument("job_id", metavar="[JOB]", required=False, shell_complete=job_ids, callback=resolve_last_job)
@terminal.json_option
def watch(job_id: str | None) -> None:
    """Print a job's answer as it comes, or a live tree of all that is running. Ctrl-C stops only the watching."""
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
        is_live = sys.stdout.isatty() and not as_json
        if job_id is None:
            (watch_tree if is_live else print_changes)(client)
            return
        if is_live and (page := client.job(job_id, limit=0)).kind in KIND_NAMES and not page.ended:
            job_id = page.job_id
            watch_tree(client, job_id)
        job = client.watch(job_id, on_progress)
    if as_json:
        terminal.show_json(job, indent=None)
    elif last[-1:] not in ("", "\n"):
        terminal.write("\n")
    _exit_with_job_state(job)


@jobs.command()
@job_argument
@click.argument("text", nargs=-1, required=True)
@terminal.json_option
def steer(job_id: str, text: tuple[str, ...]) -> None:
    """Interrupt a running agent with a remark. It goes on from what it has said and edited so far."""
    with Client(name="parley") as client:
        job = client.steer(job_id, " ".join(text))
    if terminal.wants_json():
        terminal.show_json(job)
    else:
        terminal.write(f"{job.job_id} goes on with your remark.\n")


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


@jobs.command()
@job_argument
@terminal.json_option
def delete(job_id: str) -> None:
    """Delete a job that has ended, with its members and its patch."""
    with Client(name="parley") as client:
        deleted = client.delete(job_id)
    if terminal.wants_json():
        terminal.show_json(deleted)
    else:
        terminal.write("".join(f"Deleted {each}.\n" for each in deleted.job_ids))


def _exit_with_job_state(job: Job) -> None:
    """Print the job's warnings and how it stands, and exit with 1 if it has an error."""
    if not terminal.wants_json():
        terminal.show_changes(job.changed_files, job.warnings)
        if job.error:
            terminal.note(f"parley: {job.error}\n{job.suggestion}")
        elif not job.ended:
            terminal.note(f"The job is still {job.status}. Follow it with `parley jobs watch {job.job_id}`.")
        elif sys.stderr.isatty():
            terminal.show_run_summary(job)
    sys.exit(job.error is not None)
