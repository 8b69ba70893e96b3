"""Messages of the `jobs` capability."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from parley_protocol.agents import Usage
from parley_protocol.handshake import Access
from parley_protocol.params import Params

PAGE_CHARACTERS = 1_000_000

Status = Literal["queued", "running", "completed", "failed", "cancelled", "interrupted"]
Offset = Annotated[int, Meta(ge=0, le=2**53, description="Counted in Unicode code points.")]
Action = Literal["read", "search", "edit", "command", "other"]
Labels = Annotated[
    dict[Annotated[str, Meta(min_length=1, max_length=100)], Annotated[str, Meta(max_length=1000)]], Meta(max_length=32)
]
KINDS = (
    "agent",
    "consultation",
    "answers",
    "meeting",
    "review",
    "delegation",
    "candidate",
    "recheck",
    "verification",
    "init",
)
_WITH_LABELS = Meta(description="Only the jobs that have all these labels.")


class JobAttempt(Struct, kw_only=True):
    """One run of one agent for a job. Attempts are numbered from 1."""

    number: int
    agent: str
    status: Status = "running"
    started_at: str
    duration: float = 0
    model: str | None = None
    usage: Usage | None = None
    error: str | None = None
    error_type: str | None = None


class Job(Struct, kw_only=True):
    """A job's state. Times are ISO 8601. `duration` leaves out the time in the queue; `length` is that of the text."""

    job_id: str
    kind: Annotated[str, Meta(description=f"One of {', '.join(KINDS)}. Later versions may add more.")] = "agent"
    status: Status = "queued"
    agent: str
    cwd: str
    summary: str = ""
    conversation: str | None = None
    parent: str | None = None
    created_at: str
    started_at: str | None = None
    ended_at: str | None = None
    duration: float = 0
    activity: str = ""
    model: str | None = None
    usage: Usage | None = None
    length: int = 0
    context_truncated: bool = False
    error: str | None = None
    error_type: str | None = None
    suggestion: str | None = None
    access: Annotated[Access | None, Meta(description="Null for a job that an older Parley stored.")] = None
    attempts: list[JobAttempt] = []
    changed_files: Annotated[list[str], Meta(description="With write access: paths from `cwd`.")] = []
    warnings: list[str] = []
    label: Annotated[str, Meta(description="AGENT:MODEL, where a model was asked for.")] = ""
    resets_at: Annotated[
        str | None, Meta(description="When the quota that it waits for, or failed on, comes back.")
    ] = None
    resumable: Annotated[bool, Meta(description="It was cut short, and `jobs.resume` can go on with it.")] = False
    client: Annotated[str | None, Meta(description="The name in the Hello of the client that started it.")] = None
    labels: dict[str, str] = {}

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class JobPage(Job, kw_only=True):
    """A job with a page of its answer. For a job that has not completed, the text is all that the agent has said."""

    text: str
    next_offset: int | None = None
    prompt: str | None = None
    data: Annotated[Any, Meta(description="With a `schema`, and if the page is the whole answer: its value.")] = None


class JobParams(Params, frozen=True):
    """The parameters of a method that takes just a job."""

    job_id: Annotated[str, Meta(description="An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.")]


class WatchParams(JobParams, frozen=True):
    """The parameters of `jobs.watch`. The text is sent from `offset` on."""

    offset: Offset = 0


class SteerParams(JobParams, frozen=True):
    """The parameters of `jobs.steer`. The job is a question, a candidate, or a delegation for all its candidates."""

    text: Annotated[str, Meta(min_length=1, max_length=100_000, description="The remark for the agent.")]


class GetParams(JobParams, frozen=True):
    """The parameters of `jobs.get`."""

    wait: Annotated[float, Meta(ge=0, le=7 * 24 * 3600, description="Seconds to wait for the job to end.")] = 0
    offset: Offset = 0
    limit: Annotated[int, Meta(ge=0, le=PAGE_CHARACTERS)] = PAGE_CHARACTERS
    with_prompt: bool = False
    with_remarks: Annotated[bool, Meta(description="All that was said, not only the last message.")] = False


class JobListParams(Params, frozen=True):
    """The parameters of `jobs.list`."""

    cwd: Annotated[str | None, Meta(description="Only the jobs of exactly this folder.")] = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 20
    before: Annotated[str | None, Meta(description="Only jobs older than the one with this id.")] = None
    search: Annotated[str | None, Meta(description="Words that begin words of its prompt or answer.")] = None
    active: Annotated[bool, Meta(description="Only jobs that have not ended.")] = False
    labels: Annotated[Labels, _WITH_LABELS] = {}


class JobList(Struct):
    """The result of `jobs.list`, newest first."""

    jobs: list[Job]
    warnings: list[str]


class Deleted(Struct):
    """The jobs that were deleted."""

    job_ids: list[str]


class EventsParams(JobParams, frozen=True):
    """The parameters of `jobs.events`."""

    after: Annotated[int, Meta(ge=0, le=2**53, description="Only events with a higher `seq`.")] = 0
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 1000


class Event(Struct, kw_only=True, omit_defaults=True):
    """One entry of a job's trail. Pass over a `kind` that you do not know."""

    seq: int
    time: str
    attempt: int
    kind: Annotated[str, Meta(description="start, text, tool, retry, steer, usage, end or step.")]
    agent: str | None = None
    offset: Annotated[int | None, Meta(description="Where a message begins in all that the agent said.")] = None
    action: Action | None = None
    tool: Annotated[str | None, Meta(description="The CLI's own name for the tool.")] = None
    target: Annotated[str | None, Meta(description="The path, pattern, command or remark.")] = None
    status: Status | None = None
    error_type: str | None = None
    usage: Usage | None = None
    step: Annotated[str | None, Meta(description="What a step does: ask, edit or check. Its `attempt` is 0.")] = None
    member: Annotated[str | None, Meta(description="The job that a step belongs to, if not this one.")] = None
    outcome: Annotated[str | None, Meta(description="How a step ended, in words: `failed the check`.")] = None


class EventPage(Struct):
    """Some of a job's events, oldest first. While there are more, `next` is the `after` of the next page."""

    events: list[Event]
    next: int | None


class SubscribeParams(Params, frozen=True):
    """The parameters of `jobs.subscribe`."""

    after: Annotated[
        Annotated[int, Meta(ge=0, le=2**53)] | None,
        Meta(description="The last cursor that you have seen, or 0 for all that is kept. Default: from now on."),
    ] = None
    cwd: Annotated[str | None, Meta(description="Only the jobs of exactly this folder.")] = None
    labels: Annotated[Labels, _WITH_LABELS] = {}


class Subscribed(Struct):
    """The result of `jobs.subscribe`. Every change after `cursor` follows."""

    cursor: int


class JobChange(Struct, omit_defaults=True):
    """A job as it was after one change. `event` is the entry of its trail that was added or replaced, if any."""

    cursor: int
    job: Job
    event: Event | None = None
