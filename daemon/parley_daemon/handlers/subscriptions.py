"""`jobs.subscribe`: each subscribed session has a task that sends it the log of changes."""

import asyncio
import contextlib

from parley_daemon.jobs.changes import ChangeLog
from parley_daemon.jobs.finding.filters import JobFilter
from parley_daemon.server.call import Call
from parley_daemon.server.session import Session
from parley_daemon.system.tasks import start_logged
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import Subscribed, SubscribeParams
from parley_protocol.notifications import JOBS_CHANGED
from parley_protocol.versions import STREAMING

_LAST_CHANGES_SECONDS = 1.0


class Subscriptions:
    """The sessions that have subscribed. Each has one subscription, which a later one replaces."""

    def __init__(self, changes: ChangeLog) -> None:
        self._changes = changes
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_closing = False

    async def subscribe(self, call: Call, params: SubscribeParams) -> Subscribed:
        session = call.session
        if not session.speaks(STREAMING):
            message = f"jobs.subscribe needs protocol {STREAMING}; raise `preferred` in the Client Hello."
            raise ParleyError(Code.MISSING_CAPABILITY, message, {"missing": {"protocol": f"older than {STREAMING}"}})
        cursor = self._changes.start_of(params.after)
        if end_earlier := session.on_end.get("subscription"):
            end_earlier()
        task = start_logged(self._send_changes(session, cursor, JobFilter.of(call.caller, params.cwd, params.labels)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        session.on_end["subscription"] = task.cancel
        return Subscribed(cursor)

    async def close(self) -> None:
        """Give the subscribers a moment to take the last changes, which are the ends of the jobs."""
        self._is_closing = True
        self._changes.wake()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_CHANGES_SECONDS):
                await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _send_changes(self, session: Session, cursor: int, wanted: JobFilter) -> None:
        changes = self._changes
        try:
            with changes.subscribed():
                while cursor < changes.newest or not self._is_closing:
                    if cursor >= changes.newest:
                        await changes.wait_for_more()
                        continue
                    await session.outlet.wait_for_room()
                    page, cursor = changes.page(cursor, wanted)
                    session.notify(JOBS_CHANGED, page)
                    if cursor < changes.newest:
                        await asyncio.sleep(0)
        except ParleyError as error:  # it must not wait for ever, and learns why when it subscribes again
            session.outlet.drop(f"could not be sent its changes ({error.error_type})")
