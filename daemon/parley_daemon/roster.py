"""The agents as a client sees them: which one it means, which are installed, and whether they can log in."""

import asyncio
from importlib import metadata

from parley_daemon.agents.base import AcpAgent, Agent, Turn
from parley_daemon.agents.local import Local
from parley_daemon.agents.versions import Versions
from parley_daemon.caller import Caller
from parley_daemon.jobs.board import Board
from parley_daemon.jobs.plan import Plan, make_plan
from parley_daemon.settings import SettingsFile
from parley_protocol.agents import AgentInfo, AgentList, ListParams, RunParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.home import Home

_LOGIN_CHECK = RunParams(prompt="Reply with the one word: OK", timeout=40)


class Roster:
    def __init__(self, home: Home, settings: SettingsFile, versions: Versions, board: Board) -> None:
        self._home = home
        self._settings = settings
        self._versions = versions
        self._board = board

    def plan(self, caller: Caller, request: RunParams) -> Plan:
        catalog = self._settings.catalog()
        agent = catalog.default(caller.env) if request.agent is None else catalog.find(request.agent)
        return make_plan(caller, agent, request, self._home)

    async def list(self, caller: Caller, request: ListParams) -> AgentList:
        catalog, warnings = self._settings.catalog(), self._settings.read().warnings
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
        warm = isinstance(agent, AcpAgent) and agent.uses_acp(Turn(prompt="", cwd=self._home.empty, env=env))
        info = AgentInfo(
            name=agent.name,
            command=agent.command,
            installed=path is not None,
            path=path,
            version=None,
            read_only_enforced=agent.is_read_only,
            install_hint=agent.install_hint,
            driver="acp" if warm else "file",
            supported_args=agent.supported_args,
            note=agent.note,
        )
        if path:
            is_local = isinstance(agent, Local)
            info.version = metadata.version("mistralrs") if is_local else await self._versions.of(path, env)
            if check_auth and not agent.only_when_named:
                info.authenticated = await self._can_log_in(caller, agent)
        return info

    async def _can_log_in(self, caller: Caller, agent: Agent) -> bool | None:
        """None when the call failed for another reason, which says nothing about the log-in."""
        try:
            live = self._board.submit(make_plan(caller, agent, _LOGIN_CHECK, self._home))
            try:
                await asyncio.wait_for(live.ended(), _LOGIN_CHECK.timeout)  # the queue counts too
            finally:
                live.cancel()
            self._board.answer(live)
        except TimeoutError:
            return None
        except ParleyError as error:
            return False if error.code == Code.AUTHENTICATION else None
        return True
