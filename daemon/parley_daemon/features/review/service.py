"""Starts a review as a panel, and keeps its dismissals."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.launch.preparation import agent_environment
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.features.delegation.workspaces import Site, Workspaces
from parley_daemon.features.panels.service import PanelService, StartedPanel
from parley_daemon.features.review import versions
from parley_daemon.features.review.changes import Changes
from parley_daemon.features.review.gate import gate_failures, required_reviewers
from parley_daemon.features.review.gathering import Gathered, Gatherer, from_patch
from parley_daemon.features.review.memory import Memory
from parley_daemon.features.review.reviewers import Brief
from parley_daemon.features.review.rules import read_rules
from parley_daemon.features.review.run import Copying, ReviewPlan, ReviewRun
from parley_daemon.features.review.selection import Selection
from parley_daemon.features.review.subject import Subject, find_subject
from parley_daemon.jobs.inputs.request import JobRequest, working_folder
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.storage.database import Database
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.checkout import without_files
from parley_daemon.workspaces.git import Git, repository_root
from parley_daemon.workspaces.snapshot import files_as_they_are
from parley_protocol.agents import RunParams
from parley_protocol.codec import repair
from parley_protocol.errors import ParleyError
from parley_protocol.reviews import Dismissals, DismissParams, Review, ReviewParams

_COMMAND_SECONDS = 300
_NO_FIT = "The patch fits neither your files nor HEAD"


class ReviewService:
    """Answers `panels.review`, `panels.dismiss` and `panels.dismissals`."""

    def __init__(
        self,
        settings: SettingsFile,
        database: Database,
        panels: PanelService,
        executor: Executor,
        workspaces: Workspaces,
    ) -> None:
        self._settings = settings
        self._database = database
        self._panels = panels
        self._executor = executor
        self._workspaces = workspaces

    async def start(self, caller: Caller, request: ReviewParams) -> StartedPanel[Review]:
        if request.cwd is None:
            raise ParleyError.invalid_params("a review needs a `cwd` inside a git repository.")
        if (request.reproduced_only or request.prover) and not request.prove:
            raise ParleyError.invalid_params("`reproduced_only` and `prover` need `prove`.")
        if request.reproduced_only and not request.fail_on:
            request = replace(request, fail_on="info")
        catalog = Catalog.current(self._settings)
        named = [catalog.find(name).label for name in request.agents]
        catalog.check_names(request.fallback)
        cwd = working_folder(caller, RunParams(prompt="Review", cwd=request.cwd), self._settings.home)
        git = await self._git_at_root(caller, cwd)
        subject = await find_subject(git, request)
        selection = Selection(git.cwd, cwd, request)
        changes = await self._gather(caller, git, subject, selection, request)
        review = Review(root=str(git.cwd), message="The review is under way.", left_out=changes.left_out)
        review.unreviewed = list(dict.fromkeys((*changes.patches, *changes.unread)))
        review.warnings = await _what_is_not_included(git, request, is_empty=not changes.parts)
        if not changes.parts:
            review.message = f"There are no changes {'that can be reviewed' if changes.left_out else 'to review'}."
            review.gate_failures = gate_failures(review, request)
            return StartedPanel(None, review)

        agents = self._panels.members(caller, named, prefer_read_only=True)
        rules = await read_rules(git, subject.base, changes.patches)
        params = RunParams(
            prompt=f"Review {subject.words}", cwd=review.root, timeout=request.timeout, fallback=request.fallback
        )
        text_of, copying = await self._version(caller, git, subject, changes, request, review)
        plan = ReviewPlan(
            params=request,
            root=git.cwd,
            changes=changes,
            selection=selection,
            brief=Brief(agents, required_reviewers(request, len(agents)), request.focus, rules),
            memory=await self._memory(git, subject.series),
            text_of=text_of,
            copying=copying,
            delegate=JobRequest(caller, params, is_delegate=True, with_notes=False),
            provers=_provers(catalog, caller, agents, request.prover) if request.prove else {},
            vendors={agent.label: agent.vendor for agent in (*catalog, *map(catalog.find, agents))},
            keep_days=self._settings.read().config.keep_days,
        )
        record = JobRecord.new("review", ",".join(agents), git.cwd)
        review.job_id = record.job_id
        review.gate_failures = ["The review has not ended."]
        run = ReviewRun(self._workspaces, self._executor, plan, review)
        return self._panels.start(JobRequest(caller, params), record, agents, review, run.work)

    async def dismissals(self, caller: Caller, cwd: str) -> Dismissals:
        return Dismissals((await self._memory(await self._git_at_root(caller, caller.folder(cwd)))).dismissed())

    async def dismiss(self, caller: Caller, request: DismissParams) -> Dismissals:
        caller.check_access("write")  # it opens the gate
        memory = await self._memory(await self._git_at_root(caller, caller.folder(request.cwd)))
        await memory.set_dismissal(request.finding, None if request.restore else request.reason)
        return Dismissals(memory.dismissed())

    async def _git_at_root(self, caller: Caller, cwd: Path) -> Git:
        git = Git(cwd, caller.env, self._workspaces.runs)
        git = git.at_root(caller.folder(str(await repository_root(git))))
        await git.disarm_filters()
        return git

    async def _memory(self, git: Git, series: str | None = None) -> Memory:
        return Memory(self._database, await git.line("rev-parse", "--path-format=absolute", "--git-common-dir"), series)

    async def _gather(
        self, caller: Caller, git: Git, subject: Subject, selection: Selection, request: ReviewParams
    ) -> Changes:
        if request.patch is None:
            found = Gathered()
            runner = await self._workspaces.command_runner(caller, git.cwd, _COMMAND_SECONDS)
            await Gatherer(git, subject, runner, found).gather()
        else:
            found = await asyncio.to_thread(from_patch, request.patch)
            if not (found.patches or found.left_out or found.unread):
                raise refusal("The patch has no diff in it.", "Make it with `git diff`, `git show` or `diff -u`.")
        await selection.narrow(found, git, subject.base)
        return await asyncio.to_thread(Changes, found)

    async def _version(
        self, caller: Caller, git: Git, subject: Subject, changes: Changes, request: ReviewParams, review: Review
    ) -> tuple[versions.TextOf | None, Copying | None]:
        """Where its text is read, if not in a copy, and how to copy it, if that is needed."""
        patch = repair(request.patch or "")
        is_checked_out = await versions.is_checked_out(git, subject, patch)
        make_tree = files_as_they_are if is_checked_out else await versions.tree_maker(git, subject, patch)
        if make_tree is None:
            if request.prove:
                raise refusal(f"{_NO_FIT}, so nothing can be run on it.", "Check out the commit that it was made on.")
            review.warnings.append(f"{_NO_FIT}, so the files that reviewers can read are not the ones that it changes.")
            return versions.text_in_patches(changes.patches), None
        text_of = await versions.text_in_checkout(git.cwd, changes.patches) if is_checked_out else None
        if is_checked_out and not request.prove:
            return text_of, None
        if request.prove or subject.target == "patch":
            site = await self._workspaces.examine(caller, git.cwd, command_timeout=_COMMAND_SECONDS)
        else:
            runner = await self._workspaces.command_runner(caller, git.cwd, _COMMAND_SECONDS)
            site = Site(git, await without_files(git, caller.env), runner)
        if request.prove:
            await self._workspaces.check_commands_may_run(caller, site, "A proof")
        return text_of, Copying(site, make_tree)


def _provers(catalog: Catalog, caller: Caller, reviewers: list[str], chosen: str | None) -> dict[str, str]:
    """The reviewers first, since they have been sent the code already."""
    if chosen:
        agent = catalog.find(chosen)
        agent.executable(agent_environment(agent, caller.env, 0))
        return {agent.label: agent.vendor}
    installed = catalog.installed(caller.env)
    others = [agent for agent in installed if agent.has_shell and not agent.only_when_named]
    return {agent.label: agent.vendor for agent in (*map(catalog.find, reviewers), *others)}


async def _what_is_not_included(git: Git, request: ReviewParams, *, is_empty: bool) -> list[str]:
    if request.base and not request.with_uncommitted:
        if await git.read("status", "--porcelain", "--ignore-submodules=dirty"):
            return ["Your uncommitted changes are left out. Add --with-uncommitted to review them too."]
    elif is_empty and await git.line("rev-parse", "--verify", "--quiet", "refs/stash"):
        return ["What you have stashed is left out. `git stash show -p | parley review` reviews it."]
    return []
