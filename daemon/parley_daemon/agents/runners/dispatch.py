"""Chooses the runner for a turn."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from parley_common.config import Config
from parley_daemon.agents.base import Acp, Agent
from parley_daemon.agents.launch.validation import check_prompt
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.runners import one_shot
from parley_daemon.agents.runners.acp.pool import Pool
from parley_daemon.agents.runners.acp.session import AcpRunner
from parley_daemon.agents.turn import Turn
from parley_protocol.errors import Code, ParleyError

_BY_THE_SANDBOX = re.compile(
    r"read-only file|EROFS|EBUSY|resource busy|bwrap|\bsrt\b|not permitted|blocked by network allowlist|tunnel", re.I
)


class Runners:
    """Runs a turn in a warm process where the agent has one, and otherwise one-shot. A caller cannot tell which."""

    def __init__(self, runs: Path, config: Callable[[], Config]) -> None:
        self.pool = Pool(runs, config)
        self._acp = AcpRunner(self.pool)
        self._runs = runs

    async def run(self, agent: Agent, turn: Turn, job_id: str, reply: Reply) -> None:
        """Run a turn until `reply` holds a whole answer, or raise. Cancel it to stop the agent."""
        check_prompt(agent, turn.prompt)
        try:
            await self._run(agent, turn, job_id, reply)
        except ParleyError as error:
            if turn.walls and turn.walls.around_agent:
                add_sandbox_hint(error, agent)
            raise

    async def start_ahead(self, agent: Agent, turn: Turn) -> None:
        """Start the warm process that such a turn would use, if it would use one."""
        if acp := acp_for(agent, turn):
            await self._acp.start_ahead(agent, acp, turn)

    async def _run(self, agent: Agent, turn: Turn, job_id: str, reply: Reply) -> None:
        if (acp := acp_for(agent, turn)) and await self._acp.run(agent, acp, turn, reply):
            return
        assert agent.one_shot, "an agent needs a runner"
        self.pool.forget_session(turn.resume)
        await one_shot.run(agent, agent.one_shot, turn, self._runs / job_id, reply)


def acp_for(agent: Agent, turn: Turn) -> Acp | None:
    """Return how to run the turn over ACP, or None if it is to get a one-shot process."""
    acp = agent.acp
    if acp is None or agent.one_shot is None:
        return acp
    if turn.has_long_texts or not acp.suits(turn):
        return None
    if agent.config.warm and agent.config.driver != "file" and not (turn.shell or turn.workspace):
        return acp
    return replace(acp, serves_any_folder=False) if acp.is_required(turn) else None


def add_sandbox_hint(error: ParleyError, agent: Agent) -> None:
    """Add advice about the sandbox to the error of an agent that ran in one, if that is its likely cause."""
    if error.code != Code.FORBIDDEN and _BY_THE_SANDBOX.search(error.message):
        error.data["suggestion"] = (
            "Parley's sandbox may be the cause. In config.toml, add the folder that it needs to `writable` under "
            f'[agents.{agent.name}], or set `sandbox = "off"` at the top. Otherwise: {error.suggestion}'
        )
