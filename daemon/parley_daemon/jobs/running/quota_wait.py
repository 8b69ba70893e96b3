"""`wait_for_quota`: a job whose quota is spent goes back to the queue until that is reset."""

import asyncio
import time
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from parley_daemon.jobs.job import ActiveJob
from parley_daemon.system.clock import time_zone

MOST_WAITS = 20
"""A provider that names a new time at every try must not keep a job for ever."""

_NAP_SECONDS = 30  # the event loop's clock stands still while the computer sleeps


class Reset(NamedTuple):
    """When an agent's quota comes back, in ISO 8601."""

    time: str
    agent: str

    @property
    def seconds_left(self) -> float:
        return datetime.fromisoformat(self.time).timestamp() + 1 - time.time()  # the time is rounded down


async def wait_for(reset: Reset, job: ActiveJob, env: Mapping[str, str]) -> None:
    """Show the job as queued until the reset, in the time zone of that environment, and return then."""
    moment = datetime.fromisoformat(reset.time).astimezone(time_zone(env))
    job.queue_until(reset.time, f"waiting for {reset.agent}'s quota until {moment:%a %d %b %H:%M}")
    while (seconds := reset.seconds_left) > 0:
        await asyncio.sleep(min(seconds, _NAP_SECONDS))
