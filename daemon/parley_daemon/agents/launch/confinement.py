"""Decides which walls a turn gets, from the config, the agent and what works on this machine."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from parley_common.config import Config
from parley_common.home import Home
from parley_daemon.agents.base import Agent
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.turn import Turn
from parley_daemon.system.sandbox.policy import Backend
from parley_daemon.system.sandbox.selection import Availability, Sandboxes
from parley_daemon.system.sandbox.walls import Walls
from parley_protocol.errors import Code, ParleyError


class Confinement:
    """Applies the `sandbox` settings of one version of config.toml."""

    def __init__(self, config: Config, home: Home, sandboxes: Sandboxes) -> None:
        self._config = config
        self._home = home
        self._sandboxes = sandboxes

    async def availability(self, env: Mapping[str, str]) -> Availability:
        if self._config.sandbox == "off":
            return Availability(None, 'config.toml has `sandbox = "off"`.', "Take that line out.")
        return await self._sandboxes.find(env)

    async def backend_around(self, agent: Agent, turn: Turn) -> Backend | None:
        """Return the sandbox that the agent itself would run in, if any."""
        if not self._is_wanted(agent, turn):
            return None
        backend = (await self.availability(turn.env)).backend
        if backend is None or (agent.is_sandboxed_by_default and not backend.suits_agents):
            return None
        # Without nesting, the inner wall is the one to keep. An agent whose edits follow links needs the outer one.
        has_inner_wall = agent.has_own_sandbox or (turn.shell and agent.has_shell and not agent.edits_follow_links)
        if has_inner_wall and not backend.can_nest:
            return None
        return None if agent.sandbox_needs.starts_container(turn) else backend

    async def confined(self, agent: Agent, turn: Turn) -> Turn:
        """Return the turn with its walls. Raises if the config requires one around the agent, and there is none."""
        if turn.workspace and not turn.workspace.leads_into_copy(turn.cwd):
            message = f"{agent.name} is not started, because {turn.cwd} leads out of its private copy."
            raise ParleyError.failure(Code.FORBIDDEN, message, "Start anew, from the repository's root.")
        is_confined = await self.backend_around(agent, turn) is not None
        if not is_confined and self._config.sandbox == "required":
            raise self._refusal(agent, await self.availability(turn.env))
        walls = await self.walls(turn) if is_confined or turn.shell else None
        can_confine_shell = walls is not None and (
            walls.backend.can_nest if is_confined else not agent.edits_follow_links
        )
        has_shell = turn.shell and agent.has_shell and can_confine_shell
        walls = walls and replace(walls, around_agent=is_confined, workspace=turn.workspace)
        turn = replace(turn, shell=has_shell, walls=walls)
        is_mounted = walls and is_confined and walls.backend.can_mount and turn.access == "write"
        if turn.workspace is None or is_mounted:
            return turn
        env = turn.env if agent.has_shell else {name: turn.workspace.repointed(v) for name, v in turn.env.items()}
        return replace(
            turn, cwd=turn.workspace.in_copy(turn.cwd), prompt=turn.workspace.repointed(turn.prompt), env=env
        )

    async def is_read_only(self, agent: Agent, turn: Turn) -> bool:
        """Return whether read access is enforced for the agent, by its own flags or by a sandbox around it."""
        if agent.is_read_only:
            return True
        return not agent.is_sandboxed_by_default and await self.backend_around(agent, turn) is not None

    async def confines_delegate(self, agent: Agent, turn: Turn) -> bool:
        """Return whether a sandbox keeps a delegate's edits and commands to its copy."""
        if await self.backend_around(agent, turn):
            return True
        return agent.is_read_only and (await self.availability(turn.env)).backend is not None

    async def walls(self, turn: Turn) -> Walls | None:
        backend = (await self.availability(turn.env)).backend
        if backend is None:
            return None
        return Walls(backend, self._home, self._config.commands, self._cli_state(turn), self._sandboxes.port_locks)

    def _is_wanted(self, agent: Agent, turn: Turn) -> bool:
        if self._config.sandbox == "required":
            return True
        by_default = agent.is_sandboxed_by_default or turn.shell
        return by_default if agent.config.sandbox is None else agent.config.sandbox

    def _cli_state(self, turn: Turn) -> tuple[Path, ...]:
        return tuple(
            state.path for agent in Catalog.built_in(self._home.cache) for state in agent.sandbox_needs.state(turn)
        )

    def _refusal(self, agent: Agent, found: Availability) -> ParleyError:
        problem = f"{found.backend.name} cannot hold it on this machine." if found.backend else found.problem
        message = f'{agent.name} is not run, because config.toml has `sandbox = "required"`. {problem}'
        return ParleyError.failure(Code.FORBIDDEN, message, found.cure or 'Set `sandbox = "auto"`.')
