"""The step that gives Parley its own evidence: a command, run on clean copies of the trees that a change calls for."""

import asyncio
import contextlib
import hashlib
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from parley_common.config import Config
from parley_daemon.config.caller import Caller
from parley_daemon.jobs.groups.journal import Journal
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.running.scheduler import Scheduler
from parley_daemon.steps.check_run import CheckReport, CheckRun, as_baseline
from parley_daemon.steps.collecting.collector import Options
from parley_daemon.steps.editing import Delegate
from parley_daemon.steps.evidence.kept_runs import KeptRuns
from parley_daemon.steps.evidence.observing import RunRequest
from parley_daemon.steps.evidence.scripts import called_scripts
from parley_daemon.steps.evidence.trees import SplitChange, split_change
from parley_daemon.steps.evidence.weighing import Weighed, Weigher
from parley_daemon.steps.obstacles import finds_no_command
from parley_daemon.system.platforms import usable_cores
from parley_daemon.system.sandbox.ports import PortLocks
from parley_daemon.system.tasks import in_thread
from parley_daemon.system.wording import counted, some_of
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.copy import Workspace
from parley_protocol.delegation import Check, CheckStatus

OUTCOMES: dict[CheckStatus, str] = {
    "passed": "passed the check",
    "passed_with_changed_tests": "passed the check only with its changes to the tests",
    "failed": "failed the check",
    "not_run": "could not be checked",
}

TakeSlot = Callable[[], contextlib.AbstractAsyncContextManager[None]]


class CheckSlots:
    """Lets one check run for each core. Checks do not take the agents' slots, so no question waits for one."""

    def __init__(self, port_locks: PortLocks) -> None:
        limits = Config(max_jobs=usable_cores())
        self._scheduler = Scheduler(lambda: limits)
        self._port_locks = port_locks

    @contextlib.asynccontextmanager
    async def slot(self, caller: Caller, ports: list[int]) -> AsyncIterator[None]:
        """Wait for a slot, and until no other command uses those ports."""
        async with self._port_locks.holding(ports), self._scheduler.slot(caller.id, "", caller.depth):
            yield


class CheckSetup(Struct, frozen=True, kw_only=True):
    """A command, and how it is run."""

    command: str
    commands: CommandRunner
    reports: Sequence[str]
    warning: str | None
    """Why a run may not be of the copy's code."""
    kept: KeptRuns | None


class CheckRunner:
    """Runs one command on the trees of one snapshot. It borrows a copy for each run, and resets that first.

    A run is named after its tree and its tests. So one that several candidates need is made once.
    """

    def __init__(self, journal: Journal, take_slot: TakeSlot, setup: CheckSetup, snapshot_tree: str) -> None:
        self.command = setup.command
        self.on_run: Callable[[str], None] = lambda _subject: None
        """Called when a run begins, with what it is of."""
        self._journal = journal
        self._take_slot = take_slot
        self._setup = setup
        self._untouched = RunRequest(tree=snapshot_tree, subject="the untouched checkout")
        self._running: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def baseline(self) -> Check | None:
        """The result on the untouched snapshot, once there is one."""
        report = self._journal.result(self._name(self._untouched), _Outcome)
        return as_baseline(report.check) if report else None

    async def take_baseline(self, workspace: Workspace, lender: Delegate | None = None) -> Check:
        """Return the result on the untouched snapshot. `lender` owns the copy, if anyone."""
        return as_baseline((await self.report(workspace, self._untouched, lender.job if lender else None)).check)

    async def weigh(self, workspace: Workspace, base: str, change: str, member: ActiveJob | None = None) -> Weighed:
        """Find out what the tests show about the change from one tree to another. `member` owns the copy, if anyone."""
        run_check = partial(self.report, workspace, member=member)
        return await Weigher(run_check, await self.split(workspace, base, change), self.command).weigh()

    async def split(self, workspace: Workspace, base: str, change: str) -> SplitChange:
        """Split the change from one tree to another into its code and its tests."""
        workspace.folder.mkdir(exist_ok=True)
        store = workspace.snapshot.store
        return await split_change(
            store, base, change, self.command, self._folder(workspace), workspace.folder / "scratch"
        )

    async def check(self, delegate: Delegate) -> Check:
        """Check a delegate's edits. If they pass and change the tests, check them again without those changes."""
        workspace = delegate.workspace
        snapshot = workspace.snapshot
        tree = await delegate.tree()
        if tree == snapshot.tree:
            return await self.take_baseline(workspace, delegate)
        if not self._running[self._name(self._untouched)].locked():
            await self.take_baseline(workspace, delegate)
        own = await self.run(delegate, tree, "the patch")
        if own.status == "failed" and finds_no_command(own):
            baseline = await self.take_baseline(workspace, delegate)
            if finds_no_command(baseline):  # then it is not the patch that has removed the command
                return replace(own, status="not_run", note=baseline.note)
        if own.status != "passed":
            return own
        split = await self.split(workspace, snapshot.tree, tree)
        changed = [each.difference.before.path for each in split.tests if each.difference.before.exists]
        if not changed and not split.changes_harness:
            return own
        again = await self.run(delegate, split.trees["old_form"], "the patch without its changes to the tests")
        if again.status != "failed":
            return own if again.status == "passed" else again
        changed = changed or [each.difference.after.path for each in split.tests]
        note = f"It passes only with its own changes to {some_of(changed)}."
        return Check("passed_with_changed_tests", own.exit_code, f"Without those changes:\n{again.output}", note)

    async def run(self, delegate: Delegate, tree: str, subject: str) -> Check:
        """Run the command on any tree, in a delegate's copy. `subject` says in the trail what that tree is."""
        return (await self.report(delegate.workspace, RunRequest(tree=tree, subject=subject), delegate.job)).check

    async def report(self, workspace: Workspace, request: RunRequest, member: ActiveJob | None = None) -> CheckReport:
        """Return a run's results. It is made only if neither this job nor a kept run has them."""
        name = self._name(request)
        kept = self._setup.kept
        async with self._running[name]:
            report = self._journal.result(name, CheckReport) or (kept and await asyncio.to_thread(kept.get, name))
            if not report:
                report = await self._run_step(name, workspace, request, member)
                if kept:
                    await in_thread(kept.put, name, report)
        if member:
            for warning in report.warnings:
                member.warn(warning)
        return report

    async def _run_step(
        self, name: str, workspace: Workspace, request: RunRequest, member: ActiveJob | None
    ) -> CheckReport:
        setup = self._setup
        store = workspace.snapshot.store
        options = Options(
            scripts=request.scripts
            or (await called_scripts(store, request.tree, self.command, self._folder(workspace))).text,
            reports=setup.reports,
            only=request.only,
            patience=request.patience,
            is_known_to_hang=request.is_known_to_hang,
        )
        is_baseline = request is self._untouched
        subject = request.subject
        if request.only is not None:
            subject = f"{counted(len(request.only), 'test', 'tests')} on {subject}"
        if member:
            member.pause("waiting to run the check")
        async with self._take_slot():
            if member:
                member.start("running the check")
            self.on_run(subject.removesuffix(","))
            member_id = member.id if member and not is_baseline else None
            with self._journal.step(name, "check", member=member_id, target=self.command) as step:
                report = await CheckRun(self.command, setup.commands, workspace, setup.warning).on(
                    request.tree, options
                )
                check = as_baseline(report.check) if is_baseline else report.check
                await step.end(report, f"{subject} {OUTCOMES[check.status]}")
        return report

    def _name(self, request: RunRequest) -> str:
        only = None if request.only is None else sorted(test.id for test in request.only)
        digest = hashlib.sha256(ascii((self.command, only)).encode()).hexdigest()[:16]
        return f"check {request.tree} {digest} {request.repeat}"

    def _folder(self, workspace: Workspace) -> PurePosixPath:
        return PurePosixPath(self._setup.commands.cwd.relative_to(workspace.snapshot.checkout.root))


class _Outcome(Struct):
    """The part of a stored `CheckReport` that is quick to read."""

    check: Check
