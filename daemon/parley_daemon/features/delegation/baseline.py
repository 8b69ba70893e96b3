"""Runs the check on the untouched checkout: agents are told its result, and the user at once if it cannot run."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from parley_daemon.steps.blind_spots import withheld_variables_warnings
from parley_daemon.steps.checking import CheckRunner
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.steps import Steps
from parley_daemon.system.tasks import together, uninterrupted
from parley_daemon.workspaces.copy import Workspace
from parley_protocol.delegation import Delegation

_HEAD_START_SECONDS = 15


class Baseline:
    """The first check of a delegation. If it is quick, the first candidate gets its copy, and need not make one."""

    def __init__(
        self, steps: Steps, copies: Copies, runner: CheckRunner, result: Delegation, save: Callable[[], None]
    ) -> None:
        self._steps = steps
        self._copies = copies
        self._runner = runner
        self._result = result
        self._save = save
        self._heir: Workspace | None = None
        self._has_run = asyncio.Event()
        self._task: asyncio.Task[object] | None = None

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Run it in the background. It is cancelled if the block ends first."""
        task = self._task = asyncio.create_task(together(self._run_check(), self._warn_of_withheld_variables()))

        async def stop() -> None:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

        try:
            yield
        finally:
            await uninterrupted(stop())

    async def wait(self) -> None:
        assert self._task
        await self._task

    async def wait_briefly(self, heir: Workspace | None) -> None:
        """Wait for the check, unless it is a slow one. If it ends in time, its files move to the empty copy `heir`."""
        self._heir = heir or self._heir
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._has_run.wait(), _HEAD_START_SECONDS)
        finally:
            if heir:
                self._heir = None

    async def _run_check(self) -> None:
        try:
            async with self._copies.new("baseline", self._runner.command) as workspace:
                check = await self._runner.take_baseline(workspace)
                if self._heir and workspace.files.exists():
                    self._heir.take_files_of(workspace)
                self._has_run.set()
        finally:
            self._has_run.set()
        if check.status == "not_run":
            self._steps.set_stage(f"The check could not run. {check.note}")
            self._warn([f"The check could not run. {check.note}"])
        elif check.note:
            self._warn([f"The check fails on your untouched checkout. {check.note}"])
        self._save()

    async def _warn_of_withheld_variables(self) -> None:
        self._warn(await withheld_variables_warnings(self._copies.snapshot, self._copies.source.commands))

    def _warn(self, warnings: list[str]) -> None:
        self._result.warnings += [each for each in warnings if each not in self._result.warnings]
        self._save()
