"""The agents as a client sees them: which are installed, their versions, and whether they can log in."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import metadata

from parley_daemon.agents.accounts.quotas import Quotas
from parley_daemon.agents.base import Agent
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.launch.confinement import Confinement
from parley_daemon.agents.launch.preparation import empty_turn
from parley_daemon.agents.launch.validation import supported_args
from parley_daemon.agents.runners.dispatch import acp_for
from parley_daemon.agents.versions import Versions
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.system.sandbox.selection import Sandboxes
from parley_protocol.agents import AgentInfo, AgentList, ListParams
from parley_protocol.errors import Code, ParleyError

LoginCheck = Callable[[Caller, str], Awaitable[ParleyError | None]]
"""Asks the agent of that name a question, and returns its error, if any."""


class AgentListing:
    """Answers `agents.list`."""

    def __init__(
        self,
        settings: SettingsFile,
        versions: Versions,
        sandboxes: Sandboxes,
        quotas: Quotas,
        try_question: LoginCheck,
    ) -> None:
        self._sandboxes = sandboxes
        self._settings = settings
        self._versions = versions
        self._quotas = quotas
        self._try_question = try_question

    async def list(self, caller: Caller, request: ListParams) -> AgentList:
        catalog = Catalog.current(self._settings)
        warnings = self._settings.read().warnings
        agents = await asyncio.gather(*(self._describe(caller, agent, request.check_auth) for agent in catalog))
        troubles = (agent.warning or agent.config_error for agent in catalog)
        warnings = list(dict.fromkeys((*warnings, *filter(None, troubles))))
        default = None
        try:
            default = catalog.default(caller.env).name
        except ParleyError as error:
            if self._settings.read().config.default_agent:
                warnings = [*warnings, f"`default_agent` in config.toml is of no use. {error.message}"]
        return AgentList(agents, default, warnings)

    async def check_login(self, caller: Caller, info: AgentInfo) -> ParleyError | None:
        """Ask the agent a question, and return its error, if any.

        `info.authenticated` is set, unless the question fails for a reason that says nothing about the log-in.
        """
        error = await self._try_question(caller, info.name)
        if error is None or error.code == Code.AUTHENTICATION:
            info.authenticated = error is None
        return error

    async def _describe(self, caller: Caller, agent: Agent, check_auth: bool) -> AgentInfo:
        turn = empty_turn(agent, caller, self._settings.home)
        path = agent.locate(turn.env)
        confinement = Confinement(self._settings.last_config(), self._settings.home, self._sandboxes)
        sandbox = await confinement.backend_around(agent, turn)
        info = AgentInfo(
            name=agent.name,
            command=agent.command,
            installed=path is not None,
            path=path,
            version=None,
            read_only_enforced=await confinement.is_read_only(agent, turn),
            install_hint=agent.install_hint,
            driver="acp" if acp_for(agent, turn) else "file",
            supported_args=supported_args(agent),
            note=agent.note,
            sandbox=sandbox.name if sandbox else None,
            limited_until=self._quotas.limited_until(agent, turn),
        )
        if path:
            info.version = metadata.version(agent.package) if agent.package else await self._versions.of(path, turn.env)
            if check_auth and not agent.only_when_named:
                await self.check_login(caller, info)
        return info
