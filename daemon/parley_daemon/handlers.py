"""One handler per method. Each only joins a request to the part of the daemon that does the work."""

import os
from dataclasses import dataclass
from functools import partial

from parley_daemon.agent_editor import AgentEditor
from parley_daemon.agents.acp.pool import Pool
from parley_daemon.gemini.consultant import Consultant
from parley_daemon.jobs.board import Board, Observer
from parley_daemon.jobs.live import LiveJob
from parley_daemon.jobs.plan import Plan, make_plan
from parley_daemon.lifetime import Lifetime
from parley_daemon.roster import Roster
from parley_daemon.server.call import Call
from parley_daemon.server.listener import Listener
from parley_daemon.settings import SettingsFile
from parley_protocol import agents, config, daemon, gemini, jobs, methods
from parley_protocol.home import Home
from parley_protocol.release import VERSION
from parley_protocol.versions import CAPABILITIES, PROTOCOLS


@dataclass
class Handlers:
    home: Home
    settings: SettingsFile
    listener: Listener
    lifetime: Lifetime
    board: Board
    pool: Pool
    roster: Roster
    editor: AgentEditor
    consultant: Consultant
    warnings: list[str]

    def route(self) -> None:
        route = self.listener.dispatcher.route
        route(methods.DAEMON_STATUS, self.daemon_status)
        route(methods.DAEMON_SHUTDOWN, self.daemon_shutdown)
        route(methods.AGENTS_LIST, self.agents_list)
        route(methods.AGENTS_RUN, self.agents_run)
        route(methods.AGENTS_ADD, self.agents_add)
        route(methods.AGENTS_REMOVE, self.agents_remove)
        route(methods.GEMINI_CONSULT, self.gemini_consult)
        route(methods.GEMINI_STATUS, self.gemini_status)
        route(methods.GEMINI_SET_AUTO_CONSULT, self.gemini_set_auto_consult)
        route(methods.JOBS_START, self.jobs_start)
        route(methods.JOBS_GET, self.jobs_get)
        route(methods.JOBS_LIST, self.jobs_list)
        route(methods.JOBS_CANCEL, self.jobs_cancel)
        route(methods.JOBS_WATCH, self.jobs_watch)

    async def daemon_status(self, _call: Call, _params: daemon.NoParams) -> daemon.DaemonStatus:
        return daemon.DaemonStatus(
            pid=os.getpid(),
            version=VERSION,
            protocols=list(PROTOCOLS),
            capabilities=CAPABILITIES,
            uptime=self.lifetime.uptime,
            clients=len(self.listener.connections),
            active_jobs=self.board.active,
            warnings=self.warnings,
            warm=self.pool.status(),
        )

    async def daemon_shutdown(self, _call: Call, params: daemon.ShutdownParams) -> daemon.ShutdownResult:
        if not (params.if_idle and self.board.active):
            self.lifetime.stop.set()
        return daemon.ShutdownResult(self.lifetime.stop.is_set())

    async def agents_list(self, call: Call, params: agents.ListParams) -> agents.AgentList:
        return await self.roster.list(call.caller, params)

    async def agents_run(self, call: Call, params: agents.RunParams) -> agents.Answer:
        live = self.board.submit(self._plan(call, params))
        await self._attend(call, live)
        return self.board.answer(live)

    async def agents_add(self, call: Call, params: config.AddAgentParams) -> config.AgentChange:
        return self.editor.add(call.caller, params)

    async def agents_remove(self, call: Call, params: config.RemoveAgentParams) -> config.AgentChange:
        return self.editor.remove(call.caller, params)

    async def gemini_consult(self, call: Call, params: gemini.ConsultParams) -> gemini.Consultation:
        return await self.consultant.consult(call.caller, params, partial(self._attend, call))

    async def gemini_status(self, call: Call, params: gemini.StatusParams) -> gemini.GeminiStatus:
        return self.consultant.status(call.caller, params)

    async def gemini_set_auto_consult(self, call: Call, params: gemini.AutoConsultParams) -> gemini.AutoConsult:
        return self.consultant.set_auto_consult(call.caller, params)

    async def jobs_start(self, call: Call, params: agents.RunParams) -> jobs.Job:
        return self.board.submit(self._plan(call, params)).job

    async def jobs_get(self, call: Call, params: jobs.GetParams) -> jobs.JobPage:
        return await self.board.get(params, _observer(call))

    async def jobs_list(self, _call: Call, params: jobs.JobListParams) -> jobs.JobList:
        cwd = params.cwd and os.path.realpath(params.cwd.replace("\0", ""))
        return jobs.JobList(self.board.newest(params.limit, cwd, params.before), self.warnings)

    async def jobs_cancel(self, _call: Call, params: jobs.JobParams) -> jobs.Job:
        return await self.board.cancel(params.job_id)

    async def jobs_watch(self, call: Call, params: jobs.JobParams) -> jobs.Job:
        await self.board.follow(params.job_id, call.report, with_text=True)
        return self.board.describe(params.job_id)

    async def _attend(self, call: Call, live: LiveJob) -> None:
        """Waits for the job that `call` started. Cancelling the request ends the job; hanging up does not."""
        call.on_cancel = live.cancel
        if call.wants_progress:
            await self.board.follow(live.job.job_id, call.report)
        await live.ended()

    def _plan(self, call: Call, params: agents.RunParams) -> Plan:
        catalog = self.settings.catalog()
        agent = catalog.default(call.caller.env) if params.agent is None else catalog.find(params.agent)
        return make_plan(call.caller, agent, params, self.home)


def _observer(call: Call) -> Observer | None:
    return call.report if call.wants_progress else None
