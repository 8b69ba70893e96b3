"""One request, as its handler sees it."""

from collections.abc import Callable, Sequence

from msgspec import UNSET
from msgspec.structs import replace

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
    sent_params: object
    """The parameters as they were sent, with their declared type."""

    def __init__(self, session: Session, request: Request) -> None:
        self.session = session
        self.request = request
        self.is_cancelled = False

    @property
    def caller(self) -> Caller:
        """The session's caller, with this request's labels."""
        metadata = self.request.metadata
        if metadata is UNSET or not metadata.labels:
            return self.session.caller
        return replace(self.session.caller, labels=metadata.labels)

    @property
    def idempotency_key(self) -> str | None:
        return None if self.request.metadata is UNSET else self.request.metadata.idempotency_key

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
            await self.session.outlet.wait_for_room()  # so that no long text piles up in memory
            self.session.notify(notifications.PROGRESS, [progress])
