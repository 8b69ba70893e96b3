"""What is wrong with an agent, found out without asking any model."""

import asyncio
import re
from pathlib import Path

from msgspec.structs import asdict

from parley_daemon.agents import file_driver
from parley_daemon.agents.base import Agent, OneShotAgent, Turn
from parley_daemon.agents.faults import is_rejected_flag
from parley_daemon.agents.reply import Reply
from parley_daemon.agents.search import lacks_interpreter
from parley_daemon.caller import Caller
from parley_daemon.files import unused_folder
from parley_daemon.processes import capture
from parley_daemon.roster import Roster
from parley_daemon.settings import SettingsFile
from parley_protocol.agents import AgentHealth, AgentInfo, HealthReport, ListParams, Login
from parley_protocol.errors import Code, ParleyError
from parley_protocol.home import Home

_SECONDS = 30
_WANTS_A_PROMPT = re.compile(r"no (input|prompt)|(input|prompt) (must be|is required)", re.I)


class Checkup:
    def __init__(self, home: Home, settings: SettingsFile, roster: Roster, runs: Path) -> None:
        self._home = home
        self._settings = settings
        self._roster = roster
        self._runs = runs

    async def report(self, caller: Caller, *, live: bool) -> HealthReport:
        found, catalog = await self._roster.list(caller, ListParams(check_auth=live)), self._settings.catalog()
        agents = await asyncio.gather(
            *(self._examine(caller, catalog.find(info.name), info, live) for info in found.agents)
        )
        return HealthReport(agents, found.warnings)

    async def _examine(self, caller: Caller, agent: Agent, info: AgentInfo, live: bool) -> AgentHealth:
        health = AgentHealth(**asdict(info))
        turn = Turn(prompt="", cwd=self._home.empty.resolve(), env=agent.environment(caller.env, caller.depth + 1))
        if info.path is None:
            if agent.name in self._settings.read().config.agents:
                health.problem, health.cure = f"{agent.command!r} was not found.", agent.install_hint
            return health
        if interpreter := lacks_interpreter(info.path, turn.env):
            health.problem, health.cure = f"It needs {interpreter}, which was not found.", f"Install {interpreter}."
            return health
        if isinstance(agent, OneShotAgent) and agent.safe_options:
            await self._start_it(agent, turn, health)
        if health.problem:
            return health
        if info.authenticated is False or (health.login == "missing" and not info.authenticated):
            health.problem, health.cure = "It is not logged in.", agent.login_hint
        elif live and info.authenticated is None and not agent.only_when_named:
            health.problem, health.cure = "It did not answer.", f"`parley ask -a {agent.name} hello` shows why."
        return health

    async def _start_it(self, agent: OneShotAgent, turn: Turn, health: AgentHealth) -> None:
        try:
            async with asyncio.timeout(_SECONDS):
                await self._try_flags(agent, turn, health)
                if health.login == "unknown" and not health.problem:
                    health.login = await self._login(agent, turn)
        except TimeoutError:
            health.flags_accepted, health.problem = None, f"It did not start within {_SECONDS} s."
            health.cure = f"Run `{agent.command} --version` by hand."

    async def _try_flags(self, agent: OneShotAgent, turn: Turn, health: AgentHealth) -> None:
        """Given no prompt, each CLI reads its flags and then asks for one. gemini and qwen want a log-in first."""
        health.flags_accepted, health.login = True, "unknown"
        try:
            unheard = Reply(lambda _text: None, lambda _activity: None)
            await file_driver.run(agent, turn, unused_folder(self._runs, "check"), unheard)
        except ParleyError as error:
            if is_rejected_flag(error.message):
                health.flags_accepted, health.problem = False, error.message.splitlines()[0]
                health.cure = f"COMPATIBILITY.md has the version that was tested. {agent.install_hint}"
            elif error.code == Code.AUTHENTICATION:
                health.login = "missing"
            elif error.code != Code.EMPTY_RESPONSE and not _WANTS_A_PROMPT.search(error.message):
                health.flags_accepted, health.problem = None, f"It does not start. {error.message}"
                health.cure = agent.install_hint if error.code == Code.EXECUTION else error.suggestion

    async def _login(self, agent: Agent, turn: Turn) -> Login:
        if not agent.login_check:
            return "found" if agent.has_key(turn) else "unknown"
        argv = [agent.executable(turn.env), *agent.login_check]
        if (await capture(argv, runs=self._runs, cwd=turn.cwd, env=turn.env, most=0)).exit_code == 0:
            return "found"
        return "unknown" if agent.has_key(turn) else "missing"
