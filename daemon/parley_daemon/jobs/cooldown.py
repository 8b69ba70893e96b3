"""After a quota error, further calls on that agent and account fail at once for a while."""

import contextlib
import math
import time
from collections.abc import Mapping

from parley_daemon.agents.accounts import account_of
from parley_daemon.agents.base import Agent
from parley_daemon.agents.catalog import Catalog
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.request import Resolved
from parley_protocol.errors import Code, ParleyError


class Cooldowns:
    """The agents and accounts that are being left alone, and until when."""

    def __init__(self, settings: SettingsFile) -> None:
        self._settings = settings
        self._until: dict[tuple[str, bytes], float] = {}

    def begin(self, caller: Caller, resolved: Resolved, error: ParleyError) -> None:
        agent, turn = resolved
        moment = time.monotonic()
        self._until = {key: until for key, until in self._until.items() if until > moment}
        self._until[agent.name, account_of(turn.env)] = moment + self._settings.last_config().cooldown_seconds
        self._name_the_others(caller, agent, error)

    def check(self, caller: Caller, resolved: Resolved) -> None:
        agent, turn = resolved
        if self._until and (left := self._left(agent, turn.env)) > 0:
            seconds = math.ceil(left)
            message = f"{agent.name} has just run out of quota, and is not asked again for {seconds} s."
            error = ParleyError.failure(Code.RATE_LIMIT, message, "Wait, or ask another agent.", retry_after=seconds)
            self._name_the_others(caller, agent, error)
            raise error

    def _left(self, agent: Agent, env: Mapping[str, str]) -> float:
        return self._until.get((agent.name, account_of(env)), 0) - time.monotonic()

    def _name_the_others(self, caller: Caller, limited: Agent, error: ParleyError) -> None:
        env = caller.env
        with contextlib.suppress(ParleyError):
            available = error.data["available_agents"] = [
                agent.name
                for agent in Catalog.current(self._settings).installed(env)
                if agent.name != limited.name
                and not agent.only_when_named
                and self._left(agent, agent.environment(env, 0)) <= 0
            ]
            error.data["suggestion"] += f" Available now: {', '.join(available) or 'none'}."
