"""Which jobs a list or a subscription is about."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from msgspec import Struct

from parley_daemon.config.caller import Caller
from parley_daemon.jobs.record import JobRecord
from parley_daemon.system.disk.spelling import real_path
from parley_protocol.codec import repair

_HAS_LABEL = "seq IN (SELECT labels.job FROM labels WHERE name = ? AND value = ?)"
_IS_UNDER = "instr(coalesce(owner, cwd) || '/', ?) = 1"


class JobFilter(Struct, frozen=True):
    """The jobs that are in exactly `cwd`, have all the `labels`, and lie under one of the `roots`. None means any."""

    cwd: str | None = None
    labels: tuple[tuple[str, str], ...] = ()
    roots: tuple[str, ...] | None = None

    @classmethod
    def of(cls, caller: Caller, cwd: str | None = None, labels: Mapping[str, str] = {}) -> Self:
        """Return the filter that a request names, narrowed to what its session may see."""
        return cls(
            cwd=cwd and repair(str(real_path(cwd.replace("\0", "")))),
            labels=tuple((repair(name), repair(value)) for name, value in labels.items()),
            roots=tuple(repair(str(root)) for root in caller.roots or ()) if caller.own_jobs_only else None,
        )

    def admits(self, record: JobRecord) -> bool:
        folder = Path(repair(record.owner or record.cwd))
        return (
            self.cwd in (None, repair(record.cwd))
            and all(record.labels.get(name) == value for name, value in self.labels)
            and (self.roots is None or any(map(folder.is_relative_to, self.roots)))
        )

    def as_sql(self) -> tuple[str, list[str]]:
        """Return the same as a condition on the table `jobs`, and the values of its placeholders."""
        conditions = []
        values = []
        if self.cwd is not None:
            conditions.append("cwd = ?")
            values.append(self.cwd)
        for label in self.labels:
            conditions.append(_HAS_LABEL)
            values += label
        if self.roots is not None:
            conditions.append(f"({' OR '.join([_IS_UNDER] * len(self.roots)) or 'FALSE'})")
            values += [f"{root.rstrip('/')}/" for root in self.roots]
        return " AND ".join(conditions) or "TRUE", values


EVERY_JOB = JobFilter()
