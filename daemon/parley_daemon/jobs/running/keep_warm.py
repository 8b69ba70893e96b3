"""Starts the agents that have `keep_warm` ahead of their first question, and replaces them ahead of the next."""

import asyncio
import contextlib

from parley_daemon.agents.launch.confinement import Confinement
from parley_daemon.agents.runners.dispatch import Runners
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.request import JobRequest, resolve
from parley_daemon.system.sandbox.selection import Sandboxes
from parley_protocol.agents import RunParams
from parley_protocol.errors import ParleyError

_AT_LEAST_EVERY = 5  # the CLI or its settings may have changed
_AT_MOST_EVERY = 0.5


class KeepWarm:
    """Holds, for each session that has asked, the kind of question that it is likely to put."""

    def __init__(self, settings: SettingsFile, runners: Runners, sandboxes: Sandboxes) -> None:
        self._settings = settings
        self._runners = runners
        self._sandboxes = sandboxes
        self._sessions: dict[str, tuple[Caller, str | None]] = {}
        self._due = asyncio.Event()
        runners.pool.on_retire = self._due.set

    @property
    def is_in_use(self) -> bool:
        return bool(self._sessions and self._agents())

    def add(self, caller: Caller, cwd: str | None) -> list[str]:
        if not caller.depth:
            self._sessions[caller.id] = caller, cwd
            self._due.set()
        return [] if caller.depth else self._agents()

    def remove(self, caller: Caller) -> None:
        self._sessions.pop(caller.id, None)

    async def run(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._due.wait(), _AT_LEAST_EVERY if self._sessions else None)
            self._due.clear()
            for caller, cwd in list(self._sessions.values()):
                for name in self._agents():
                    with contextlib.suppress(ParleyError, OSError):  # a question would report it
                        await self._start(caller, RunParams(agent=name, prompt="Hello", cwd=cwd))
            await asyncio.sleep(_AT_MOST_EVERY)

    def _agents(self) -> list[str]:
        return [name for name, agent in self._settings.last_config().agents.items() if agent.keep_warm and agent.warm]

    async def _start(self, caller: Caller, params: RunParams) -> None:
        context = JobContext.current(caller, self._settings)
        agent, turn = resolve(JobRequest(context=context, params=params))
        confinement = Confinement(context.in_project(turn.cwd).config, context.home, self._sandboxes)
        await self._runners.start_ahead(agent, await confinement.confined(agent, turn))
