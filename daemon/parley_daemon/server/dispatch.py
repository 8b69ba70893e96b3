"""From one message to its reply. The only module that touches jsonrpcserver.

The library looks up the method, calls it and shapes the response. It is given one valid request at a
time, because it answers a mixed batch with one bare error and refuses `metadata`, and it never sees an
exception, because it would send the text to the client.
"""

import asyncio
import inspect
import warnings
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from msgspec import UNSET

from parley_daemon.caller import Caller
from parley_daemon.log import explain, log
from parley_daemon.server.session import Session
from parley_protocol import codec
from parley_protocol.envelope import Request, Response, read_request, salvage_id
from parley_protocol.errors import Code, ParleyError, did_you_mean
from parley_protocol.framing import Frame
from parley_protocol.limits import LIMITS
from parley_protocol.methods import Method, P, R

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)
    from jsonrpcserver import Error, Result, Success, async_dispatch_to_serializable


class Call(NamedTuple):
    """One request, as its handler sees it."""

    session: Session
    request: Request

    @property
    def caller(self) -> Caller:
        return self.session.caller


Handler = Callable[[Call, P], Awaitable[R]]


class Dispatcher:
    def __init__(self) -> None:
        self._methods: dict[str, Any] = {}

    def route(self, method: Method[P, R], handler: Handler[P, R]) -> None:
        async def call(context: Call, /, *by_position: Any, **by_name: Any) -> Result:
            session, request = context
            try:
                if request.metadata is not UNSET:
                    session.check_id(request.metadata.session_id)
                session.admit(method)
                if method.capability:
                    log.info("%s request=%.80r %s", session.id, request.id, method.name)
                return Success(await handler(context, method.read_params(by_position, by_name)))
            except Exception as exception:
                error = explain(exception)
                log.info("%s request=%.80r %s failed: %d", session.id, request.id, method.name, error.code)
                return Error(error.code, error.message, *([error.data] if error.data else []))

        # The library inspects the signature on every call, which would be most of a dispatch's time.
        call.__signature__ = inspect.signature(call)  # type: ignore[attr-defined]
        self._methods[method.name] = call

    async def dispatch(self, session: Session, frame: Frame) -> bytes | None:
        """The encoded reply, or None when the message held only notifications."""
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
        try:
            request = read_request(item)
        except ParleyError as error:
            return Response.failed(salvage_id(item), error)
        if request.method not in self._methods:
            message = f"Method not found: {request.method[:100]!r}.{did_you_mean(request.method, self._methods)}"
            unknown = ParleyError(Code.METHOD_NOT_FOUND, message)
            return None if request.id is UNSET else Response.failed(request.id, unknown)
        return await async_dispatch_to_serializable(
            item, self._methods, context=Call(session, request), deserializer=_as_it_is, validator=_as_it_is
        )


def _read(frame: Frame) -> Any:
    if isinstance(frame, ParleyError):
        raise frame
    message = codec.decode(frame)
    if isinstance(message, list) and not 0 < len(message) <= LIMITS.batch_size:
        raise ParleyError.invalid_request(f"a batch holds 1 to {LIMITS.batch_size:,} requests", limit="batch_size")
    return message


def _as_it_is(item: Any) -> Any:
    return item
