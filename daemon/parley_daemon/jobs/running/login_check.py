"""Tests an agent's log-in with one small question."""

import asyncio

from parley_daemon.config.caller import Caller
from parley_daemon.jobs.inputs.request import JobRequest
from parley_daemon.jobs.service import JobService
from parley_protocol.agents import RunParams
from parley_protocol.errors import Code, ParleyError

_SECONDS = 40


async def try_question(jobs: JobService, caller: Caller, agent: str) -> ParleyError | None:
    """Ask an agent one small question. Return the error if that fails, and None if it answers."""
    params = RunParams(
        agent=agent, prompt="Reply with the one word: OK", timeout=_SECONDS, fallback=[], ignore_cooldown=True
    )
    try:
        job = jobs.submit(JobRequest(context=jobs.context_for(caller), params=params))
        try:
            async with asyncio.timeout(_SECONDS):  # the queue counts too
                await job.ended()
        except TimeoutError:
            message = f"{agent} did not answer within {_SECONDS} s. It was last {job.activity}."
            return ParleyError.failure(Code.TIMEOUT, message, f"`parley ask -a {agent} hello` waits longer.")
        finally:
            job.cancel()
    except ParleyError as error:
        return error
    return job.error
