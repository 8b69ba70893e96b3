"""The JSON-RPC 2.0 envelope."""

from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from parley_protocol.errors import ParleyError

RequestId = str | int | float | None


class Metadata(Struct):
    """What a request may carry beside its parameters."""

    timestamp: str | float | None = None
    session_id: str | None = None
    progress: bool = False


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


class Response(Struct):
    """The reply to a request. It has a `result` or an `error`."""

    jsonrpc: Literal["2.0"]
    id: RequestId
    result: Any | UnsetType = UNSET
    error: ErrorObject | UnsetType = UNSET

    @classmethod
    def failed(cls, request_id: RequestId, error: ParleyError) -> "Response":
        return cls("2.0", request_id, error=ErrorObject(error.code, error.message, error.data))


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
