"""One handler per method. Each only joins a request to the part of the daemon that does the work."""

import asyncio
import os
import time
from dataclasses import dataclass, field

from parley_daemon.agents.catalog import Catalog
from parley_daemon.gemini.consultant import Consultant
from parley_daemon.jobs.plan import Plan, make_plan
from parley_daemon.jobs.runner import Runner
from parley_daemon.roster import Roster
from parley_daemon.server.dispatch import Call
from parley_daemon.server.listener import Listener
from parley_daemon.settings import SettingsFile
from parley_protocol import agents, daemon, gemini, methods
from parley_protocol.home import Home
from parley_protocol.release import VERSION
from parley_protocol.versions import CAPABILITIES, PROTOCOLS


@dataclass
class Handlers:
    home: Home
    settings: SettingsFile
    listener: Listener
    stop: asyncio.Event
    runner: Runner
    roster: Roster
    consultant: Consultant
    started: float = field(default_factory=time.monotonic)

    def route(self) -> None:
        route = self.listener.dispatcher.route
        route(methods.DAEMON_STATUS, self.daemon_status)
        route(methods.DAEMON_SHUTDOWN, self.daemon_shutdown)
        route(methods.AGENTS_LIST, self.agents_list)
        route(methods.AGENTS_RUN, self.agents_run)
        route(methods.GEMINI_CONSULT, self.gemini_consult)
        route(methods.GEMINI_STATUS, self.gemini_status)
        route(methods.GEMINI_SET_AUTO_CONSULT, self.gemini_set_auto_consult)

    async def daemon_status(self, _call: Call, _params: daemon.NoParams) -> daemon.DaemonStatus:
        return daemon.DaemonStatus(
            pid=os.getpid(),
            version=VERSION,
            protocols=list(PROTOCOLS),
            capabilities=CAPABILITIES,
            uptime=time.monotonic() - self.started,
            clients=len(self.listener.connections),
            active_jobs=len(self.runner.active),
        )

    async def daemon_shutdown(self, _call: Call, params: daemon.ShutdownParams) -> daemon.ShutdownResult:
        if not (params.if_idle and self.runner.active):
            self.stop.set()
        return daemon.ShutdownResult(self.stop.is_set())

    async def agents_list(self, call: Call, params: agents.ListParams) -> agents.AgentList:
        return await self.roster.list(call.caller, params)

    async def agents_run(self, call: Call, params: agents.RunParams) -> agents.Answer:
        return await self.runner.run(self._plan(call, params))

    async def gemini_consult(self, call: Call, params: gemini.ConsultParams) -> gemini.Consultation:
        return await self.consultant.consult(call.caller, params)

    async def gemini_status(self, call: Call, params: gemini.StatusParams) -> gemini.GeminiStatus:
        return self.consultant.status(call.caller, params)

    async def gemini_set_auto_consult(self, call: Call, params: gemini.AutoConsultParams) -> gemini.AutoConsult:
        return self.consultant.set_auto_consult(call.caller, params)

    def _plan(self, call: Call, params: agents.RunParams) -> Plan:
        catalog = Catalog(self.settings.read().config, self.home.cache)
        agent = catalog.default(call.caller.env) if params.agent is None else catalog.find(params.agent)
        return make_plan(call.caller, agent, params, self.home)
