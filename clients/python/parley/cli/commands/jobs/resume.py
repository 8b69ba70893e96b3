"""`parley jobs resume`: goes on with a job that was cut short, and ends as the command that started it would have."""

import sys

import click
from msgspec.structs import replace

from parley import Client
from parley.cli.arguments.options import detach_option, job_argument
from parley.cli.output import results, terminal
from parley.job_results import answer_of, consultation_of, raise_if_failed
from parley_protocol.jobs import Job, JobPage
from parley_protocol.limits import LIMITS
from parley_protocol.panels import PANEL_KINDS

_SUBJECTS = {
    "answers": "asking",
    "meeting": "meeting",
    "review": "reviewing",
    "delegation": "delegating",
    "recheck": "checking",
    "verification": "verifying",
    "init": "trying the check",
}
_WAIT_SECONDS = 3600


@click.command()
@job_argument
@detach_option
@terminal.json_option
def resume(job_id: str, detach: bool) -> None:
    """Go on with a job that was cut short. No step that has ended is run again, and Ctrl-C cancels the job."""
    with Client(name="parley") as client:
        job = client.resume(job_id)
        if detach:
            results.show_started(job)
            return
        sys.exit(_report(client, _wait_for_end(client, job)))


def _wait_for_end(client: Client, job: Job) -> JobPage:
    """Show the job's progress until it has ended, and return it with all its text. Ctrl-C cancels it."""
    with terminal.status_line(_SUBJECTS.get(job.kind, job.agent)) as show_progress:
        try:
            while not (page := client.job(job.job_id, wait=_WAIT_SECONDS, on_progress=show_progress)).ended:
                pass
        except KeyboardInterrupt:
            client.cancel(job.job_id)  # cancelling `jobs.get` ends only the wait
            raise
    return results.with_all_text(client, page)


def _report(client: Client, job: JobPage) -> int:
    """Print the result of a job that has ended, and return the exit code that goes with it, or raise its error."""
    if job.kind == "consultation":
        return results.report_consultation(consultation_of(job))
    if job.kind == "verification":
        raise_if_failed(job)
        return results.report_verification(client.verification(job.job_id))
    if job.kind == "recheck":
        raise_if_failed(job)
        return results.report_delegation(client.delegation(job.job_id))
    if job.kind not in (*PANEL_KINDS, "delegation"):
        answer = replace(answer_of(job), tool_calls=_count_tool_calls(client, job))
        return results.report_answer(answer, has_schema=job.data is not None)
    if job.error_type != "execution":  # where its agents failed, it still has a result, which says how
        raise_if_failed(job)
    if job.kind == "delegation":
        delegation = client.delegation(job.job_id)
        if not delegation.candidates:  # it failed before any agent could start
            raise_if_failed(job)
        return results.report_delegation(delegation)
    panel = client.panel(job.job_id)
    if panel.meeting:
        return results.report_meeting(client, panel.meeting)
    if panel.review:
        return results.report_review(panel.review)
    assert panel.answers
    return results.report_panel(panel.answers)


def _count_tool_calls(client: Client, job: Job) -> int:
    return sum(event.kind == "tool" for event in client.events(job.job_id, limit=LIMITS.job_events).events)
