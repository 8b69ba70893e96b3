"""From one message to its reply. The only module that touches jsonrpcserver.

The library looks up the method, calls it and shapes the response. It is given one valid request at a
time, because it answers a mixed batch with one bare error and refuses `metadata`, and it never sees an
exception, because it would send the text to the client.
"""

import asyncio
import inspect
import time
import warnings
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from msgspec import UNSET

from parley_daemon.server.call import Call
from parley_daemon.server.session import Session
from parley_daemon.system.log import explain, log
from parley_protocol import codec
from parley_protocol.code import is_legacy_method
from parley_protocol.envelope import Response, read_request, salvage_id
from parley_protocol.errors import Code, ParleyError, did_you_mean
from parley_protocol.framing import Frame
from parley_protocol.handshake import State, Step, out_of_order
from parley_protocol.limits import LIMITS
from parley_protocol.methods import Method, P, R
from parley_protocol.versions import STREAMING

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)
    from jsonrpcserver import Error, Result, Success
    from jsonrpcserver.async_dispatcher import dispatch_request
    from jsonrpcserver.dispatcher import create_request, to_response
    from jsonrpcserver.response import to_serializable


Handler = Callable[[Call, P], Awaitable[R]]


class Dispatcher:
    """The table of handlers, and the path of a message through it."""

    def __init__(self) -> None:
        self._methods: dict[str, Any] = {}
        self.last_message = time.monotonic()
        self.before_work: Callable[[], None] = lambda: None
        """Is called before each method of a capability, and may refuse it."""
        self.narrow: Callable[[Call, Method[Any, Any], Any], Any] = lambda _call, _method, params: params
        """Is called next, and returns the parameters as far as the session may use them, or refuses them."""

    def handles(self, method: Method[P, R]) -> Callable[[Handler[P, R]], None]:
        """Return a decorator that makes a function the handler of `method`."""
        return partial(self._route, method)

    def _route(self, method: Method[P, R], handler: Handler[P, R]) -> None:
        async def invoke(call: Call, /, *by_position: Any, **by_name: Any) -> Result:
            session = call.session
            request = call.request
            try:
                if request.metadata is not UNSET:
                    session.check_id(request.metadata.session_id)
                session.admit(method)
                params = call.sent_params = method.read_params(by_position, by_name)
                if method.capability is None:
                    return Success(await handler(call, params))
                self.before_work()
                log.info("%s request=%.80r %s", session.id, request.id, method.name)
                return Success(await _cancellable(call, handler(call, self.narrow(call, method, params))))
            except Exception as exception:
                error = explain(exception)
                log.info("%s request=%.80r %s failed: %s", session.id, request.id, method.name, error.error_type)
                return Error(error.code, error.message, error.typed_data)

        # The library inspects the signature on every call, which would be most of a dispatch's time.
        invoke.__signature__ = inspect.signature(invoke)  # type: ignore[attr-defined]
        self._methods[method.name] = invoke

    async def dispatch(self, session: Session, frame: Frame) -> bytes | None:
        """Serve one message, and return the encoded reply, or None if the message held only notifications."""
        self.last_message = time.monotonic()
        try:
            message = _read(frame)
        except ParleyError as error:
            log.info("%s sent a bad message: %d", session.id, error.code)
            return codec.encode(Response.failed(None, error))
        if isinstance(message, list):
            replies = await asyncio.gather(*(self._answer(session, item) for item in message))
            reply: object = [each for each in replies if each is not None] or None
        else:
            reply = await self._answer(session, message)
        return None if reply is None else codec.encode(reply)

    async def _answer(self, session: Session, item: Any) -> object:
        if not session.speaks(STREAMING):
            _drop_newer_metadata(item)
        try:
            request = read_request(item)
        except ParleyError as error:
            return Response.failed(salvage_id(item), error)
        if request.method not in self._methods:
            return None if request.id is UNSET else Response.failed(request.id, self._unknown(session, request.method))
        # One step below the library's entry point, which would start a second task for every request.
        theirs, result = await dispatch_request(self._methods, Call(session, request), create_request(item))
        return None if request.id is UNSET else to_serializable(to_response(theirs, result))

    def _unknown(self, session: Session, method: str) -> ParleyError:
        if session.state is State.NEW and is_legacy_method(method):
            return out_of_order(session.state, Step.CALL)
        return ParleyError(
            Code.METHOD_NOT_FOUND, f"Method not found: {method[:100]!r}.{did_you_mean(method, self._methods)}"
        )


async def _cancellable(call: Call, work: Awaitable[R]) -> R:
    """Await a handler's work, and let the client cancel it meanwhile by the request's id."""
    request_id = call.request.id
    task = asyncio.current_task()
    if request_id is UNSET or task is None:
        return await work
    call.on_cancel = task.cancel
    call.session.in_flight[request_id] = call.cancel
    try:
        return await work
    except asyncio.CancelledError:
        if not call.is_cancelled:  # the connection is gone
            raise
        raise ParleyError.failure(Code.CANCELLED, "The request was cancelled.", "Send it again if need be.") from None
    finally:
        call.session.in_flight.pop(request_id, None)


def _drop_newer_metadata(item: Any) -> None:
    """Take out of a request the metadata that its session has not negotiated, and that has always been ignored."""
    if isinstance(item, dict) and isinstance(metadata := item.get("metadata"), dict):
        metadata.pop("idempotency_key", None)
        metadata.pop("labels", None)


def _read(frame: Frame) -> Any:
    if isinstance(frame, ParleyError):
        raise frame
    message = codec.decode(frame)
    if isinstance(message, list) and not 0 < len(message) <= LIMITS.batch_size:
        raise ParleyError.invalid_request(f"a batch holds 1 to {LIMITS.batch_size:,} requests", limit="batch_size")
    return message
