"""Starts panels as jobs, and keeps their results."""

from collections.abc import Awaitable, Callable
from typing import Generic, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from parley_daemon.agents.catalog import Catalog
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.panels import answers, meeting
from parley_daemon.features.panels.results import Results
from parley_daemon.features.panels.run import PanelRun
from parley_daemon.jobs.inputs.intake import Intake
from parley_daemon.jobs.inputs.request import JobRequest, options_of, working_folder
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.running.fallback import Roster
from parley_daemon.jobs.service import JobService
from parley_protocol.agents import RunParams
from parley_protocol.errors import Code, ParleyError
from parley_protocol.panels import PANEL_KINDS, AskPanelParams, Meeting, MeetParams, Panel, PanelAnswers

Result = TypeVar("Result")
PanelWork = Callable[[PanelRun], Awaitable[None]]


class StartedPanel(NamedTuple, Generic[Result]):
    """A panel's job, and the result that the job fills in. A panel with nothing to do has no job."""

    job: ActiveJob | None
    result: Result


class PanelService:
    """Answers `panels.ask`, `panels.meet` and `panels.get`. Other features build their own panels on `start`."""

    def __init__(self, settings: SettingsFile, jobs: JobService, results: Results, intake: Intake) -> None:
        self._intake = intake
        self._settings = settings
        self._jobs = jobs
        self._results = results

    async def ask(self, caller: Caller, request: AskPanelParams) -> StartedPanel[PanelAnswers]:
        template = await self._intake.request(
            caller, RunParams(prompt=request.prompt, cwd=request.cwd, **options_of(request))
        )
        params = template.params
        agents = self.members(caller, request.agents)
        record = JobRecord.new("answers", ",".join(agents), working_folder(caller, params, self._settings.home))
        result = PanelAnswers(record.job_id, agents)
        return self.start(template, record, agents, result, lambda panel: answers.collect(panel, result, params.prompt))

    def meet(self, caller: Caller, request: MeetParams) -> StartedPanel[Meeting]:
        params = RunParams(prompt=request.topic, cwd=request.cwd, timeout=request.timeout_per_round)
        agents = self.members(caller, request.agents)
        if len(agents) < 2:
            raise ParleyError.invalid_params(f"a meeting needs two different agents or more, and has only {agents[0]}.")
        record = JobRecord.new("meeting", ",".join(agents), working_folder(caller, params, self._settings.home))
        result = Meeting(
            meeting_id=record.job_id,
            topic=request.topic if self._settings.read().config.store_prompts else "",
            agents=agents,
            consensus_type=request.consensus_type,
            started_at=record.created_at,
        )
        return self.start(
            JobRequest(caller, params),
            record,
            agents,
            result,
            lambda panel: meeting.hold(panel, result, request.topic, request.max_rounds),
        )

    def get(self, job_id: str) -> Panel:
        job = self._jobs.describe(job_id)
        stored = self._results.read(job.job_id)
        if stored is None or job.kind not in PANEL_KINDS:
            raise ParleyError.invalid_params(f"{job_id} is not a panel; `jobs.get` has its answer.")
        panel = msgspec.convert({"job": job, job.kind: msgspec.json.decode(stored)}, Panel)
        # What ended it from outside, such as a crash, is known only to its job.
        if panel.meeting:
            panel.meeting.ended_at = job.ended_at
            panel.meeting.error_message = job.error
            panel.meeting.status = "error" if job.error else panel.meeting.status
        if panel.review and job.error:
            panel.review.message = job.error
            panel.review.gate_failures = panel.review.gate_failures or [job.error]
        return panel

    def members(self, caller: Caller, named: list[str], *, prefer_read_only: bool = False) -> list[str]:
        """Those that were named, or else the installed agents."""
        catalog = Catalog.current(self._settings)
        if named:
            return list(dict.fromkeys(map(catalog.label_of, named)))
        installed = [agent for agent in catalog.installed(caller.env) if not agent.only_when_named]
        if not installed:
            others = ", ".join(agent.name for agent in catalog.installed(caller.env))
            cure = (
                f"These take part only when they are named: {others}."
                if others
                else "`parley agents` says how to get one."
            )
            raise ParleyError.failure(Code.CLI_NOT_FOUND, "No AI CLI is installed.", cure)
        enforced = [agent for agent in installed if agent.is_read_only and prefer_read_only]
        return [agent.name for agent in enforced or installed]

    def start(
        self, request: JobRequest, record: JobRecord, members: list[str], result: Result, work: PanelWork
    ) -> StartedPanel[Result]:
        """`work` fills in `result`. Its members are run with `request`, each with an agent and a prompt of its own."""
        with_notes = record.kind != "review"  # a change must not be able to rewrite the rules that it is judged by
        template = replace(
            request, summary=request.params.prompt, parent=record.job_id, with_notes=with_notes, roster=Roster(members)
        )

        async def run(job: ActiveJob) -> None:
            job.start()  # it takes no slot: only its members run anything
            panel = PanelRun(self._jobs, job, template, lambda: self._results.save(record, result))
            try:
                await work(panel)
            finally:
                try:
                    await panel.close()
                finally:
                    last_save = self._results.save(record, result)
            await self._results.database.wait_unless_locked(last_save)

        job = self._jobs.submit_work(request.caller, record, request.params.prompt, run)
        self._results.save(record, result)
        return StartedPanel(job, result)
