"""The one path that every job takes: its turn in a conversation, a slot, the time-out, the agent."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from parley_daemon.agents.base import Turn
from parley_daemon.agents.drivers import Drivers
from parley_daemon.agents.reply import Reply
from parley_daemon.jobs.conversations import Conversations
from parley_daemon.jobs.cooldown import Cooldowns
from parley_daemon.jobs.live import LiveJob
from parley_daemon.jobs.plan import Plan
from parley_daemon.jobs.slots import Slots
from parley_daemon.jobs.store import JobStore
from parley_daemon.settings import SettingsFile
from parley_protocol.errors import Code, ParleyError


class Executor:
    def __init__(self, store: JobStore, settings: SettingsFile, drivers: Drivers) -> None:
        self._settings = settings
        self._drivers = drivers
        self._slots = Slots(settings.last_readable)
        self._cooldowns = Cooldowns(settings)
        self._conversations = Conversations(store)

    @property
    def running(self) -> int:
        return self._slots.taken

    def check_cooldown(self, plan: Plan) -> None:
        self._cooldowns.check(plan)

    async def execute(self, plan: Plan, live: LiveJob, reply: Reply) -> None:
        async def ask(turn: Turn) -> None:
            await self._drivers.run(plan.agent, turn, live.job.job_id, reply)

        async with self._conversations.in_order(plan), self._slot(plan):
            self._cooldowns.check(plan)  # the quota may have run out while this job was waiting
            live.start()
            try:
                async with asyncio.timeout(plan.timeout):
                    if plan.conversation is None:
                        await ask(plan.turn)
                    else:
                        await self._conversations.take_turn(plan, live, reply, ask)
            except TimeoutError:
                message = f"{plan.agent.name} did not finish within {plan.timeout:g} s."
                raise ParleyError.failure(Code.TIMEOUT, message, "Raise `timeout`, or ask for less.") from None
            except ParleyError as error:
                if error.code == Code.RATE_LIMIT:
                    self._cooldowns.begin(plan, error)
                raise

    @contextlib.asynccontextmanager
    async def _slot(self, plan: Plan) -> AsyncIterator[None]:
        """A gate is passed with the slot in hand, so that it spaces the real starts, but is never waited for there."""
        while True:
            if plan.gate:
                await plan.gate.opening()
            async with self._slots.take(plan.caller.id, plan.agent.name, plan.caller.depth):
                if plan.gate is None or plan.gate.pass_through():
                    yield
                    return
