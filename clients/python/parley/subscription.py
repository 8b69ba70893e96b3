"""Every job's changes, as an iterator that outlasts lost connections and restarts of the daemon."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from parley.channel import Channel, speaks_streaming, too_old
from parley.connection import Connection, Disconnected
from parley.startup import open_session
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import JobChange, SubscribeParams
from parley_protocol.methods import JOBS_SUBSCRIBE
from parley_protocol.notifications import JOBS_CHANGED, STOPPING

_MOST_UNREAD = 1000
_RETRY_SECONDS = 0.25


class AsyncSubscription:
    """Yields each change once and in order, until it is closed. `cursor` is that of the last one that it has yielded.

    It has a connection of its own, so a slow reader holds up no other call. After a crash it starts a new daemon, as
    any call would. After a stop, it waits until someone else does.
    """

    def __init__(self, channel: Channel, params: SubscribeParams) -> None:
        self.cursor = 0
        self._channel = channel
        self._params = params
        self._connection: Connection | None = None
        self._unread: asyncio.Queue[JobChange | None] = asyncio.Queue()
        """None stands for the end of a connection."""
        self._may_start_daemon = channel.autostart
        self.is_closed = False

    async def open(self) -> None:
        await self._subscribe(self._params)

    async def close(self) -> None:
        self.is_closed = True
        if self._connection:
            await self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> JobChange:
        while not self.is_closed:
            if self._connection is None:
                await self._try_to_go_on()
                continue
            if self._unread.empty():
                self._connection.resume_reading()
            if change := await self._unread.get():
                self.cursor = change.cursor
                return change
            self._connection = None
        await self.close()
        raise StopAsyncIteration

    async def _try_to_go_on(self) -> None:
        try:
            await self._subscribe(replace(self._params, after=self.cursor))
        except ParleyError as error:
            if not isinstance(error, Disconnected) and error.code != Code.UNAVAILABLE:
                raise
            await asyncio.sleep(_RETRY_SECONDS)

    async def _subscribe(self, params: SubscribeParams) -> None:
        channel = self._channel
        connection, hello = await open_session(channel.home, channel.hello, autostart=self._may_start_daemon)
        self._may_start_daemon = channel.autostart
        unread: asyncio.Queue[JobChange | None] = asyncio.Queue()

        def on_notification(method: str, content: Any) -> None:
            if method == STOPPING:
                self._may_start_daemon = False
            elif method == JOBS_CHANGED:
                unread.put_nowait(msgspec.convert(content, JobChange))
                if unread.qsize() > _MOST_UNREAD:
                    connection.pause_reading()

        connection.on_notification = on_notification
        connection.on_lost = lambda: unread.put_nowait(None)
        try:
            if not speaks_streaming(hello):
                raise too_old(hello, "stream of changes")
            self.cursor = (await connection.request(JOBS_SUBSCRIBE, params)).cursor
        except BaseException:
            await connection.close()
            raise
        self._connection = connection
        self._unread = unread


class Subscription:
    """`AsyncSubscription` for programs without asyncio."""

    def __init__(self, inner: AsyncSubscription, run: Callable[[Coroutine[Any, Any, Any]], Any]) -> None:
        self._inner = inner
        self._run = run

    @property
    def cursor(self) -> int:
        return self._inner.cursor

    def close(self) -> None:
        if not self._inner.is_closed:  # its client may have been closed, and with it the event loop
            self._run(self._inner.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> JobChange:
        async def next_change() -> JobChange | None:
            return await anext(self._inner, None)

        change: JobChange | None = self._run(next_change())
        if change is None:
            raise StopIteration
        return change
