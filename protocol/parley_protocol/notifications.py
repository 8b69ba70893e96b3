"""The notifications of protocol 1.1.0."""

from typing import Annotated

from msgspec import Meta, Struct

from parley_protocol.envelope import RequestId
from parley_protocol.jobs import Status
from parley_protocol.params import Params

SINCE = "1.1.0"
PROGRESS = "progress"


class Progress(Struct, omit_defaults=True):
    """What the job that a request waits for is doing, sent if the client asked. Only `jobs.watch` gets `text`."""

    request_id: RequestId
    job_id: str
    status: Status
    activity: str
    text: str = ""
    lines: Annotated[list[str], Meta(description="For a panel, `activity` as one line for each agent.")] = []


class CancelRequest(Params, frozen=True):
    """Cancels a request, and the job that it started. A request that only waits for a job ends alone."""

    id: RequestId
