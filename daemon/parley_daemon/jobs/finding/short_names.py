"""Finds a job by a short name.

9aa1            the start of its id
last            the newest job that no other job started
last:FOLDER     the same, in that folder's repository
AGENT@FOLDER    that agent's candidate in the last delegation of that folder's repository
"""

import os
from typing import Protocol

from parley_daemon.jobs.record import JobRecord
from parley_daemon.system.disk.spelling import real_path
from parley_daemon.system.repository import folders_to_root
from parley_daemon.system.wording import refusal, some_of

_NEWEST_FIRST = "parent IS NULL ORDER BY seq DESC"
_JOBS_SEARCHED = 2000


class Select(Protocol):
    """Returns the jobs for an SQL condition."""

    def __call__(self, condition: str, *values: object) -> list[JobRecord]: ...


def by_short_name(select: Select, name: str, *, with_patch: bool) -> list[JobRecord]:
    """Return the jobs, at most two, that a name stands for. `with_patch` has `last` pass over those that make none."""
    if name == "last" or name.startswith("last:/"):
        folder = name.partition(":")[2]
        return _last_with_patch(select, folder) if with_patch else _newest(select, folder, 1)
    agent, is_agent, path = name.partition("@/")
    if is_agent:
        return [_candidate_of(select, agent, job) for job in _last_with_patch(select, f"/{path}")]
    prefix = f"job_{name.removeprefix('job_')}"
    return select("id > ? AND id < ? LIMIT 2", prefix, f"{prefix}~") if prefix != "job_" else []


def _newest(select: Select, folder: str, limit: int) -> list[JobRecord]:
    if not folder:
        return select(f"{_NEWEST_FIRST} LIMIT ?", limit)
    root = folders_to_root(real_path(folder.replace("\0", "")))[-1]
    is_repository = os.path.lexists(root / ".git")
    here = "(cwd = ? OR (? AND instr(cwd, ?) = 1))"
    return select(f"{here} AND {_NEWEST_FIRST} LIMIT ?", str(root), is_repository, f"{root}/", limit)


def _last_with_patch(select: Select, folder: str) -> list[JobRecord]:
    jobs = _newest(select, folder, _JOBS_SEARCHED)
    return [job for job in jobs if job.kind == "delegation" or (job.kind == "review" and job.changed_files)][:1]


def _candidate_of(select: Select, agent: str, delegation: JobRecord) -> JobRecord:
    candidates = [job for job in select("parent = ?", delegation.job_id) if job.kind == "candidate"]
    found = [job for job in candidates if agent in (job.agent, job.label)]
    if len(found) == 1:
        return found[0]
    problem = f"has {len(found) or 'no'} candidates by {agent[:100]!r}"
    choices = some_of([f"{job.job_id} ({job.agent})" for job in found or candidates], 8)
    raise refusal(
        f"The last delegation, {delegation.job_id}, {problem}.", f"Name one of these: {choices}.", "not_found"
    )
