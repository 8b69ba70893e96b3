"""What a workflow can do: ask an agent, have one edit a copy, and run a check."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.jobs.groups.group import JobGroup
from parley_daemon.jobs.groups.journal import Journal
from parley_daemon.jobs.inputs.request import JobRequest
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import CUT_SHORT, JobRecord
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.jobs.service import JobService
from parley_daemon.steps import asking
from parley_daemon.steps.checking import CheckRunner, CheckSetup, CheckSlots
from parley_daemon.steps.collecting.report_files import from_root
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.editing import Delegate
from parley_daemon.steps.evidence.kept_runs import KeptRuns
from parley_daemon.steps.sources import CopySource, Sources
from parley_daemon.system.log import explain
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_daemon.workspaces.snapshot import MakeTree, files_as_they_are, put_away, reopen_snapshot, take_snapshot
from parley_protocol.errors import ParleyError
from parley_protocol.panels import Contribution


class StepServices(Struct, frozen=True):
    """The parts of the daemon that steps use."""

    jobs: JobService
    executor: Executor
    sources: Sources
    patches: PatchStore
    check_slots: CheckSlots


class Steps(JobGroup):
    """The steps of one running workflow.

    Each step has a name that is unique within the job, and the same each time that the job is resumed.
    """

    def __init__(
        self,
        services: StepServices,
        journal: Journal,
        earlier_members: Iterable[JobRecord],
        template: JobRequest,
        save: Callable[[], object],
    ) -> None:
        """`template` is each member's request, but for its agent and prompt. `save` stores the result so far."""
        super().__init__(services.jobs, journal, earlier_members)
        self.context = template.context
        self.sources = services.sources
        self.patches = services.patches
        self.save = save
        self._services = services
        self._template = template

    async def ask(
        self,
        name: str,
        agent: str,
        prompt: str,
        *,
        conversation: str | None = None,
        workspace: WorkspaceView | None = None,
        must_not_write: bool = False,
    ) -> Contribution:
        """Ask an agent, and return its answer or its failure. `workspace` is a copy for it to read."""
        request = self._template.with_params(agent=agent, prompt=prompt, conversation=conversation)
        request = replace(request, step=name, workspace=workspace, must_not_write=must_not_write)
        return await asking.ask(self, name, agent, request)

    @contextlib.asynccontextmanager
    async def snapshot(self, source: CopySource, make_tree: MakeTree = files_as_they_are) -> AsyncIterator[Copies]:
        """Fix the checkout as it is now, for making copies of. A resumed job gets the snapshot that it had."""
        folder = self.context.home.workspaces / self.job.id
        kept = self.patches.path(self.job.id, "snapshot")
        will_be_needed = False
        try:
            if kept.exists():
                snapshot = await in_thread(reopen_snapshot, source.checkout, source.git, folder, source.backend, kept)
            else:
                snapshot = await take_snapshot(source.checkout, source.git, folder, source.backend, make_tree)
            try:
                yield Copies(source, snapshot)
            finally:
                await self.end_members()  # each stores its patch, for which it needs the snapshot
        except asyncio.CancelledError:
            will_be_needed = self.job.record.has_request
            raise
        except (ParleyError, OSError) as error:
            will_be_needed = self.job.record.has_request and explain(error).error_type in CUT_SHORT
            raise
        finally:
            await in_thread(put_away, folder, kept if will_be_needed else None)

    def start_delegate(
        self,
        name: str,
        agent: str,
        copies: Copies,
        work: Callable[[Delegate], Awaitable[None]],
        *,
        task: str,
        summary: str = "",
        command: str = "",
        may_repeat_an_agent: bool = False,
    ) -> JobRecord:
        """Start a member in which `work` has the agent edit a copy of its own. Await `follow` for its end.

        `command` is the check, if that is known already. With `may_repeat_an_agent`, the member's fallback may be an
        agent that has another place in the workflow.
        """
        request = replace(self._template.with_params(agent=agent), step=name, is_delegate=True)
        if may_repeat_an_agent:
            request = replace(request, roster=None)

        async def run(member: ActiveJob) -> None:
            async with copies.new(member.id, command) as workspace:
                in_copy = replace(request, workspace=workspace.view)
                await work(
                    Delegate(self.journal, self._services.executor, self.patches, member, in_copy, copies, workspace)
                )

        def submit(earlier: JobRecord | None) -> ActiveJob:
            record = earlier.reopened() if earlier else JobRecord.new("candidate", agent, copies.source.commands.cwd)
            record.parent = self.job.id
            record.step = name
            record.summary = record.summary or summary
            member = self.jobs.submit_work(self.context, record, task, run)
            member.steering.is_open = True
            return member

        record = self.start_member(name, submit)
        if request.roster and record.agent != agent.partition(":")[0]:
            request.roster.take(record.agent, agent)
        return record

    async def check_runner(
        self, copies: Copies, command: str, *, keeps_runs: bool = False, untouched: str = ""
    ) -> CheckRunner:
        """Return what runs that command on copies, as steps of this job.

        With `keeps_runs`, it shares its results with later jobs, and uses those of earlier ones. `untouched` is
        the tree that patches start from, if that is not the snapshot's.
        """
        commands = copies.source.commands
        outside = await copies.outside_code(command)
        project = self.context.project
        cwd = commands.cwd.relative_to(copies.snapshot.checkout.root)
        reports = from_root(project.config.reports, cwd) if project else []
        kept = None
        if keeps_runs:
            folder = self.context.home.cache / "checks"
            kept = await asyncio.to_thread(KeptRuns.open, folder, copies.snapshot, commands, outside, reports)
        setup = CheckSetup(command=command, commands=commands, reports=reports, warning=outside.warning, kept=kept)
        slot = partial(self._services.check_slots.slot, self.context.caller, commands.config.ports)
        return CheckRunner(self.journal, slot, setup, untouched or copies.snapshot.tree)
