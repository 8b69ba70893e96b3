"""One request, as its handler sees it."""

from collections.abc import Callable, Sequence

from msgspec import UNSET

from parley_daemon.config.caller import Caller
from parley_daemon.server.session import Session
from parley_protocol import notifications
from parley_protocol.envelope import Request
from parley_protocol.jobs import Job


class Call:
    """One request in flight.

    Cancelling it cancels the handler's task. A handler that waits for a job replaces `on_cancel`, to cancel the
    job instead.
    """

    on_cancel: Callable[[], object]

    def __init__(self, session: Session, request: Request) -> None:
        self.session = session
        self.request = request
        self.is_cancelled = False

    @property
    def caller(self) -> Caller:
        return self.session.caller

    @property
    def wants_progress(self) -> bool:
        return self.request.metadata is not UNSET and self.request.metadata.progress

    def cancel(self) -> None:
        if not self.is_cancelled:
            self.is_cancelled = True
            self.on_cancel()

    async def report(self, job: Job, text: str, lines: Sequence[str]) -> None:
        """Send the client a progress notification about this request's job."""
        if self.request.id is not UNSET:
            progress = notifications.Progress(self.request.id, job.job_id, job.status, job.activity, text, list(lines))
            await self.session.notify(notifications.PROGRESS, progress, since=notifications.SINCE)
