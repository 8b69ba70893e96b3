"""Tables of jobs: the recent ones, and a live one of those that are running."""

import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from parley import Client
from parley.cli.output import terminal
from parley_protocol.jobs import Job

_ALL_COLUMNS = ("Job", "Agent", "Folder", "State", "Started", "Time", "Tokens", "Prompt")
_WIDE = 110
# Each key is the least width of a terminal that gets those columns.
_COLUMNS_BY_WIDTH = {
    150: _ALL_COLUMNS,
    _WIDE: ("Job", "Agent", "State", "Started", "Time", "Tokens", "Prompt"),
    0: ("Job", "Agent", "State", "Time", "Prompt"),
}
_KINDS = {
    "answers": "panel",
    "meeting": "meeting",
    "review": "review",
    "delegation": "delegation",
    "recheck": "recheck",
    "verification": "verification",
    "init": "init",
}
_SHORT_ID = len("job_") + 8
_REFRESH_SECONDS = 0.5
_LISTED_RESUMABLE = 3


def show_jobs(jobs: Sequence[Job]) -> None:
    """Print a table of jobs. A terminal gets the columns that fit, and only the start of each id, which is enough."""
    is_terminal = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns
    columns = (
        next(names for least, names in _COLUMNS_BY_WIDTH.items() if width >= least) if is_terminal else _ALL_COLUMNS
    )
    cells = [_cells(job, is_short=is_terminal) for job in jobs]
    for job, each in zip(jobs, cells, strict=True) if is_terminal else ():
        each["Agent"] = _agent_label(job, jobs)
        each["State"] = each["State"] if width >= _WIDE else job.status
    terminal.show_table(columns, ([each[name] for name in columns] for each in cells), cut_last=True)


def show_resumable(jobs: Sequence[Job]) -> None:
    """Print to stderr the command that resumes each of the first few jobs that can be resumed.

    One that an agent started is left out if the agent's own job can be resumed, since that would ask it anew.
    """
    ids = {job.job_id for job in jobs if job.resumable}
    resumable = [job for job in jobs if job.resumable and job.parent not in ids]
    for job in resumable[:_LISTED_RESUMABLE]:
        terminal.note(
            f"To go on with the {job.status} {_KINDS.get(job.kind, 'question')}: parley jobs resume {job.job_id}"
        )
    if (more := len(resumable) - _LISTED_RESUMABLE) > 0:
        terminal.note(f"{more:,} more can be resumed; `parley jobs --json` marks them as `resumable`.")


def watch_all(client: Client) -> None:
    """Show what each running job is doing.

    A terminal gets a live table until Ctrl-C. A pipe gets a line for each change, until no job is left.
    """
    if sys.stdout.isatty() and not terminal.wants_json():
        with terminal.live_table(("Job", "Agent", "Time", "Prompt", "Doing")) as show:
            while True:
                jobs = _running(client)
                show([_live_row(job, jobs) for job in jobs] or [("No job is running.", "", "", "", "")])
                time.sleep(_REFRESH_SECONDS)
    seen: dict[str, str] = {}
    while jobs := _running(client):
        for job in jobs:
            if seen.get(job.job_id) != job.activity and terminal.wants_json():
                terminal.show_json(job, indent=None)
            elif seen.get(job.job_id) != job.activity:
                terminal.write(terminal.one_line(f"{job.job_id} {job.agent} {job.activity}") + "\n")
            seen[job.job_id] = job.activity
        time.sleep(_REFRESH_SECONDS)
    terminal.note("No job is running.")


def short_folder(path: str) -> str:
    """Return a path with `~` in place of the home folder."""
    folder = Path(path)
    return str("~" / folder.relative_to(Path.home()) if folder.is_relative_to(Path.home()) else folder)


def _running(client: Client) -> list[Job]:
    return client.jobs(active=True, limit=1000).jobs[::-1]


def _agent_label(job: Job, shown: Sequence[Job]) -> str:
    """Return what the Agent column says of a job.

    A job with members goes by its kind, and its members are marked with a dot. Two members with the same agent go by
    their models.
    """
    if job.kind in _KINDS:
        return _KINDS[job.kind]
    labels = {each.label for each in shown if job.parent and (each.parent, each.agent) == (job.parent, job.agent)}
    name = job.label.partition(":")[2] if job.label and len(labels) > 1 else job.agent
    return _shorten(f"· {name}" if job.parent else name, 16)


def _live_row(job: Job, shown: Sequence[Job]) -> tuple[str, ...]:
    room = shutil.get_terminal_size().columns // 5
    summary = "" if job.parent else _shorten(terminal.one_line(job.summary), room)
    return job.job_id[:_SHORT_ID], _agent_label(job, shown), f"{job.duration:.0f} s", summary, job.activity


def _cells(job: Job, *, is_short: bool) -> dict[str, str]:
    return {
        "Job": job.job_id[:_SHORT_ID] if is_short else job.job_id,
        "Agent": job.agent,
        "Folder": _shorten(short_folder(job.cwd)[::-1], 30)[::-1] if is_short else short_folder(job.cwd),
        "State": f"failed ({job.error_type})" if job.status == "failed" else job.status,
        "Started": terminal.local_time(job.created_at),
        "Time": f"{job.duration:.1f} s",
        "Tokens": f"{job.usage.input_tokens + job.usage.output_tokens:,}" if job.usage else "",
        "Prompt": job.summary if is_short else job.summary[:40],
    }


def _shorten(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
