"""The step that asks an agent one question, as a member job."""

from parley_common.markdown import closed
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.groups.group import JobGroup
from parley_daemon.jobs.groups.journal import outcome_of
from parley_daemon.jobs.inputs.request import JobRequest
from parley_daemon.jobs.job import status_after
from parley_daemon.jobs.record import JobRecord
from parley_protocol.errors import Code, ParleyError
from parley_protocol.jobs import GetParams, Status
from parley_protocol.panels import Contribution

_KEPT_CHARACTERS = 200_000


async def ask(group: JobGroup, name: str, agent: str, request: JobRequest) -> Contribution:
    """Return the agent's answer. A failure is a contribution too, so that one agent never sinks the whole job."""
    answer = group.journal.result(name, Contribution)
    if answer is None:
        return await _ask_now(group, name, agent, request)
    if request.roster and answer.agent and answer.agent != agent:
        request.roster.take(answer.agent, agent)
    group.set_state(agent, "done" if answer.success else outcome_of("failed", answer.error_type))
    return answer


async def _ask_now(group: JobGroup, name: str, agent: str, request: JobRequest) -> Contribution:
    with group.journal.step(name, "ask", agent=agent) as step:
        status: Status
        try:
            record = group.start_member(name, lambda earlier: group.jobs.submit(request, earlier))
        except ParleyError as error:
            group.raise_if_stopped()
            answer = _refusal(agent, error)
            status = status_after(error)
            group.set_state(agent, outcome_of(status, error.error_type))
        else:
            step.show(member=record.job_id)
            await group.follow(agent, record)
            answer = await _contribution(group, agent, record)
            status = record.status
        step.show(agent=answer.agent, error_type=answer.error_type)
        await step.end(answer, "answered" if answer.success else outcome_of(status, answer.error_type), status)
        return answer


def _refusal(agent: str, error: ParleyError) -> Contribution:
    return Contribution(
        success=False,
        error=error.message,
        error_type=error.error_type,
        suggestion=error.suggestion,
        agent=agent,
        resets_at=error.data.get("resets_at"),
    )


async def _contribution(group: JobGroup, agent: str, record: JobRecord) -> Contribution:
    job = await group.jobs.get(GetParams(record.job_id, limit=_KEPT_CHARACTERS))
    has_fallen_back = job.agent != agent.partition(":")[0]
    return Contribution(
        success=job.error is None,
        job_id=job.job_id,
        response=None if job.error else job.text,
        partial_text=(job.text or None) if job.error else None,
        next_offset=job.next_offset,
        model=job.model,
        usage=job.usage,
        duration=round(job.duration, 3),
        error=job.error,
        error_type=job.error_type,
        suggestion=job.suggestion,
        agent=job.agent if has_fallen_back else agent,
        resets_at=job.resets_at,
        warnings=job.warnings,
        data=job.data,
    )


def as_markdown(answer: Contribution) -> str:
    """Return an answer, or its failure, as it stands in the text of the whole job."""
    return "\n\n".join((*answer.warnings, closed(answer.response or f"Failed: {answer.error}")))


def agents_to_ask(context: JobContext, named: list[str], *, prefer_read_only: bool = False) -> list[str]:
    """Return the agents that were named, each once, or else the installed ones."""
    catalog = context.catalog
    if named:
        return list(dict.fromkeys(map(catalog.label_of, named)))
    installed = catalog.installed(context.caller.env)
    usual = [agent for agent in installed if not agent.only_when_named]
    if not usual:
        others = ", ".join(agent.name for agent in installed)
        cure = (
            f"These take part only when they are named: {others}." if others else "`parley agents` says how to get one."
        )
        raise ParleyError.failure(Code.CLI_NOT_FOUND, "No AI CLI is installed.", cure)
    preferred = [agent for agent in usual if agent.is_read_only and prefer_read_only]
    return [agent.name for agent in preferred or usual]
