"""`parley jobs watch`: the jobs that are running, each with its members below it, drawn anew as they change."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator

from parley import Client
from parley.cli.output import terminal
from parley.cli.output.job_table import KIND_NAMES, SHORT_ID, shorten
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Event, Job, JobChange

_HEADINGS = ("Job", "Who", "Time", "Prompt", "Doing")
_MOST_JOBS = 1000
_POLL_SECONDS = 0.5


class JobTree:
    """The jobs to show: all that run or only one, with their members, also those that have ended."""

    def __init__(self, client: Client, root: str | None = None) -> None:
        self._client = client
        self._root = root
        self._jobs: dict[str, Job] = {}
        self._seen_at: dict[str, float] = {}
        self._outcomes: dict[str, str] = {}
        """How each member's latest step has ended."""

    @property
    def is_over(self) -> bool:
        return all(job.ended for job in self._jobs.values())

    def follow(self) -> Iterator[Job | None]:
        """Keep the tree up to date. Yield each job as it is at first, then None, and then each job that changes."""
        try:
            changes: Iterator[JobChange] = self._client.subscribe()
        except ParleyError as error:
            if error.code != Code.MISSING_CAPABILITY:
                raise
            changes = self._polled()
        listed = [*self._client.jobs(limit=_MOST_JOBS).jobs, *self._client.jobs(active=True, limit=_MOST_JOBS).jobs]
        for job in sorted(
            {job.job_id: job for job in listed}.values(), key=lambda job: (job.created_at, bool(job.parent))
        ):
            if self._update(job):
                for event in self._client.events(job.job_id).events if job.kind in KIND_NAMES else ():
                    self._note_outcome(event)
                yield job
        yield None
        for change in changes:
            if self._update(change.job, change.event):
                yield change.job

    def rows(self) -> list[tuple[str, ...]]:
        jobs = dict(self._jobs)  # another thread draws
        members = defaultdict(list)
        for job in jobs.values():
            members[job.parent if job.parent in jobs else None].append(job)

        def rows_of(job: Job, branch: str, indent: str) -> Iterator[tuple[str, ...]]:
            yield self._row(job, branch)
            for member in members[job.job_id]:
                is_last = member is members[job.job_id][-1]
                yield from rows_of(member, indent + ("└ " if is_last else "├ "), indent + ("· " if is_last else "│ "))

        return [row for job in members[None] for row in rows_of(job, "", "")] or [("No job is running.",)]

    def _update(self, job: Job, event: Event | None = None) -> bool:
        """Take in a job's latest state, and return whether the job is shown."""
        is_top = job.job_id == self._root if self._root else not job.ended
        if not (is_top or job.job_id in self._jobs or job.parent in self._jobs):
            return False
        self._seen_at[job.job_id] = time.monotonic()
        self._jobs[job.job_id] = job
        if event:
            self._note_outcome(event)
        if job.ended and job.parent not in self._jobs and not self._root:
            self._remove(job.job_id)
        return True

    def _note_outcome(self, event: Event) -> None:
        if event.member and event.outcome:
            self._outcomes[event.member] = event.outcome

    def _remove(self, job_id: str) -> None:
        del self._jobs[job_id]
        self._outcomes.pop(job_id, None)
        self._seen_at.pop(job_id)
        for member in [each for each in self._jobs.values() if each.parent == job_id and each.ended]:
            self._remove(member.job_id)

    def _row(self, job: Job, branch: str) -> tuple[str, ...]:
        now = time.monotonic()
        seconds = job.duration + (now - self._seen_at.get(job.job_id, now) if job.status == "running" else 0)
        name = KIND_NAMES.get(job.kind) or shorten(job.label or job.agent, 20)
        summary = "" if branch else shorten(terminal.one_line(job.summary), shutil.get_terminal_size().columns // 5)
        doing = state_of(job)
        if job.status == "completed":
            doing = self._outcomes.get(job.job_id, doing)
        elif job.kind in KIND_NAMES and not job.ended:  # its members have lines of their own
            stage = job.activity.partition(" | ")[0]
            doing = stage if stage.startswith("round ") or ": " not in stage else ""
        return job.job_id[:SHORT_ID], branch + name, f"{seconds:.0f} s", summary, doing

    def _polled(self) -> Iterator[JobChange]:
        """Stand in for the stream of changes, which a daemon older than 0.8 lacks."""
        while True:
            time.sleep(_POLL_SECONDS)
            active = {job.job_id: job for job in reversed(self._client.jobs(active=True, limit=_MOST_JOBS).jobs)}
            gone = [job_id for job_id, job in self._jobs.items() if not job.ended and job_id not in active]
            for job in (*active.values(), *(self._client.job(job_id, limit=0) for job_id in gone)):
                yield JobChange(0, job)


def state_of(job: Job) -> str:
    """Return what a job is doing, or how it has ended."""
    return f"failed ({job.error_type})" if job.status == "failed" else job.activity or job.status


def watch_tree(client: Client, root: str | None = None) -> None:
    """Draw the tree in the terminal: that of one job until it has ended, or that of all until Ctrl-C."""
    tree = JobTree(client, root)
    with terminal.live_table(_HEADINGS, tree.rows):
        for _job in tree.follow():
            if root and tree.is_over:
                return


def print_changes(client: Client) -> None:
    """Print a line whenever a job does something else, until none is running."""
    tree = JobTree(client)
    states: dict[str, str] = {}
    has_listed_all = False
    for job in tree.follow():
        has_listed_all |= job is None
        if job and states.get(job.job_id) != state_of(job):
            states[job.job_id] = state_of(job)
            if terminal.wants_json():
                terminal.show_json(job, indent=None)
            else:
                terminal.write(terminal.one_line(f"{job.job_id} {job.agent} {state_of(job)}") + "\n")
        if has_listed_all and tree.is_over:
            break
    terminal.note("No job is running.")
