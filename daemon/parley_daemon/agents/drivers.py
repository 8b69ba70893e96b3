"""Chooses how to run a turn. Whoever calls this cannot tell which way it went."""

from collections.abc import Callable
from pathlib import Path

from parley_daemon.agents import file_driver
from parley_daemon.agents.acp.driver import AcpDriver
from parley_daemon.agents.acp.pool import Pool
from parley_daemon.agents.base import AcpAgent, Agent, OneShotAgent, Turn
from parley_daemon.agents.reply import Reply
from parley_protocol.config import Config


class Drivers:
    def __init__(self, runs: Path, config: Callable[[], Config]) -> None:
        self.pool = Pool(runs, config)
        self._acp = AcpDriver(self.pool)
        self._runs = runs

    async def run(self, agent: Agent, turn: Turn, job_id: str, reply: Reply) -> None:
        """Returns when `reply` holds a whole answer, and otherwise raises. Cancel it to stop the agent."""
        agent.check_prompt(turn.prompt)
        if isinstance(agent, AcpAgent) and agent.uses_acp(turn) and await self._acp.run(agent, turn, reply):
            return
        assert isinstance(agent, OneShotAgent)
        self.pool.forget_session(turn.resume)
        await file_driver.run(agent, turn, self._runs / job_id, reply)
