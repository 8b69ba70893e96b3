"""One request, as its handler sees it."""

from collections.abc import Callable

from msgspec import UNSET

from parley_daemon.caller import Caller
from parley_daemon.server.session import Session
from parley_protocol import notifications
from parley_protocol.envelope import Request
from parley_protocol.jobs import Job


class Call:
    """`on_cancel` ends the handler, unless the handler has put something else there."""

    on_cancel: Callable[[], object]

    def __init__(self, session: Session, request: Request) -> None:
        self.session = session
        self.request = request
        self.withdrawn = False

    @property
    def caller(self) -> Caller:
        return self.session.caller

    @property
    def wants_progress(self) -> bool:
        return self.request.metadata is not UNSET and self.request.metadata.progress

    def withdraw(self) -> None:
        if not self.withdrawn:
            self.withdrawn = True
            self.on_cancel()

    async def report(self, job: Job, text: str) -> None:
        if self.request.id is not UNSET:
            progress = notifications.Progress(self.request.id, job.job_id, job.status, job.activity, text)
            await self.session.notify(notifications.PROGRESS, progress, since=notifications.SINCE)
