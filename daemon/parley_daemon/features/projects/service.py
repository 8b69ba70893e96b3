"""Decides which check `parley init` tries, and for which folder, and starts that job."""

import asyncio
import shlex
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from parley_common.config import ProjectConfig
from parley_common.toml_edits import table_text
from parley_common.worktrees import in_main_worktree
from parley_daemon.config.caller import Caller
from parley_daemon.config.projects import tables_by_folder
from parley_daemon.features.projects.proposals import propose_checks
from parley_daemon.features.projects.run import InitRequest, InitRun
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.request import Question, working_folder
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.steps.sources import CopySource, Sources
from parley_daemon.steps.workflow import Workflows
from parley_daemon.system.repository import folders_to_root
from parley_daemon.system.wording import refusal
from parley_protocol.agents import RunParams
from parley_protocol.codec import repair
from parley_protocol.delegation import InitParams, ProjectInit
from parley_protocol.errors import Code, ParleyError


class _Choice(Struct, frozen=True):
    """A check, and the folder that it is for. `proposals` is empty if it is the user's own."""

    folder: Path
    check: str
    proposals: list[str] = []


class ProjectService:
    """Answers `delegation.init`."""

    def __init__(self, workflows: Workflows, sources: Sources) -> None:
        self._workflows = workflows
        self._sources = sources
        workflows.register(InitRun, self._restore)

    async def start(self, context: JobContext, params: InitParams) -> ActiveJob:
        """Start trying a check."""
        _check_may_configure(context.caller)
        if params.check is not None and (not params.check.strip() or "\0" in params.check):
            raise ParleyError.invalid_params("the check is no command. Give one, such as your tests, or leave it out.")
        cwd = context.caller.folder(params.cwd)
        choice = _Choice(cwd, params.check.strip()) if params.check else await asyncio.to_thread(_choose, context, cwd)
        context = context.in_project(choice.folder)
        existing = _own_table(context, choice.folder)
        _raise_if_table_is_broken(context, is_check_replaced=existing is not None and params.check is not None)
        request = InitRequest(
            question=Question(params=RunParams(prompt=choice.check, cwd=str(choice.folder))),
            agents=[],
            table=existing or _name_for(choice.folder, context.caller),
            keys={"check": choice.check} | ({} if existing else _keys_from_above(context)),
            check_timeout=params.check_timeout,
            dry_run=params.dry_run,
        )
        source = await self._source(context, request, is_proposal=bool(choice.proposals))
        record = InitRun.new_record(context, request)
        result = ProjectInit(
            job_id=record.job_id,
            config=repair(str(context.home.config)),
            table=table_text("projects", request.table, request.keys),
            check_command=choice.check,
            other_checks=choice.proposals[1:],
            warnings=context.settings.warnings,
        )
        return self._workflows.start(context, record, InitRun(request, result, source))

    def get(self, job_id: str) -> ProjectInit:
        return self._workflows.result(job_id, ProjectInit)

    async def _restore(self, context: JobContext, request: InitRequest, result: ProjectInit) -> InitRun:
        _check_may_configure(context.caller)
        folder = working_folder(context, request.question.params)
        is_proposal = result.check_command in propose_checks(folder, context.caller.env.get("PATH"))
        return InitRun(request, result, await self._source(context, request, is_proposal=is_proposal))

    async def _source(self, context: JobContext, request: InitRequest, *, is_proposal: bool) -> CopySource:
        """Return the checkout to copy. Raises if a check that the user has not seen would run with no sandbox."""
        folder = working_folder(context, request.question.params)
        context = context.in_project(folder)
        source = await self._sources.examine(context, folder, command_timeout=request.check_timeout)
        await self._sources.check_commands_may_run(context, source, "A check")
        if is_proposal and source.backend is None:
            check = request.question.params.prompt
            message = f"The project's files suggest `{check}`, but there is no sandbox to try it in."
            cure = f"To run it unconfined, run this in {repair(str(folder))}: parley init --check {shlex.quote(check)}"
            raise ParleyError.failure(Code.FORBIDDEN, message, cure)
        return source


def _check_may_configure(caller: Caller) -> None:
    """Raise if the session has limits, as every MCP host's has. No setting lifts this."""
    if caller.roots is not None or caller.max_access == "read":
        message = "This session may not write a project's table in config.toml."
        raise ParleyError.failure(Code.FORBIDDEN, message, "The user can run `parley init` in a terminal.")


def _choose(context: JobContext, cwd: Path) -> _Choice:
    """Return the check of the nearest folder, up to the repository's root, that has one or whose files suggest one."""
    for folder in folders_to_root(cwd):
        project = context.in_project(folder).project
        if project and _own_table(context, folder) and (check := project.default_check()):
            return _Choice(folder, check)
        if proposals := propose_checks(folder, context.caller.env.get("PATH")):
            return _Choice(folder, proposals[0], proposals)
    message = f"Nothing in {repair(str(cwd))} says how its tests are run."
    raise refusal(message, "Name the command: parley init --check COMMAND", "no_check")


def _own_table(context: JobContext, folder: Path) -> str | None:
    """Return the name of the table for this very folder, if there is one."""
    tables = tables_by_folder(context.config, context.caller.env)
    names = tables.get(folder) or tables.get(in_main_worktree(folder))
    return names[0] if names else None


def _raise_if_table_is_broken(context: JobContext, *, is_check_replaced: bool) -> None:
    """Raise if the check would be tried under other settings than the user meant."""
    for key, why in context.project.broken.items() if context.project else ():
        if not (key == "check" and is_check_replaced):
            raise ParleyError.failure(Code.CONFIGURATION, why, "Correct the file, and run `parley init` again.")


def _name_for(folder: Path, caller: Caller) -> str:
    """Return the name of a new table. It is that of the main worktree, so that it outlasts a linked one."""
    path = in_main_worktree(folder)
    user_home = Path(caller.env.get("HOME") or Path.home()).resolve()
    name = str("~" / path.relative_to(user_home) if path.is_relative_to(user_home) else path)
    if repair(name) != name:
        raise refusal(f"The path {repair(name)} is not UTF-8, so config.toml cannot name it.", "Rename the folder.")
    return name


def _keys_from_above(context: JobContext) -> dict[str, Any]:
    """Return what the table of a folder above sets. A new table takes that one's place, and must not drop them."""
    if context.project is None:
        return {}
    config = context.settings.config
    without_table = asdict(ProjectConfig(**asdict(config.commands), workspace_include=config.workspace_include))
    values = asdict(context.project.config)
    return {key: value for key, value in values.items() if key != "check" and value != without_table[key]}
