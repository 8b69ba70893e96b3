import asyncio
import errno
import time

from parley_daemon.system.tasks import BackgroundTasks


def test_a_supervised_loop_that_fails_is_logged_and_started_again_after_a_growing_pause(caplog):
    starts = []

    async def main():
        is_healthy = asyncio.Event()

        async def sweep():
            starts.append(time.monotonic())
            if len(starts) < 3:
                raise OSError(errno.EIO, "the user's prompt")
            is_healthy.set()
            await asyncio.Event().wait()

        tasks = BackgroundTasks()
        tasks.supervise("expiry", sweep)
        await is_healthy.wait()
        await tasks.close()

    asyncio.run(main())
    assert [message.splitlines()[0] for message in caplog.messages] == [
        "expiry failed, and starts again in 0.25 s: OSError (Input/output error)",
        "expiry failed, and starts again in 0.5 s: OSError (Input/output error)",
    ]
    assert all("in sweep" in message for message in caplog.messages)
    assert starts[1] - starts[0] > 0.24
    assert starts[2] - starts[1] > 0.49


def test_a_loop_that_awaited_a_cancelled_task_is_started_again_and_one_that_returns_is_not(caplog):
    starts = []

    async def loop():
        starts.append(len(starts))
        if len(starts) == 1:
            other = asyncio.create_task(asyncio.Event().wait())
            other.cancel()
            await other

    async def main():
        tasks = BackgroundTasks()
        tasks.supervise("the watch", loop)
        await tasks.join()

    asyncio.run(main())
    assert starts == [0, 1]
    assert "the watch failed, and starts again in 0.25 s: CancelledError" in caplog.text


def test_a_task_that_dies_is_logged_without_the_text_of_its_exception(caplog):
    async def save(prompt):
        raise ValueError(prompt)

    async def main():
        tasks = BackgroundTasks()
        tasks.start(save("a secret plan"))
        await tasks.join()

    asyncio.run(main())
    assert "save failed: ValueError" in caplog.text
    assert "in save" in caplog.text
    assert "a secret plan" not in caplog.text


def test_close_cancels_every_task_and_waits_for_its_clean_up(caplog):
    cleaned = []

    async def main():
        all_running = asyncio.Barrier(3)

        async def work():
            try:
                await all_running.wait()
                await asyncio.Event().wait()
            finally:
                await asyncio.to_thread(cleaned.append, True)

        tasks = BackgroundTasks()
        tasks.start(work())
        tasks.supervise("a loop", work)
        await all_running.wait()
        await tasks.close()
        assert cleaned == [True, True]

    asyncio.run(main())
    assert caplog.messages == []
