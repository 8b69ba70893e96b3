"""Stores the tokens and the cost of each agent, by the quarter of an hour. The figures outlive the jobs."""

import asyncio
import time
from collections.abc import Sequence
from datetime import datetime

from parley_daemon.agents.accounts.quotas import Quotas
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.launch.preparation import empty_turn
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.storage.database import Database
from parley_daemon.system.clock import time_zone
from parley_protocol.agents import Usage
from parley_protocol.usage import AgentUsage, DayUsage, Totals, UsageSummary

_SAVE_SECONDS = 0.05
_QUARTER_SECONDS = 900
_AMOUNTS = ("input_tokens", "output_tokens", "cost_usd")
_SUMS = ", ".join(f"{name} = coalesce({name} + excluded.{name}, {name}, excluded.{name})" for name in _AMOUNTS)
_ADD = f"INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs, {_SUMS}"


class Ledger:
    """Records what agents use, and answers `agents.usage`."""

    def __init__(self, database: Database, settings: SettingsFile, quotas: Quotas) -> None:
        self._database = database
        self._settings = settings
        self._quotas = quotas
        self._unsaved: list[tuple[object, ...]] = []

    def add(self, agent: str, usage: Usage | None, *, is_new_job: bool) -> None:
        """Record what an agent has used.

        It is saved a moment later, so that the end of the job does not wait for it.
        """
        amounts = [getattr(usage, name, None) for name in _AMOUNTS]
        row = int(time.time() // _QUARTER_SECONDS), agent, is_new_job, *amounts
        self._unsaved.append(row)
        asyncio.get_running_loop().call_later(_SAVE_SECONDS, self.save)

    def save(self) -> None:
        """Submit to the database whatever has been recorded and not saved yet."""
        if rows := self._unsaved:
            self._unsaved = []
            self._database.submit(lambda connection: connection.executemany(_ADD, rows))

    async def summary(self, caller: Caller, days: float) -> UsageSummary:
        """Return the usage of the last `days`, by agent and day, for each agent that is installed or has been used."""
        self.save()
        await self._database.caught_up()
        agents: dict[str, AgentUsage] = {}
        for agent in Catalog.current(self._settings).installed(caller.env):
            turn = empty_turn(agent, caller, self._settings.home)
            limited_until = self._quotas.limited_until(agent, turn)
            windows = self._quotas.windows(agent, turn)
            agents[agent.name] = AgentUsage(agent=agent.name, limited_until=limited_until, windows=windows)
        first = (time.time() - days * 86_400) // _QUARTER_SECONDS
        zone = time_zone(caller.env)
        for quarter, name, *amounts in self._database.read("SELECT * FROM usage WHERE quarter >= ? ORDER BY 1", first):
            total = agents.setdefault(name, AgentUsage(agent=name))
            date = datetime.fromtimestamp(quarter * _QUARTER_SECONDS, zone).date().isoformat()
            if not total.days or total.days[-1].date != date:
                total.days.append(DayUsage(date=date))
            _add_to(total, amounts)
            _add_to(total.days[-1], amounts)
        return UsageSummary(list(agents.values()))


def _add_to(totals: Totals, amounts: Sequence[float | None]) -> None:
    """Add a row's jobs, tokens and cost to `totals`. An amount that is unknown adds nothing."""
    for name, amount in zip(("jobs", *_AMOUNTS), amounts, strict=True):
        if amount is not None:
            setattr(totals, name, (getattr(totals, name) or 0) + amount)
