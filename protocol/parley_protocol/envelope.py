"""The JSON-RPC 2.0 envelope."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Labels

RequestId = str | int | float | None


class Metadata(Struct):
    """What a request may carry beside its parameters."""

    timestamp: str | float | None = None
    session_id: str | None = None
    progress: bool = False
    idempotency_key: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    labels: Labels | None = None


class Request(Struct):
    """A call of a method. Without an `id` it is a notification, and gets no reply."""

    jsonrpc: Literal["2.0"]
    method: str
    params: dict[str, Any] | list[Any] | UnsetType = UNSET
    id: RequestId | UnsetType = UNSET
    metadata: Metadata | UnsetType = UNSET


class ErrorObject(Struct, omit_defaults=True):
    """The `error` of a response."""

    code: int
    message: str
    data: dict[str, Any] = {}


class ErrorData(Struct, kw_only=True, omit_defaults=True):
    """The `data` of an error. A daemon whose protocol is older than 1.4.0 leaves it out of some refusals."""

    error_type: Annotated[str, Meta(description="Treat a type that you do not know as `execution`.")]
    suggestion: Annotated[str, Meta(description="The cure.")] = ""
    job_id: Annotated[str | None, Meta(description="The job that has failed.")] = None
    partial_text: Annotated[str, Meta(description="What the agent had said by then.")] = ""
    next_offset: Annotated[int | None, Meta(description="Where `jobs.get` has the rest of that text.")] = None
    changed_files: list[str] = []
    warnings: list[str] = []
    resets_at: Annotated[str | None, Meta(description="When the spent quota comes back.")] = None
    retry_after: Annotated[int | None, Meta(description="Seconds until the agent is asked again.")] = None
    available_agents: Annotated[list[str], Meta(description="Those that have quota left.")] = []
    files: Annotated[list[str], Meta(description="Those that a patch conflicts with.")] = []
    limit: Annotated[str | None, Meta(description="The limit of the Server Hello that was hit.")] = None
    stopping: Annotated[bool, Meta(description="The daemon is stopping, and has not acted on the request.")] = False
    supported: Annotated[list[str], Meta(description="The protocol versions that the daemon speaks.")] = []
    missing: Annotated[dict[str, str], Meta(description="Why each missing capability is missing.")] = {}


class Response(Struct):
    """The reply to a request. It has a `result` or an `error`."""

    jsonrpc: Literal["2.0"]
    id: RequestId
    result: Any | UnsetType = UNSET
    error: ErrorObject | UnsetType = UNSET

    @classmethod
    def failed(cls, request_id: RequestId, error: ParleyError) -> "Response":
        return cls("2.0", request_id, error=ErrorObject(error.code, error.message, error.typed_data))


def read_request(item: Any) -> Request:
    """Return a parsed JSON value as a request, or raise "Invalid Request"."""
    try:
        return msgspec.convert(item, Request)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ParleyError.invalid_request(str(error)) from None


def salvage_id(item: Any) -> RequestId:
    """Return the id of an invalid request, if it has a usable one, so that its sender can match the error."""
    found = item.get("id") if isinstance(item, dict) else None
    return found if type(found) in (str, int, float) else None
