"""Asyncio tasks: those that must run to their end, and those that run in the background."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from parley_daemon.system.log import log_exception

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 60.0


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """Finish `work` even if the caller is cancelled meanwhile; the cancellation is raised afterwards."""
    task = asyncio.create_task(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled
    return task.result()


def start_logged(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task whose failure is logged, even if nobody ever awaits it. The caller must keep the task."""
    task = asyncio.create_task(work, name=getattr(work, "__qualname__", None))
    task.add_done_callback(_log_if_failed)
    return task


def _log_if_failed(task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log_exception(f"the task {task.get_name()} failed", error)


class BackgroundTasks:
    """Holds tasks that nobody awaits until the daemon stops, and logs each one that fails.

    The event loop alone would hold them only weakly, and would keep their failures out of the daemon's log.
    """

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` once, in the background."""
        task = start_logged(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def supervise(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        """Run the long-lived loop `work` in the background, and start it again whenever it raises.

        Each failure is logged under `name`. The pause before the next start doubles with each failure in a row, up to
        a minute. A loop that returns has finished, and is not started again.
        """
        self.start(_restart_on_failure(name, work))

    async def join(self) -> None:
        """Wait for the tasks to end by themselves. To end a supervised loop, use `close`."""
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def close(self) -> None:
        """Cancel the tasks, and wait until they have ended."""
        while running := [task for task in self._tasks if not task.done()]:  # one may start another as it ends
            for task in running:
                task.cancel()
            await asyncio.wait(running)


async def _restart_on_failure(name: str, work: Callable[[], Awaitable[None]]) -> None:
    pause = _FIRST_PAUSE_SECONDS
    while True:
        started = time.monotonic()
        try:
            await work()
        except (Exception, asyncio.CancelledError) as error:
            # A loop also gets CancelledError from awaiting a task that something else cancelled. That is a failure.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            if time.monotonic() - started > _LONGEST_PAUSE_SECONDS:
                pause = _FIRST_PAUSE_SECONDS
            log_exception(f"{name} failed, and starts again in {pause:g} s", error)
        else:
            return
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


async def together(*work: Coroutine[Any, Any, T]) -> list[T]:
    """Run the coroutines at the same time, and return their results in order.

    When one fails, the others are cancelled and awaited before its error is raised.
    """
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Call `function` in a thread, and return its result.

    A thread cannot be stopped, so a cancel waits for it. Use this for work that writes files.
    """
    return await uninterrupted(asyncio.to_thread(function, *arguments))
