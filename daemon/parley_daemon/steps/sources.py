"""Finds out whether copies can be made of a checkout, and how commands would run in them."""

from pathlib import Path

from msgspec import Struct

from parley_daemon.agents.launch.confinement import Confinement
from parley_daemon.agents.turn import Turn
from parley_daemon.jobs.context import JobContext
from parley_daemon.system.environment import child_environment
from parley_daemon.system.sandbox.policy import Backend
from parley_daemon.system.sandbox.selection import Sandboxes
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.checkout import Checkout, survey
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.git import Git, repository_root
from parley_protocol.errors import Code, ParleyError


class CopySource(Struct, frozen=True):
    """A checkout of which copies can be made. `git` runs at its root."""

    git: Git
    checkout: Checkout
    commands: CommandRunner

    @property
    def backend(self) -> Backend | None:
        """The sandbox in which commands run, if any."""
        return self.commands.walls.backend if self.commands.walls else None


class Sources:
    """Examines checkouts for a caller. It writes nothing."""

    def __init__(self, sandboxes: Sandboxes, runs: Path) -> None:
        self.runs = runs
        self._sandboxes = sandboxes

    async def examine(self, context: JobContext, cwd: Path, *, command_timeout: float) -> CopySource:
        """Return the checkout that holds `cwd`, or raise if no copy can be made of it."""
        caller = context.caller
        git = Git(cwd, caller.env, self.runs)
        root = caller.folder(str(await repository_root(git)))
        if Path(caller.env.get("HOME") or Path.home()).resolve().is_relative_to(root):
            raise refusal(
                f"The repository at {root} holds your whole HOME.",
                "Work in a repository of its own.",
                "not_a_repository",
            )
        if context.home.path.resolve().is_relative_to(root):
            raise refusal(
                f"PARLEY_HOME lies inside the repository at {root}.", "Set it to a folder outside.", "not_a_repository"
            )
        if not cwd.is_relative_to(root):
            message = f"{cwd} is not inside {root}, which git names as its checkout."
            raise refusal(message, "Work there, or unset GIT_WORK_TREE or `core.worktree`.", "not_a_repository")
        git = git.at_root(root)
        checkout = await survey(git, caller.env, context.config.workspace_include)
        if any(cwd.is_relative_to(root / path) for path in (*checkout.ignored.provided, *checkout.ignored.left_out)):
            raise refusal(f"git ignores {cwd}, so no patch could have its files.", "Work in a folder that git tracks.")
        return CopySource(git, checkout, await self.command_runner(context, cwd, command_timeout))

    async def command_runner(self, context: JobContext, cwd: Path, timeout: float) -> CommandRunner:
        """Return what runs the caller's commands in copies, in a sandbox where there is one."""
        env = child_environment(context.caller.env, {}, context.caller.depth + 1, cwd)
        walls = await self._confinement(context).walls(Turn(prompt="", cwd=cwd, env=env))
        return CommandRunner(cwd, env, walls, context.config.commands, self.runs, timeout)

    async def check_commands_may_run(self, context: JobContext, source: CopySource, purpose: str) -> None:
        """Raise if an agent's code would run with no sandbox, and the user has not allowed that."""
        if source.commands.walls is not None:
            return
        if context.config.sandbox != "off":
            found = await self._confinement(context).availability(source.commands.env)
            message = f"{purpose} runs untrusted code, and there is no sandbox to run it in. {found.problem}"
            cure = f'{found.cure} To run it unconfined instead, set `sandbox = "off"` in config.toml.'
            raise ParleyError.failure(Code.FORBIDDEN, message, cure)
        context.caller.check_access("write")

    def _confinement(self, context: JobContext) -> Confinement:
        return Confinement(context.config, context.home, self._sandboxes)
