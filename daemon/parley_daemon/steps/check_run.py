"""One run of a check on one tree, and what its exit code is worth.

A check gives what it would give in the user's terminal. Where it cannot, it is `not_run`, with the cause.
"""

import asyncio

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.steps import obstacles
from parley_daemon.steps.blind_spots import stale_output_warnings
from parley_daemon.steps.collecting.collector import Collected, Collector, Options
from parley_daemon.steps.collecting.results import Results
from parley_daemon.system.tasks import in_thread
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.commands import CommandRunner, Outcome
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.patches.patch import differences
from parley_daemon.workspaces.provided.bytecode import provide_bytecode
from parley_daemon.workspaces.provided.manifests import changed_manifests
from parley_daemon.workspaces.provided.outside_code import missing_from_copy
from parley_protocol.delegation import Check

_QUOTED_CHARACTERS = 300


class CheckReport(Struct, frozen=True, kw_only=True):
    """One run of a check: its outcome as a whole, and that of each test."""

    check: Check
    results: Results
    warnings: list[str] = []
    seconds: float = 0
    longest_silence: float = 0

    @property
    def has_hung(self) -> bool:
        return self.check.status == "failed" and self.check.exit_code is None


class CheckRun:
    """Resets a copy, runs the project's `setup` in it if need be, and then the check."""

    def __init__(self, command: str, commands: CommandRunner, workspace: Workspace, outside_code: str | None) -> None:
        """`outside_code` says why the command may run other code than the copy's."""
        self._command = command
        self._commands = commands
        self._workspace = workspace
        self._outside_code = outside_code

    async def on(self, tree: str, options: Options) -> CheckReport:
        workspace = self._workspace
        snapshot = workspace.snapshot
        await workspace.reset(tree)
        changes = [] if tree == snapshot.tree else await differences(snapshot.store, snapshot.tree, tree)
        changed = [side.path for each in changes for side in (each.before, each.after)]
        paths = [*snapshot.checkout.files, *changed]
        manifests = await asyncio.to_thread(changed_manifests, paths, snapshot.checkout.root, workspace.files)
        view = workspace.view
        if not self._commands.is_moved:  # pytest's bytecode names the path of its source
            await in_thread(provide_bytecode, snapshot.checkout.files, view.original, view.copy)
        if manifests and (setup := self._commands.config.setup):
            view = replace(view, virtual_env=None)  # the user's own environment must stay as it is
            outcome = await self._commands.with_network().run(setup, view)
            if outcome.exit_code != 0:
                return CheckReport(check=self._failed_setup(setup, outcome), results=Results())

        options = replace(options, build_output=snapshot.checkout.ignored.products)
        collected = await Collector(self._commands, view, self._command, options).run()
        check = await asyncio.to_thread(self._weigh, collected, manifests)
        warnings = [f"There are no results for each test. {why}" for why in collected.results.unsupported]
        if check.status != "not_run":
            warnings += await asyncio.to_thread(stale_output_warnings, workspace, changed)
        return CheckReport(
            check=check,
            results=collected.results,
            warnings=warnings,
            seconds=collected.seconds,
            longest_silence=collected.longest_silence,
        )

    def _weigh(self, collected: Collected, manifests: list[str]) -> Check:
        exit_code, output, has_started = collected.outcome
        if problem := self._workspace.dependencies.problem():
            return Check("not_run", exit_code if has_started else None, output, problem)
        if not has_started:
            return Check("not_run", None, output, f"The sandbox could not start it: {_last_line(output)}")
        if exit_code is None:
            seconds = (
                self._commands.timeout if collected.seconds >= self._commands.timeout else round(collected.seconds)
            )
            return Check("failed", None, output, f"It did not end within {seconds:g} s.")
        if exit_code:
            return Check("failed", exit_code, output, " ".join(self._hints(output, manifests)) or None)
        if failure := _hidden_failure(collected):
            return Check("failed", 0, output, f"It exited with 0, but {failure}.")
        is_confined = self._commands.walls is not None
        if reason := self._outside_code or (None if is_confined else missing_from_copy(self._workspace.view)):
            return Check("not_run", 0, output, f"It exited with 0, but may have run other code. {reason}")
        return Check("passed", 0, output)

    def _hints(self, output: str, manifests: list[str]) -> list[str]:
        """Return what, besides the code, may have made the check fail."""
        config = self._commands.config
        snapshot = self._workspace.snapshot
        hints = obstacles.left_out_hints(output, snapshot.checkout.ignored.left_out)
        if self._commands.walls:
            hints += obstacles.sandbox_hints(output, config, list(snapshot.frozen.shared))
        if manifests and not config.setup:
            hints.append(
                f"The patch changes {some_of(manifests)}, and nothing has installed what that may add. "
                "`setup` in this project's table in config.toml would."
            )
        return hints

    def _failed_setup(self, setup: str, outcome: Outcome) -> Check:
        """Return the result where `setup` has failed. That is the patch's fault, unless it had no way to work."""
        exit_code, output, has_started = outcome
        check = Check(
            "failed", exit_code, output, f"The project's setup, `{setup}`, failed before the check could run."
        )
        is_blocked = obstacles.lacks_the_network(output) or obstacles.finds_no_command(check)
        if exit_code is None or not has_started or is_blocked:
            return replace(check, status="not_run", note=f"{check.note} {_last_line(output)}".strip())
        return check


def as_baseline(check: Check) -> Check:
    """Return the result of a run on the untouched checkout. A command that is missing there has not run."""
    if check.status == "failed" and obstacles.finds_no_command(check):
        note = f"It cannot run on your untouched checkout: {_last_line(check.output)}"
        return replace(check, status="not_run", note=note)
    return check


def _hidden_failure(collected: Collected) -> str | None:
    """Return what shows that a run has not passed, whatever its exit code."""
    results = collected.results
    if failed := [test.id for test in results.failures]:
        return f"{some_of(failed, 3)} failed"
    if units := [each.unit or "the tests" for each in results.load_failures]:
        return f"{some_of(units, 3)} could not be loaded"
    if results.unfinished:
        return f"{some_of(results.unfinished)} stopped before it had run all its tests"
    if collected.hidden_exit_code:
        return f"the command before the last `|` exited with {collected.hidden_exit_code}"
    return None


def _last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:_QUOTED_CHARACTERS]
