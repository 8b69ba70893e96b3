"""Runs a plan to its answer or its error."""

import asyncio
import secrets
import time
from pathlib import Path

from parley_daemon.agents import file_driver
from parley_daemon.agents.reply import Reply
from parley_daemon.jobs.plan import Plan
from parley_protocol.agents import Answer
from parley_protocol.errors import Code, ParleyError


class Runner:
    def __init__(self, runs: Path) -> None:
        self._runs = runs
        self.active: set[asyncio.Task[Answer]] = set()

    async def run(self, plan: Plan) -> Answer:
        task = asyncio.create_task(self._run(plan))
        self.active.add(task)
        task.add_done_callback(self.active.discard)
        return await task

    async def close(self) -> None:
        for task in self.active:
            task.cancel()
        await asyncio.gather(*self.active, return_exceptions=True)

    async def _run(self, plan: Plan) -> Answer:
        pieces: list[str] = []
        reply = Reply(pieces.append, lambda _activity: None)
        try:
            if plan.gate:
                await plan.gate()
            started = time.monotonic()
            async with asyncio.timeout(plan.timeout):
                await file_driver.run(plan.agent, plan.turn, self._runs / f"job_{secrets.token_hex(8)}", reply)
        except TimeoutError:
            message = f"{plan.agent.name} did not finish within {plan.timeout:g} s."
            error = ParleyError.failure(Code.TIMEOUT, message, "Raise `timeout`, or ask for less.")
        except asyncio.CancelledError:
            error = ParleyError.failure(Code.INTERRUPTED, "The daemon stopped.", "Ask again.")
        except ParleyError as failure:
            error = failure
        else:
            text = "".join(pieces)[reply.answer_start :]
            return Answer(text, plan.agent.name, reply.model, reply.usage, time.monotonic() - started)
        if pieces:
            error.data["partial_text"] = "".join(pieces)
        raise error
