"""Starts panels, and finds the result of any panel, meeting or review."""

import msgspec

from parley_daemon.config.caller import Caller
from parley_daemon.features.panels.run import PanelRun
from parley_daemon.jobs.groups.results import Results
from parley_daemon.jobs.inputs.intake import Intake
from parley_daemon.jobs.inputs.request import options_of
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.service import JobService
from parley_daemon.steps.asking import agents_to_ask
from parley_daemon.steps.workflow import WorkflowRequest, Workflows
from parley_protocol.agents import RunParams
from parley_protocol.errors import ParleyError
from parley_protocol.panels import PANEL_KINDS, AskPanelParams, Panel, PanelAnswers


class PanelService:
    """Answers `panels.ask` and `panels.get`."""

    def __init__(self, workflows: Workflows, jobs: JobService, results: Results, intake: Intake) -> None:
        self._workflows = workflows
        self._jobs = jobs
        self._results = results
        self._intake = intake
        workflows.register(PanelRun)

    async def start(self, caller: Caller, params: AskPanelParams) -> ActiveJob:
        run_params = RunParams(prompt=params.prompt, cwd=params.cwd, **options_of(params))
        asked = await self._intake.request(caller, run_params)
        request = WorkflowRequest(question=asked.question, agents=agents_to_ask(asked.context, params.agents))
        record = PanelRun.new_record(asked.context, request)
        result = PanelAnswers(record.job_id, request.agents)
        return self._workflows.start(asked.context, record, PanelRun(request, result))

    def get(self, job_id: str) -> Panel:
        """Return a panel, meeting or review, with its result so far."""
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
