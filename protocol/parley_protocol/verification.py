"""Messages of the `verification` capability. A verification is a job, and asks no agent."""

from typing import Annotated

from msgspec import Meta, Struct

from parley_protocol.agents import Seconds, Word
from parley_protocol.delegation import Check
from parley_protocol.evidence import Evidence
from parley_protocol.jobs import Status
from parley_protocol.params import Params


class VerifyParams(Params, frozen=True):
    """The parameters of `verification.start`. With none of `staged`, `commit`, `range`, `base`, `patch` and `job`, the
    change is all that is uncommitted."""

    cwd: str
    check: Annotated[str | None, Meta(description="The command that runs the tests. Default: the project's.")] = None
    staged: bool = False
    commit: Word | None = None
    range: Annotated[Word | None, Meta(description="A..B, or A...B.")] = None
    base: Annotated[Word | None, Meta(description="All that has changed since this ref, committed or not.")] = None
    patch: Annotated[str | None, Meta(description="The text of a unified diff.")] = None
    job: Annotated[Word | None, Meta(description="A candidate, or a delegation for its best one.")] = None
    check_timeout: Annotated[Seconds, Meta(description="For each run of the check.")] = 900
    detach: Annotated[bool, Meta(description="Return at once; `verification.get` has the result later.")] = False


class Verification(Struct, kw_only=True):
    """The result of a verification. It has `evidence` once it has completed."""

    job_id: str
    status: Status = "running"
    message: str
    evidence: Evidence | None = None
    check_command: str
    check: Annotated[Check | None, Meta(description="The run of the check with the change.")] = None
    warnings: list[str] = []
