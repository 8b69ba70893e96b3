"""A client's session with the daemon. When it is lost it is opened anew, and a request that was cut off goes on."""

import asyncio
import os
import time
from collections.abc import Mapping
from typing import Any

from parley.connection import Connection, Disconnected
from parley.reconnecting import ProgressTracker
from parley.startup import is_older, open_session
from parley_common.home import Home
from parley_protocol import methods
from parley_protocol.daemon import NoParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import ClientHello, ServerHello
from parley_protocol.limits import LIMITS
from parley_protocol.versions import PROTOCOLS, STREAMING

_MOST_TRIES = 4


class Channel:
    """Sends requests. One that starts a job gets an idempotency key, so that sending it again starts nothing twice."""

    def __init__(self, home: Home, hello: ClientHello, *, autostart: bool) -> None:
        self.home = home
        self.hello = hello
        self.autostart = autostart
        self.current: tuple[Connection, ServerHello] | None = None
        self._connecting = asyncio.Lock()

    async def session(self) -> tuple[Connection, ServerHello]:
        """Return the open connection and its Server Hello, connecting first if there is none."""
        async with self._connecting:
            if self.current is None or not self.current[0].is_open:
                self.current = await open_session(self.home, self.hello, autostart=self.autostart)
            return self.current

    async def close(self) -> None:
        if self.current:
            await self.current[0].close()

    async def send(self, method: str, params: object, tracker: ProgressTracker | None, given: Mapping[str, Any]) -> Any:
        """Send a request, and return its result as plain JSON values. `given` is the caller's own metadata."""
        connection, hello = await self.session()
        if given and not speaks_streaming(hello):
            raise too_old(hello, "labels or idempotency keys")
        metadata = {"idempotency_key": os.urandom(16).hex(), **given} if method in methods.STARTS_A_JOB else given
        tries = 0
        while True:
            sent_at = time.monotonic()
            try:
                return await connection.call(method, params, tracker, metadata if speaks_streaming(hello) else {})
            except ParleyError as error:
                # The daemon drops a client that stalls, as under Ctrl-Z, and that may happen any number of times.
                tries = 1 if time.monotonic() - sent_at > LIMITS.stall_seconds / 2 else tries + 1
                successor = await self._successor(method, error, connection, hello) if tries < _MOST_TRIES else None
                if successor is None:
                    _explain_older_daemon(error, method, hello)
                    raise
                connection, hello = successor
            if tracker:
                tracker.rewind()

    async def was_dropped(self, lost: Disconnected) -> bool:
        """Return whether the daemon that closed the connection is still running, as opposed to dead or replaced."""
        connection = await Connection.open(self.home)
        if connection is None:
            return False
        try:
            status = await connection.request(methods.DAEMON_STATUS, NoParams())
        except Disconnected:
            return False
        finally:
            await connection.close()
        return status.uptime > time.monotonic() - lost.connected_at

    async def _successor(
        self, method: str, error: ParleyError, connection: Connection, hello: ServerHello
    ) -> tuple[Connection, ServerHello] | None:
        """Return a new session in which the request can safely be sent again, or None if its error stands."""
        if error.data.get("stopping") and self.autostart:  # it was not accepted
            await connection.closed.wait()
            return None if connection.was_closed_here else await self.session()
        has_key = method in methods.STARTS_A_JOB and speaks_streaming(hello)
        is_lost = isinstance(error, Disconnected) and not connection.was_closed_here
        if not (is_lost and (has_key or method in methods.SAFE_TO_REPEAT)):
            return None
        try:
            successor = await self.session()
        except ParleyError:
            return None
        return None if has_key and not speaks_streaming(successor[1]) else successor


def speaks_streaming(hello: ServerHello) -> bool:
    return hello.protocol in PROTOCOLS[PROTOCOLS.index(STREAMING) :]


def too_old(hello: ServerHello, feature: str) -> ParleyError:
    """Return the error for a daemon whose protocol lacks something that the caller has asked for."""
    return ParleyError(Code.MISSING_CAPABILITY, f"This daemon has no {feature}.", {"suggestion": _replace_it(hello)})


def _explain_older_daemon(error: ParleyError, method: str, hello: ServerHello) -> None:
    lacks_method = error.code == Code.METHOD_NOT_FOUND and method in methods.METHODS
    if lacks_method or (error.code == Code.INVALID_PARAMS and is_older(hello.server.version)):
        error.data.setdefault("suggestion", _replace_it(hello))


def _replace_it(hello: ServerHello) -> str:
    return f"The daemon is older ({hello.server.version}). Run `parley daemon stop` once its jobs are done."
