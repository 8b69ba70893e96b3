"""Turns a call that takes longer than its host will wait into a task, which the model collects later."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from parley.connection import Disconnected, OnProgress
from parley_mcp.tool import Context, Json
from parley_protocol.errors import Code, ParleyError
from parley_protocol.notifications import Progress

_outstanding: set[asyncio.Task[Json]] = set()  # the event loop holds its tasks only weakly


async def result_or_task(
    context: Context, wait: float | None, request: Callable[[OnProgress], Coroutine[Any, Any, Json]]
) -> Json:
    """Return the request's result if it comes in time, and otherwise the id of its job, which goes on.

    Cancelling this cancels the job. Running out of time only stops listening to it.
    """
    latest: list[Progress] = []
    accepted = asyncio.get_running_loop().create_future()

    def on_progress(progress: Progress) -> None:
        latest[:] = [progress]
        if not accepted.done():
            accepted.set_result(None)
        context.on_progress(progress)

    call = asyncio.create_task(request(on_progress))
    _outstanding.add(call)
    call.add_done_callback(_forget)
    try:
        await asyncio.wait([call], timeout=context.wait_limits.allow(wait))
        # There is no task to name before the daemon has accepted the job, and none ever with protocol 1.0.0.
        if not call.done():
            await asyncio.wait([call, accepted], return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        call.cancel()
        raise
    if call.done() and latest and isinstance(lost := call.exception(), Disconnected):
        cure = "Call get_task_status with this task_id for what it had said. It is not run again by itself."
        raise ParleyError.failure(Code.INTERRUPTED, lost.message, cure, job_id=latest[0].job_id)
    return call.result() if call.done() else still_running(latest[0].job_id, latest[0].activity)


def still_running(task_id: str, activity: str) -> Json:
    """Return the content that tells a model to collect a task later."""
    advice = "It is still working. Do not ask again: call get_task_status with this task_id and timeout=240."
    return {"status": "running", "task_id": task_id, "activity": activity, "message": advice}


def _forget(call: asyncio.Task[Json]) -> None:
    """Drop a finished call, and mark its exception as seen so that asyncio does not log it."""
    _outstanding.discard(call)
    if not call.cancelled():
        call.exception()  # the job has stored it
