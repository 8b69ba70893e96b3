"""The step that gives Parley its own evidence: a command, run on a clean copy with nothing but a patch."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import PurePosixPath

from msgspec.structs import replace

from parley_common.config import Config
from parley_daemon.config.caller import Caller
from parley_daemon.jobs.groups.journal import Journal
from parley_daemon.jobs.running.scheduler import Scheduler
from parley_daemon.steps.changed_tests import changed_tests
from parley_daemon.steps.check_run import CheckRun
from parley_daemon.steps.editing import Delegate
from parley_daemon.steps.obstacles import finds_no_command
from parley_daemon.system.platforms import usable_cores
from parley_daemon.system.sandbox.ports import PortLocks
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.manifests import changes_only_dependencies
from parley_daemon.workspaces.patches.patch import differences, reverting, tree_with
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


class CheckRunner:
    """Runs one command on the trees of one snapshot. It borrows a copy for each run, and resets that first."""

    def __init__(
        self, journal: Journal, take_slot: TakeSlot, command: str, commands: CommandRunner, warning: str | None
    ) -> None:
        """`warning` says why a run may not be of the copy's code."""
        self.command = command
        self._journal = journal
        self._take_slot = take_slot
        self._commands = commands
        self._warning = warning
        self._baseline_step = f"baseline of {command}"
        self._taking_baseline = asyncio.Lock()

    @property
    def baseline(self) -> Check | None:
        """The result on the untouched snapshot, once there is one."""
        return self._journal.result(self._baseline_step, Check)

    async def take_baseline(self, workspace: Workspace, lender: Delegate | None = None) -> Check:
        """Return the result on the untouched snapshot, which is run only once. `lender` owns the copy, if anyone."""
        async with self._taking_baseline:
            name = self._baseline_step
            return await self._run(name, workspace, workspace.snapshot.tree, lender, "the untouched checkout")

    async def check(self, delegate: Delegate) -> Check:
        """Check a delegate's edits. If they pass and change the tests, check them again without those changes."""
        name = f"{delegate.last_step} check"
        if earlier := self._journal.result(name, Check):
            return earlier
        check = await self._check_now(delegate)
        self._journal.keep(name, check)
        await self._journal.job.save_now()
        return check

    async def run(self, delegate: Delegate, tree: str, subject: str) -> Check:
        """Run the command on any tree, in a delegate's copy. `subject` says in the trail what that tree is."""
        return await self._run(f"{delegate.last_step} check of {subject}", delegate.workspace, tree, delegate, subject)

    async def _check_now(self, delegate: Delegate) -> Check:
        workspace = delegate.workspace
        snapshot = workspace.snapshot
        tree = await delegate.tree()
        if tree == snapshot.tree:
            return await self.take_baseline(workspace, delegate)
        if not self._taking_baseline.locked():
            await self.take_baseline(workspace, delegate)
        own = await self.run(delegate, tree, "the patch")
        if own.status == "failed" and finds_no_command(own):
            baseline = await self.take_baseline(workspace, delegate)
            if finds_no_command(baseline):  # then it is not the patch that has removed the command
                return replace(own, status="not_run", note=baseline.note)
        if own.status != "passed":
            return own
        folder = PurePosixPath(self._commands.cwd.relative_to(snapshot.checkout.root))
        changed = changed_tests(await differences(snapshot.store, snapshot.tree, tree), self.command, folder)
        changed = [each for each in changed if not await changes_only_dependencies(snapshot.store, each)]
        if not changed:
            return own
        restored = await tree_with(snapshot.store, tree, reverting(changed), workspace.folder / "scratch")
        again = await self.run(delegate, restored, "the patch without its changes to the tests")
        if again.status != "failed":
            return own if again.status == "passed" else again
        note = f"It passes only with its own changes to {some_of([each.before.path for each in changed])}."
        return Check("passed_with_changed_tests", own.exit_code, f"Without those changes:\n{again.output}", note)

    async def _run(self, name: str, workspace: Workspace, tree: str, delegate: Delegate | None, subject: str) -> Check:
        if earlier := self._journal.result(name, Check):
            return earlier
        is_baseline = name == self._baseline_step
        run = CheckRun(self.command, self._commands, workspace, self._warning)
        if delegate:
            delegate.job.pause("waiting to run the check")
        async with self._take_slot():
            if delegate:
                delegate.job.start("running the check")
            member = delegate.job.id if delegate and not is_baseline else None
            with self._journal.step(name, "check", member=member, target=self.command) as step:
                check = await run.on(tree, is_baseline=is_baseline)
                if delegate:
                    for warning in run.warnings:
                        delegate.job.warn(warning)
                await step.end(check, f"{subject} {OUTCOMES[check.status]}")
        return check
