"""The job that a request waits for. For a request that is sent again, that may have ended long ago."""

from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Job


class EndedJob:
    """A stored job that has ended, with as much of an `ActiveJob` as a request needs for its reply."""

    def __init__(self, record: JobRecord, tool_calls: int) -> None:
        self.record = record
        self.id = record.job_id
        self.tool_calls = tool_calls
        self.has_begun = record.error is None or record.was_cut_short
        self.error = None
        if record.error:
            reset = {"resets_at": record.resets_at} if record.resets_at else {}
            self.error = ParleyError.of_type(record.error_type or "", record.error, record.suggestion or "", **reset)

    def describe(self) -> Job:
        return self.record.describe()

    def cancel(self) -> None:
        pass

    async def accepted(self) -> None:
        pass

    async def begun_or_ended(self) -> None:
        pass

    async def ended(self) -> None:
        pass


StartedJob = ActiveJob | EndedJob
