"""The table of recent jobs."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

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
KIND_NAMES = {
    "answers": "panel",
    "meeting": "meeting",
    "review": "review",
    "delegation": "delegation",
    "recheck": "recheck",
    "verification": "verification",
    "init": "init",
}
_PROMPT_PREFIXES = {"delegation": "delegation: ", "candidate": "candidate: ", "init": "init: "}
SHORT_ID = len("job_") + 8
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
            f"To go on with the {job.status} {KIND_NAMES.get(job.kind, 'question')}: parley jobs resume {job.job_id}"
        )
    if (more := len(resumable) - _LISTED_RESUMABLE) > 0:
        terminal.note(f"{more:,} more can be resumed; `parley jobs --json` marks them as `resumable`.")


def short_folder(path: str) -> str:
    """Return a path with `~` in place of the home folder."""
    folder = Path(path)
    return str("~" / folder.relative_to(Path.home()) if folder.is_relative_to(Path.home()) else folder)


def _agent_label(job: Job, shown: Sequence[Job]) -> str:
    """Return what the Agent column says of a job.

    A job with members goes by its kind, and its members are marked with a dot. Two members with the same agent go by
    their models.
    """
    if job.kind in KIND_NAMES:
        return KIND_NAMES[job.kind]
    labels = {each.label for each in shown if job.parent and (each.parent, each.agent) == (job.parent, job.agent)}
    name = job.label.partition(":")[2] if job.label and len(labels) > 1 else job.agent
    return shorten(f"· {name}" if job.parent else name, 16)


def _cells(job: Job, *, is_short: bool) -> dict[str, str]:
    return {
        "Job": job.job_id[:SHORT_ID] if is_short else job.job_id,
        "Agent": job.agent,
        "Folder": shorten(short_folder(job.cwd)[::-1], 30)[::-1] if is_short else short_folder(job.cwd),
        "State": f"failed ({job.error_type})" if job.status == "failed" else job.status,
        "Started": terminal.local_time(job.created_at),
        "Time": f"{job.duration:.1f} s",
        "Tokens": f"{job.usage.input_tokens + job.usage.output_tokens:,}" if job.usage else "",
        "Prompt": _PROMPT_PREFIXES.get(job.kind, "") + (job.summary if is_short else job.summary[:40]),
    }


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
