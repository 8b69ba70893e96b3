"""A job as it is stored."""

import secrets
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.system.clock import now
from parley_protocol.agents import Usage
from parley_protocol.handshake import Access
from parley_protocol.jobs import Job, JobAttempt, Status

CUT_SHORT = ("cancelled", "interrupted", "storage")
"""The types of error after which a job can be resumed."""


class JobRecord(Struct, kw_only=True, omit_defaults=True):
    """One row of the `jobs` table, stored as JSON. A new field needs a default, since older rows lack it.

    Clients never see a record: `describe` makes the protocol's `Job` of it.
    """

    seq: int = 0
    """The row's number."""
    job_id: str
    kind: str = "agent"
    status: Status = "queued"
    agent: str
    label: str = ""
    """The agent with its model, as in "codex:gpt-5", where one was asked for."""
    base: str | None = None
    """For a named agent, the one that it is based on."""
    cwd: str
    access: Access | None = None
    summary: str = ""
    conversation: str | None = None
    parent: str | None = None
    step: str | None = None
    """For a member of a job made of jobs, the name of the step that it does there."""
    has_request: bool = False
    """Whether its request was stored, without which it cannot be resumed."""
    resumable: bool = False
    context_truncated: bool = False
    created_at: str
    started_at: str | None = None
    ended_at: str | None = None
    duration: float = 0
    attempts: list[JobAttempt] = []
    model: str | None = None
    usage: Usage | None = None
    answer_start: int = 0
    """Where, in all that was said, the text that clients fetch begins. It is 0 unless the job has completed."""
    attempt_start: int = 0
    """Where, in all that was said, the text of the last attempt begins."""
    length: int = 0
    """Of the text from `answer_start` on."""
    has_data: bool = False
    """Whether its answer is JSON that fits a schema."""
    changed_files: list[str] = []
    warnings: list[str] = []
    error: str | None = None
    error_type: str | None = None
    suggestion: str | None = None
    resets_at: str | None = None
    client: str | None = None
    labels: dict[str, str] = {}
    owner: str | None = None
    """For a job that has no folder of its own, a root of the session that started it."""
    remarks: list[str] = []
    """What its agent was told by `jobs.steer`."""

    @classmethod
    def new(cls, kind: str, agent: str, cwd: Path, access: Access = "read") -> Self:
        job_id = f"job_{secrets.token_hex(8)}"
        return cls(job_id=job_id, kind=kind, agent=agent, cwd=str(cwd), access=access, created_at=now())

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def was_cut_short(self) -> bool:
        """Whether a cancel, a stop of the daemon or a fault of the disk ended it, and not its own work."""
        return self.error_type in CUT_SHORT

    def reopened(self) -> Self:
        """Return the record with which a job that was cut short goes on: queued again, with all its history."""
        no_error = dict.fromkeys(("error", "error_type", "suggestion", "resets_at"))
        return replace(self, status="queued", ended_at=None, resumable=False, **no_error)

    def describe(self, activity: str = "") -> Job:
        fields = {name: getattr(self, name) for name in _SHARED_FIELDS}
        job = Job(**fields, activity=activity)
        # The job must not change with the record.
        job.attempts = [replace(each) for each in self.attempts]
        job.warnings = list(self.warnings)
        return job


_SHARED_FIELDS = [name for name in Job.__struct_fields__ if name in JobRecord.__struct_fields__]
