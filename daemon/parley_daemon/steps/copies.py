"""Makes the private copies of one snapshot, in which agents edit and checks run."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from parley_daemon.steps.sources import CopySource
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.borrowed_objects import keep_borrowed_objects
from parley_daemon.workspaces.copy import Workspace, removed_afterwards
from parley_daemon.workspaces.patches.merging import Merger
from parley_daemon.workspaces.patches.patch import Edit
from parley_daemon.workspaces.patches.transaction import carry_out
from parley_daemon.workspaces.provided.outside_code import OutsideCode, find_outside_code
from parley_daemon.workspaces.snapshot import Snapshot


class Copies:
    """A snapshot, and the checkout that it was taken of."""

    def __init__(self, source: CopySource, snapshot: Snapshot) -> None:
        self.source = source
        self.snapshot = snapshot
        self._outside_code: dict[str, OutsideCode] = {}
        self._keeping = asyncio.Lock()
        self._has_own_objects = False

    async def prepare_for_edits(self) -> None:
        """Make sure that a patch can be taken from a copy, whatever then becomes of the user's repository."""
        snapshot = self.snapshot
        async with self._keeping:
            if not self._has_own_objects:
                await keep_borrowed_objects(snapshot.store, Path(snapshot.checkout.history.objects), snapshot.tree)
                self._has_own_objects = True

    async def outside_code(self, command: str) -> OutsideCode:
        """Return the ways in which that command, run in a copy, could run other code than the copy's."""
        if command not in self._outside_code:
            commands = self.source.commands
            found = await asyncio.to_thread(find_outside_code, self.snapshot, command, commands.cwd, commands.env)
            self._outside_code[command] = found
        return self._outside_code[command]

    @contextlib.asynccontextmanager
    async def new(self, name: str, command: str | None = None) -> AsyncIterator[Workspace]:
        """Make a copy for the length of the block. It is empty until it is reset.

        `command` is what will be run in it, if anything. A copy that an agent edits must have that agent's job id as
        its name, so that its edits find their job after a crash.
        """
        outside_code = OutsideCode() if command is None else await self.outside_code(command)
        workspace = Workspace(self.snapshot, name, self.source.commands.runs, outside_code)
        async with removed_afterwards(workspace):
            yield workspace

    async def tree_with_edits(self, workspace: Workspace, edits: Sequence[Edit], onto: str = "") -> str:
        """Merge a patch's edits into a tree, or else the snapshot, by way of that copy. Raises on a conflict."""
        onto = onto or self.snapshot.tree
        if not edits:
            return onto
        await workspace.reset(onto)
        writes = await Merger(workspace.files, self.source.git, self.source.commands.runs).plan(edits)
        await in_thread(carry_out, workspace.files, writes)
        return (await workspace.edits()).tree
