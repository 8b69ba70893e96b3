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
from parley_daemon.steps.collecting.results import CaseResult
from parley_daemon.steps.evidence.kept_runs import KeptRuns
from parley_daemon.steps.evidence.observing import RunRequest, Sighting
from parley_daemon.steps.evidence.other_code import outcomes_on_other_code
from parley_daemon.steps.evidence.scripts import called_scripts
from parley_daemon.steps.evidence.trees import SplitChange, split_change
from parley_daemon.steps.evidence.weighing import Weighed, Weigher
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


class TreeTests(Struct, frozen=True):
    """Some tests, and the tree that has them."""

    tree: str
    tests: list[CaseResult]
    patience: float | None


class CheckRunner:
    """Runs one command on the trees of one snapshot. It borrows a copy for each run, and resets that first.

    A run is named after its tree and its tests. So one that several candidates need is made once.
    """

    def __init__(self, journal: Journal, take_slot: TakeSlot, setup: CheckSetup, untouched: str) -> None:
        self.command = setup.command
        self.test_files: Sequence[str] = ()
        """Files that are tests, though neither their names nor the command may show it."""
        self.on_run: Callable[[str], None] = lambda _subject: None
        """Called when a run begins, with what it is of."""
        self._journal = journal
        self._take_slot = take_slot
        self._setup = setup
        self._untouched = RunRequest(tree=untouched, subject="the untouched checkout")
        self._running: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def baseline(self) -> Check | None:
        """The result on the untouched snapshot, once there is one."""
        report = self._journal.result(self._name(self._untouched), _Outcome)
        return as_baseline(report.check) if report else None

    async def take_baseline(self, workspace: Workspace) -> Check:
        """Return the result on the untouched snapshot."""
        return as_baseline((await self.report(workspace, self._untouched)).check)

    async def weigh(
        self,
        workspace: Workspace,
        base: str,
        change: str,
        member: ActiveJob | None = None,
        *,
        is_thorough: bool = False,
    ) -> Weighed:
        """Find out what the tests show about the change from one tree to another. `member` owns the copy, if anyone."""
        run_check = partial(self.report, workspace, member=member)
        split = await self.split(workspace, base, change)
        return await Weigher(run_check, split, self.command, is_thorough=is_thorough).weigh()

    async def split(self, workspace: Workspace, base: str, change: str) -> SplitChange:
        """Split the change from one tree to another into its code and its tests."""
        workspace.folder.mkdir(exist_ok=True)
        store = workspace.snapshot.store
        scratch = workspace.folder / "scratch"
        return await split_change(store, base, change, self.command, self._folder(workspace), scratch, self.test_files)

    async def check_patch(self, workspace: Workspace, tree: str, member: ActiveJob | None = None) -> Weighed:
        """Weigh a patch to the untouched tree. Its `check` says if it passes only with its own changes to the tests."""
        weighed = await self.weigh(workspace, self._untouched.tree, tree, member)
        failure = weighed.failure_in_old_form
        files = [each.difference for each in weighed.split.tests]
        changed = [each.before.path for each in files if each.before.exists]
        if weighed.check.status != "passed" or not failure or not (changed or weighed.split.changes_harness):
            return weighed
        note = f"It passes only with its own changes to {some_of(changed or [each.after.path for each in files])}."
        output = f"Without those changes:\n{failure.output}"
        return replace(weighed, check=Check("passed_with_changed_tests", weighed.check.exit_code, output, note))

    async def try_tests(self, workspace: Workspace, tests: TreeTests, code: str, subject: str) -> dict[str, Sighting]:
        """Return the outcome of one tree's tests, by id, with the code of another tree."""
        split = await self.split(workspace, code, tests.tree)
        return await outcomes_on_other_code(
            partial(self.report, workspace), split, tests.tests, subject, tests.patience
        )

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
        is_baseline = name == self._name(self._untouched)
        subject = request.subject
        if request.only is not None:
            subject = f"{counted(len(request.only), 'test', 'tests')} on {subject}"
        if member:
            member.pause("waiting to run the check")
        async with self._journal.job.budget.in_time(), self._take_slot():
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
