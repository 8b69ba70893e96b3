"""The notifications that the daemon sends, and the one that it takes."""

from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from parley_protocol.envelope import RequestId
from parley_protocol.jobs import JobChange, Status
from parley_protocol.params import Params
from parley_protocol.versions import STREAMING

SINCE = "1.1.0"
PROGRESS = "progress"
JOBS_CHANGED = "jobs.changed"
STOPPING = "daemon.stopping"


class Progress(Struct, omit_defaults=True):
    """What the job that a request waits for is doing, sent if the client asked. Only `jobs.watch` gets `text`."""

    request_id: RequestId
    job_id: str
    status: Status
    activity: str
    text: str = ""
    lines: Annotated[list[str], Meta(description="For a panel, `activity` as one line for each agent.")] = []


class Stopping(Struct):
    """The daemon has begun to stop. It still ends its jobs and answers those who wait for them, and then hangs up."""

    pid: int


class CancelRequest(Params, frozen=True):
    """Cancels a request, and the job that it started. A request that only waits for a job ends alone."""

    id: RequestId


class Notification(NamedTuple):
    """One notification that the daemon sends. A session whose protocol is older than `since` never gets it."""

    name: str
    params: type[Struct]
    since: str


SENT = (
    Notification(PROGRESS, Progress, SINCE),
    Notification(JOBS_CHANGED, JobChange, STREAMING),
    Notification(STOPPING, Stopping, STREAMING),
)
