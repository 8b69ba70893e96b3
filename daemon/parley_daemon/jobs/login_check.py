"""Tests an agent's log-in with one small question."""

import asyncio

from parley_daemon.config.caller import Caller
from parley_daemon.jobs.request import JobRequest
from parley_daemon.jobs.service import JobService
from parley_protocol.agents import RunParams
from parley_protocol.errors import Code, ParleyError

_SECONDS = 40


async def can_log_in(jobs: JobService, caller: Caller, agent: str) -> bool | None:
    """None when the call failed for another reason, which says nothing about the log-in."""
    params = RunParams(agent=agent, prompt="Reply with the one word: OK", timeout=_SECONDS)
    try:
        job = jobs.submit(JobRequest(caller, params))
        try:
            async with asyncio.timeout(_SECONDS):  # the queue counts too
                await job.ended()
        finally:
            job.cancel()
        jobs.answer(job)
    except TimeoutError:
        return None
    except ParleyError as error:
        return False if error.code == Code.AUTHENTICATION else None
    return True
