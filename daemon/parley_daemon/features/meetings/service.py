"""Starts meetings."""

from parley_daemon.features.meetings.run import MeetingRequest, MeetingRun
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.request import Question, bounds_of
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.steps.asking import agents_to_ask
from parley_daemon.steps.workflow import Workflows
from parley_protocol.agents import RunParams
from parley_protocol.errors import ParleyError
from parley_protocol.panels import Meeting, MeetParams


class MeetingService:
    """Answers `panels.meet`."""

    def __init__(self, workflows: Workflows) -> None:
        self._workflows = workflows
        workflows.register(MeetingRun)

    async def start(self, context: JobContext, params: MeetParams) -> ActiveJob:
        agents = agents_to_ask(context, params.agents)
        if len(agents) < 2:
            raise ParleyError.invalid_params(f"a meeting needs two different agents or more, and has only {agents[0]}.")
        asked = RunParams(prompt=params.topic, cwd=params.cwd, timeout=params.timeout_per_round, **bounds_of(params))
        question = Question(params=asked)
        request = MeetingRequest(question=question, agents=agents, max_rounds=params.max_rounds)
        record = MeetingRun.new_record(context, request)
        meeting = Meeting(
            meeting_id=record.job_id,
            topic=params.topic if context.config.store_prompts else "",
            agents=agents,
            consensus_type=params.consensus_type,
            started_at=record.created_at,
        )
        return self._workflows.start(context, record, MeetingRun(request, meeting))
