"""Sets up what delegated work needs: a snapshot of the checkout, copies of it, and a way to run commands in them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from msgspec import Struct

from parley_daemon.agents.launch.confinement import Confinement
from parley_daemon.agents.turn import Turn
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.system.environment import child_environment
from parley_daemon.system.tasks import in_thread, uninterrupted
from parley_daemon.system.wording import refusal, some_of
from parley_daemon.workspaces.checkout import Checkout, survey
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.copy import Edits, Workspace, removed_afterwards
from parley_daemon.workspaces.git import Git, repository_root
from parley_daemon.workspaces.outside_code import OutsideCode, find_outside_code
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_daemon.workspaces.snapshot import MakeTree, Snapshot, files_as_they_are, snapshot_of
from parley_protocol.errors import Code, ParleyError

OnEdits = Callable[[Edits], None]


class Site(Struct, frozen=True):
    """A checkout in which work can be delegated. `git` runs at its root."""

    git: Git
    checkout: Checkout
    commands: CommandRunner


class Workspaces:
    """Makes snapshots and copies under PARLEY_HOME, and stores the edits that are made in them."""

    def __init__(self, settings: SettingsFile, confinement: Confinement, patches: PatchStore, runs: Path) -> None:
        self.patches = patches
        self.runs = runs
        self._settings = settings
        self._confinement = confinement

    async def examine(self, caller: Caller, cwd: Path, *, command_timeout: float) -> Site:
        """Raises if no copy can be made of the checkout that has `cwd`."""
        git = Git(cwd, caller.env, self.runs)
        root = caller.folder(str(await repository_root(git)))
        if Path(caller.env.get("HOME") or Path.home()).resolve().is_relative_to(root):
            raise refusal(f"The repository at {root} holds your whole HOME.", "Work in a repository of its own.")
        if self._settings.home.path.resolve().is_relative_to(root):
            raise refusal(f"PARLEY_HOME lies inside the repository at {root}.", "Set it to a folder outside.")
        git = git.at_root(root)
        checkout = await survey(git, caller.env, self._settings.read().config.workspace_include)
        if any(cwd.is_relative_to(root / path) for path in (*checkout.ignored.provided, *checkout.ignored.left_out)):
            raise refusal(f"git ignores {cwd}, so no patch could have its files.", "Work in a folder that git tracks.")
        return Site(git, checkout, await self.command_runner(caller, cwd, command_timeout))

    async def command_runner(self, caller: Caller, cwd: Path, timeout: float) -> CommandRunner:
        env = child_environment(caller.env, {}, caller.depth + 1, cwd)
        walls = await self._confinement.walls(Turn(prompt="", cwd=cwd, env=env))
        return CommandRunner(cwd, env, walls, self._settings.read().config.commands, self.runs, timeout)

    async def check_commands_may_run(self, caller: Caller, site: Site, purpose: str) -> None:
        if site.commands.walls is not None:
            return
        if self._settings.read().config.sandbox != "off":
            found = await self._confinement.availability(site.commands.env)
            message = f"{purpose} runs an agent's code, and there is no sandbox to run it in. {found.problem}"
            cure = f'{found.cure} To run it unconfined instead, set `sandbox = "off"` in config.toml.'
            raise ParleyError.failure(Code.FORBIDDEN, message, cure)
        caller.check_access("write")

    def snapshot(
        self, site: Site, job_id: str, make_tree: MakeTree = files_as_they_are
    ) -> contextlib.AbstractAsyncContextManager[Snapshot]:
        backend = site.commands.walls.backend if site.commands.walls else None
        return snapshot_of(site.checkout, site.git, self._settings.home.workspaces / job_id, backend, make_tree)

    async def outside_code(self, site: Site, snapshot: Snapshot, command: str) -> OutsideCode:
        return await asyncio.to_thread(find_outside_code, snapshot, command, site.commands.cwd, site.commands.env)

    def copy(
        self, snapshot: Snapshot, name: str, outside_code: OutsideCode
    ) -> contextlib.AbstractAsyncContextManager[Workspace]:
        """It is empty until it is reset. One that an agent edits must have the name of that agent's job."""
        return removed_afterwards(Workspace(snapshot, name, self.runs, outside_code.python_path))

    @contextlib.asynccontextmanager
    async def editing(self, job: ActiveJob, workspace: Workspace, on_stored: OnEdits) -> AsyncIterator[None]:
        """However the block ends, the copy's edits become the job's patch."""

        async def store() -> None:
            edits = await workspace.edits()
            await in_thread(self.patches.save, job.id, workspace.view.original, edits.patch)
            job.record.changed_files = []
            job.note_changed_files(file.path for file in edits.patch.files)
            if edits.ignored:
                job.warn(f"git ignores these new files, so the patch lacks them: {some_of(edits.ignored)}.")
            on_stored(edits)
            await job.save_now()
            workspace.end_editing()

        workspace.begin_editing()
        try:
            yield
        finally:
            await uninterrupted(store())
