"""A feature as a short program of steps, and what runs such a program as a job that can be resumed."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.groups.journal import Journal
from parley_daemon.jobs.groups.results import Results
from parley_daemon.jobs.inputs.request import Question, working_folder
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.resuming import Resumer, Submit
from parley_daemon.jobs.running.budget import Budget
from parley_daemon.jobs.running.fallback import Roster
from parley_daemon.jobs.store import JobStore
from parley_daemon.jobs.usage import total_usage
from parley_daemon.steps.salvage import Salvage
from parley_daemon.steps.steps import Steps, StepServices
from parley_protocol.agents import Usage


class WorkflowRequest(Struct, frozen=True, kw_only=True):
    """What a workflow was asked to do. It is stored with the job. A feature adds its own fields in a subclass."""

    question: Question
    """The folder, time-out and other options of every agent that it asks. The prompt is what lists show."""
    agents: list[str]


Request = TypeVar("Request", bound=WorkflowRequest)
Result = TypeVar("Result")


class Workflow(ABC, Generic[Request, Result]):
    """One run of a feature, which fills in `result`.

    When its job is resumed, `run` starts again from the top, with the result as it was last saved. Steps that had ended
    return at once, with what they returned before.
    """

    kind: ClassVar[str]
    """The kind of its job."""
    request_type: type[Request]
    result_type: type[Result]

    def __init__(self, request: Request, result: Result) -> None:
        self.request = request
        self.result = result

    @abstractmethod
    async def run(self, steps: Steps) -> None:
        """Do the work. The job has completed when this returns, and failed when it raises."""

    @classmethod
    def new_record(cls, context: JobContext, request: Request) -> JobRecord:
        """Return the record for a new job of this kind, or raise if the caller may not work in its folder."""
        agents = ",".join(dict.fromkeys(request.agents))
        return JobRecord.new(cls.kind, agents, working_folder(context, request.question.params))


Restore = Callable[[JobContext, Request, Result], Awaitable[Workflow[Request, Result]]]
"""Makes a workflow from a stored request and result, or raises with the reason why it cannot go on."""


class Workflows:
    """Starts workflows as jobs, stores their results, and resumes them."""

    def __init__(
        self, services: StepServices, store: JobStore, results: Results, resumer: Resumer, salvage: Salvage
    ) -> None:
        self._services = services
        self._store = store
        self._results = results
        self._resumer = resumer
        self._salvage = salvage
        self._kinds: set[str] = set()

    def register(self, kind: type[Workflow[Request, Result]], restore: Restore[Request, Result] | None = None) -> None:
        """Let jobs of this kind be resumed. `restore` is for a workflow that needs more than a request and a result."""

        async def prepare(context: JobContext, record: JobRecord, stored_request: bytes) -> Submit:
            request = msgspec.json.decode(stored_request, type=kind.request_type)
            working_folder(context, request.question.params)
            self._check_members(context, request.question, record)
            await self._salvage.store_edits_of(record.job_id)
            result = self._results.require(record.job_id, kind.result_type)
            workflow = await restore(context, request, result) if restore else kind(request, result)
            # Its text is written again from the top, as its code is run.
            return partial(self.start, context, replace(record.reopened(), length=0), workflow)

        self._kinds.add(kind.kind)
        self._resumer.register(kind.kind, prepare)

    def start(self, context: JobContext, record: JobRecord, workflow: Workflow[Any, Any]) -> ActiveJob:
        """Start the workflow as the job of that record. Await `accepted` before telling anyone of it."""
        question = workflow.request.question
        if record.step is None:  # a member has its parent's budget
            context = replace(context, budget=Budget(question.params, self._usage_so_far(record), record.duration))
        work = partial(self._run, context.in_project(Path(record.cwd)), workflow, is_resumed=bool(record.seq))
        prompt = question.params.prompt
        job = self._services.jobs.submit_work(context, record, prompt, work, workflow.request, workflow.result)
        self._results.save(record, workflow.result)
        return job

    def result(self, job_id: str, result_type: type[Result]) -> Result:
        """Return a workflow's result so far."""
        return self._results.require(job_id, result_type)

    async def run_as_member(
        self, parent: Steps, name: str, prepare: Callable[[], Awaitable[tuple[JobRecord, Workflow[Any, Any]]]]
    ) -> JobRecord:
        """Run the workflow that `prepare` gives as one step of another, and return its record once it has ended."""
        record = parent.earlier_member(name)
        if record is None:
            new, workflow = await prepare()
            new = replace(new, parent=parent.job.id, step=name)
            record = parent.start_member(name, lambda _earlier: self.start(parent.context, new, workflow))
        elif record.was_cut_short:
            submit = await self._resumer.prepare_member(parent.context, record)
            record = parent.start_member(name, lambda _earlier: submit())
        await parent.follow(name, record)
        return record

    def _usage_so_far(self, record: JobRecord) -> Usage | None:
        """Return what a job's agents have used before it was resumed. After a crash, only its members know."""
        members = [each for each in self._store.members(record) if each.step] if record.seq else []
        return total_usage(map(self._usage_so_far, members)) if members else record.usage

    def _check_members(self, context: JobContext, question: Question, record: JobRecord) -> None:
        """Raise if an unfinished member's agent cannot be asked now. Its step would end as a failure, for good."""
        members = [each for each in self._store.members(record) if each.step and each.was_cut_short]
        askers = [each for each in members if each.kind not in self._kinds]
        for agent in dict.fromkeys(each.label or each.agent for each in askers):
            self._services.executor.check(question.asked_in(context).with_params(agent=agent))

    async def _run(
        self, context: JobContext, workflow: Workflow[Any, Any], job: ActiveJob, *, is_resumed: bool
    ) -> None:
        job.start()  # it takes no slot: only its steps run anything
        question = workflow.request.question
        template = replace(
            question.asked_in(context),
            summary=question.params.prompt,
            parent=job.id,
            roster=Roster(workflow.request.agents),
        )
        journal = Journal(job, self._store.step_results(job.record.seq) if is_resumed else {})
        members = self._store.members(job.record) if is_resumed else []
        save = partial(self._results.save, job.record, workflow.result)
        steps = Steps(self._services, journal, members, template, save)
        try:
            await workflow.run(steps)
        finally:
            try:
                await steps.end_members()
            finally:
                last_save = save()
        await self._store.database.wait_unless_locked(last_save)
