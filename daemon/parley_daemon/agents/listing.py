"""The agents as a client sees them: which are installed, their versions, and whether they can log in."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import metadata

from parley_daemon.agents.base import Agent
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.confinement import Confinement
from parley_daemon.agents.turn import Turn
from parley_daemon.agents.versions import Versions
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_protocol.agents import AgentInfo, AgentList, ListParams
from parley_protocol.errors import ParleyError

LoginCheck = Callable[[Caller, str], Awaitable[bool | None]]
"""Asks the agent of that name a question, and says whether its log-in works."""


class AgentListing:
    """Answers `agents.list`."""

    def __init__(
        self, settings: SettingsFile, versions: Versions, confinement: Confinement, can_log_in: LoginCheck
    ) -> None:
        self._confinement = confinement
        self._settings = settings
        self._versions = versions
        self._can_log_in = can_log_in

    async def list(self, caller: Caller, request: ListParams) -> AgentList:
        catalog = Catalog.current(self._settings)
        warnings = self._settings.read().warnings
        agents = await asyncio.gather(*(self._describe(caller, agent, request.check_auth) for agent in catalog))
        default = None
        try:
            default = catalog.default(caller.env).name
        except ParleyError as error:
            if self._settings.read().config.default_agent:
                warnings = [*warnings, f"`default_agent` in config.toml is of no use. {error.message}"]
        return AgentList(agents, default, warnings)

    async def _describe(self, caller: Caller, agent: Agent, check_auth: bool) -> AgentInfo:
        env = agent.environment(caller.env, caller.depth + 1)
        path = agent.locate(env)
        turn = Turn(prompt="", cwd=self._settings.home.empty, env=env)
        sandbox = await self._confinement.backend_around(agent, turn)
        info = AgentInfo(
            name=agent.name,
            command=agent.command,
            installed=path is not None,
            path=path,
            version=None,
            read_only_enforced=agent.is_read_only or bool(sandbox and not agent.is_sandboxed_by_default),
            install_hint=agent.install_hint,
            driver="acp" if agent.acp_for(turn) else "file",
            supported_args=agent.supported_args,
            note=agent.note,
            sandbox=sandbox.name if sandbox else None,
        )
        if path:
            info.version = metadata.version(agent.package) if agent.package else await self._versions.of(path, env)
            if check_auth and not agent.only_when_named:
                info.authenticated = await self._can_log_in(caller, agent.name)
        return info
