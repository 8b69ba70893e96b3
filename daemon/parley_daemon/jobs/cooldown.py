"""After a quota error, further calls on that agent and account fail at once for a while."""

import contextlib
import math
import time
from collections.abc import Mapping

from parley_daemon.agents.accounts import account_of
from parley_daemon.agents.base import Agent
from parley_daemon.jobs.plan import Plan
from parley_daemon.settings import SettingsFile
from parley_protocol.errors import Code, ParleyError


class Cooldowns:
    def __init__(self, settings: SettingsFile) -> None:
        self._settings = settings
        self._until: dict[tuple[str, bytes], float] = {}

    def begin(self, plan: Plan, error: ParleyError) -> None:
        moment = time.monotonic()
        self._until = {key: until for key, until in self._until.items() if until > moment}
        self._until[plan.agent.name, account_of(plan.turn.env)] = (
            moment + self._settings.last_readable().cooldown_seconds
        )
        self._name_the_others(plan, error)

    def check(self, plan: Plan) -> None:
        if self._until and (left := self._left(plan.agent, plan.turn.env)) > 0:
            seconds = math.ceil(left)
            message = f"{plan.agent.name} has just run out of quota, and is not asked again for {seconds} s."
            error = ParleyError.failure(Code.RATE_LIMIT, message, "Wait, or ask another agent.", retry_after=seconds)
            self._name_the_others(plan, error)
            raise error

    def _left(self, agent: Agent, env: Mapping[str, str]) -> float:
        return self._until.get((agent.name, account_of(env)), 0) - time.monotonic()

    def _name_the_others(self, plan: Plan, error: ParleyError) -> None:
        env = plan.caller.env
        with contextlib.suppress(ParleyError):
            available = error.data["available_agents"] = [
                agent.name
                for agent in self._settings.catalog().installed(env)
                if agent.name != plan.agent.name
                and not agent.only_when_named
                and self._left(agent, agent.environment(env, 0)) <= 0
            ]
            error.data["suggestion"] += f" Available now: {', '.join(available) or 'none'}."
