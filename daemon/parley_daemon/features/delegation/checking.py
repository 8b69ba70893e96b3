"""Parley's own evidence: the check, run on a clean copy with nothing but a candidate's patch."""

import asyncio
from pathlib import PurePosixPath

from parley_daemon.features.delegation.changed_tests import changed_tests
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.patches.patch import differences, reverting, tree_with
from parley_protocol.delegation import Check


class Checker:
    """Runs one command on the trees of one snapshot. It borrows a copy for each run, and resets that first."""

    def __init__(self, command: str, runner: CommandRunner, warning: str | None) -> None:
        """`warning` says why a run may not be of the copy's code."""
        self.command = command
        self.baseline: Check | None = None
        self._runner = runner
        self.warning = warning
        self._taking_baseline = asyncio.Lock()

    async def take_baseline(self, workspace: Workspace) -> Check:
        """The check on the untouched snapshot, which is run only once."""
        async with self._taking_baseline:
            self.baseline = self.baseline or await self.run(workspace, workspace.snapshot.tree)
        return self.baseline

    async def check(self, workspace: Workspace, tree: str) -> Check:
        snapshot = workspace.snapshot
        if tree == snapshot.tree:
            return await self.take_baseline(workspace)
        if not self._taking_baseline.locked():
            await self.take_baseline(workspace)
        own = await self.run(workspace, tree)
        if own.status != "passed":
            return own
        folder = PurePosixPath(self._runner.cwd.relative_to(snapshot.checkout.root))
        changed = changed_tests(await differences(snapshot.store, snapshot.tree, tree), self.command, folder)
        if not changed:
            return own
        restored = await tree_with(snapshot.store, tree, reverting(changed), workspace.folder / "scratch")
        again = await self.run(workspace, restored)
        if again.status == "passed":
            return own
        note = f"It passes only with its own changes to {some_of([each.before.path for each in changed])}."
        return Check("passed_with_changed_tests", own.exit_code, f"Without those changes:\n{again.output}", note)

    async def run(self, workspace: Workspace, tree: str) -> Check:
        await workspace.reset(tree)
        exit_code, output = await self._runner.run(self.command, workspace.view)
        if exit_code is None:
            return Check("failed", None, output, f"It did not end within {self._runner.timeout:g} s.")
        if exit_code:
            return Check("failed", exit_code, output)
        if self.warning:
            return Check("not_run", 0, output, f"It exited with 0, but may have run other code. {self.warning}")
        return Check("passed", 0, output)
