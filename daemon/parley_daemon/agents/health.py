"""What is wrong with an agent, found out without asking any model."""

import asyncio
import contextlib
import re
from pathlib import Path

from msgspec.structs import asdict

from parley_daemon.agents.base import Agent, OneShot
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.launch.confinement import Confinement
from parley_daemon.agents.launch.preparation import empty_turn
from parley_daemon.agents.listing import AgentListing
from parley_daemon.agents.output.faults import FlagRejected
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.runners import one_shot
from parley_daemon.agents.runners.dispatch import add_sandbox_hint
from parley_daemon.agents.turn import Turn
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.system.disk.files import unused_folder
from parley_daemon.system.environment import child_environment
from parley_daemon.system.processes.children import capture
from parley_daemon.system.programs import lacks_interpreter
from parley_daemon.system.sandbox.selection import Sandboxes
from parley_protocol.agents import AgentHealth, AgentInfo, HealthReport, ListParams, Login, SandboxHealth
from parley_protocol.errors import Code, ParleyError

_SECONDS = 30
_WANTS_A_PROMPT = re.compile(r"no (input|prompt)|(input|prompt) (must be|is required)", re.I)


class HealthCheck:
    """Answers `agents.check`, which is what `parley doctor` shows of the agents."""

    def __init__(self, settings: SettingsFile, listing: AgentListing, sandboxes: Sandboxes, runs: Path) -> None:
        self._sandboxes = sandboxes
        self._settings = settings
        self._listing = listing
        self._runs = runs

    @property
    def _confinement(self) -> Confinement:
        return Confinement(self._settings.last_config(), self._settings.home, self._sandboxes)

    async def report(self, caller: Caller, *, live: bool) -> HealthReport:
        found = await self._listing.list(caller, ListParams())
        catalog = Catalog.current(self._settings)
        agents = await asyncio.gather(
            *(self._examine(caller, catalog.find(info.name), info, live) for info in found.agents)
        )
        backend, problem, cure = await self._confinement.availability(child_environment(caller.env, {}, 0))
        setting = self._settings.read().config.sandbox
        weaknesses = backend.weaknesses if backend else []
        sandbox = SandboxHealth(setting, backend.name if backend else None, problem or None, cure or None, weaknesses)
        return HealthReport(agents, found.warnings, sandbox)

    async def _examine(self, caller: Caller, agent: Agent, info: AgentInfo, live: bool) -> AgentHealth:
        health = AgentHealth(**asdict(info))
        turn = empty_turn(agent, caller, self._settings.home)
        if info.path is None:
            if agent.name in self._settings.read().config.agents:
                health.problem = f"{agent.command!r} was not found."
                health.cure = agent.install_hint
            return health
        if interpreter := lacks_interpreter(info.path, turn.env):
            health.problem = f"It needs {interpreter}, which was not found."
            health.cure = f"Install {interpreter}."
            return health
        if agent.one_shot and agent.safe_options:
            await self._start_it(agent, agent.one_shot, turn, health)
        with contextlib.suppress(ParleyError):  # its settings cannot be read, which starting it has shown
            health.login_method, health.warning = agent.login.method(turn) or (None, None)
        if health.problem and health.login != "missing":
            return health
        if live and not agent.only_when_named:
            error = await self._listing.check_login(caller, health)
            health.problem = error.message if error else None
            health.cure = error.suggestion if error else None
        elif health.login == "missing":
            health.problem = health.problem or "It is not logged in."
            health.cure = agent.login_hint
        return health

    async def _start_it(self, agent: Agent, runner: OneShot, turn: Turn, health: AgentHealth) -> None:
        try:
            async with asyncio.timeout(_SECONDS):
                await self._try_flags(agent, runner, turn, health)
                if health.login == "unknown" and not health.problem:
                    health.login = await self._login(agent, turn)
        except TimeoutError:
            health.flags_accepted = None
            health.problem = f"It did not start within {_SECONDS} s."
            health.cure = f"Run `{agent.command} --version` by hand."

    async def _try_flags(self, agent: Agent, runner: OneShot, turn: Turn, health: AgentHealth) -> None:
        """Start the CLI with Parley's flags and no prompt, and note in `health` what it complains of.

        A CLI that accepts the flags then asks for a prompt. gemini and qwen ask for a log-in first.
        """
        health.flags_accepted = True
        health.login = "unknown"
        try:
            turn = await self._confinement.confined(agent, turn)
            await one_shot.run(agent, runner, turn, unused_folder(self._runs, "check"), Reply())
        except ParleyError as error:
            if isinstance(error, FlagRejected):
                health.flags_accepted = False
                health.problem = error.message.splitlines()[0]
                health.cure = error.suggestion
            elif error.code == Code.AUTHENTICATION:
                health.login = "missing"
                health.problem = f"It is not logged in. {error.message}"
                health.cure = error.suggestion
            elif error.code != Code.EMPTY_RESPONSE and not _WANTS_A_PROMPT.search(error.message):
                health.flags_accepted = None
                health.problem = f"It does not start. {error.message}"
                health.cure = error.suggestion
                if turn.walls:
                    add_sandbox_hint(error, agent)
                    health.cure = error.suggestion

    async def _login(self, agent: Agent, turn: Turn) -> Login:
        if not agent.login.status_args:
            return "found" if agent.login.has_key(turn) else "unknown"
        argv = [agent.executable(turn.env), *agent.login.status_args]
        if (await capture(argv, runs=self._runs, cwd=turn.cwd, env=turn.env, most=0)).exit_code == 0:
            return "found"
        return "unknown" if agent.login.has_key(turn) else "missing"
