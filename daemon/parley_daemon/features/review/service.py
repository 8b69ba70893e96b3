"""Starts reviews, and keeps their dismissals."""

import asyncio
import hashlib
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.launch.preparation import agent_environment
from parley_daemon.config.caller import Caller
from parley_daemon.features.review.changes import versions
from parley_daemon.features.review.changes.gathering import Gathered, Gatherer, from_patch
from parley_daemon.features.review.changes.parts import Changes
from parley_daemon.features.review.changes.selection import Selection
from parley_daemon.features.review.findings.memory import Memory
from parley_daemon.features.review.gate import gate_failures, required_reviewers
from parley_daemon.features.review.reviewers import Brief
from parley_daemon.features.review.rules import read_rules
from parley_daemon.features.review.run import Copying, ReviewPlan, ReviewRequest, ReviewRun
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.request import Question, working_folder
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.steps.asking import agents_to_ask
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.steps import StepServices
from parley_daemon.steps.workflow import Workflows
from parley_daemon.storage.database import Database
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.checkout import without_files
from parley_daemon.workspaces.git import Git, repository_root
from parley_daemon.workspaces.snapshot import check_can_reopen, files_as_they_are
from parley_daemon.workspaces.subject import Choice, Subject, find_subject
from parley_protocol.agents import RunParams
from parley_protocol.codec import repair
from parley_protocol.errors import ParleyError
from parley_protocol.reviews import Dismissals, DismissParams, Review, ReviewParams

_COMMAND_SECONDS = 300
_NO_FIT = "The patch fits neither your files nor HEAD"


class _Material(Struct, frozen=True):
    """What there is to review, and a result in which none of it has been reviewed yet."""

    git: Git
    selection: Selection
    changes: Changes
    review: Review

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii(self.changes.parts).encode()).hexdigest()


class ReviewService:
    """Answers `panels.review`, `panels.dismiss` and `panels.dismissals`."""

    def __init__(self, workflows: Workflows, services: StepServices, database: Database) -> None:
        self._workflows = workflows
        self._sources = services.sources
        self._patches = services.patches
        self._database = database
        workflows.register(ReviewRun, self._restore)

    async def start(self, context: JobContext, params: ReviewParams) -> tuple[ActiveJob | None, Review]:
        """Start a review, and return its job with the result that the job fills in. With no changes there is no job."""
        if params.cwd is None:
            raise ParleyError.invalid_params("a review needs a `cwd` inside a git repository.")
        if (params.reproduced_only or params.prover) and not params.prove:
            raise ParleyError.invalid_params("`reproduced_only` and `prover` need `prove`.")
        if params.reproduced_only and not params.fail_on:
            params = replace(params, fail_on="info")
        project = context.in_project(_folder(context, params)).project
        names = params.agents or (project.default_agents() if project else [])
        named = [context.catalog.find(name).label for name in names]
        context.catalog.check_names(params.fallback)
        git = await self._git_at_root(context.caller, _folder(context, params))
        context = context.in_project(git.cwd)
        subject = await find_subject(git, msgspec.convert(params, Choice, from_attributes=True))
        material = await self._gather(context, git, subject, params)
        review = material.review
        if not material.changes.parts:
            review.message = f"There are no changes {'that can be reviewed' if review.left_out else 'to review'}."
            review.gate_failures = gate_failures(review, params)
            return None, review

        memory = await self._memory(git, subject.series)
        prompt = f"Review {subject.words}"
        run_params = RunParams(prompt=prompt, cwd=review.root, timeout=params.timeout, fallback=params.fallback)
        request = ReviewRequest(
            # With the project's notes, a change could rewrite the rules that it is judged by.
            question=Question(params=run_params, with_notes=False),
            agents=agents_to_ask(context, named, prefer_read_only=True),
            params=params,
            subject=subject,
            digest=material.digest,
            last_ids=memory.last_ids,
        )
        record = ReviewRun.new_record(context, request)
        review.job_id = record.job_id
        run = ReviewRun(request, review, await self._plan(context, request, material, memory))
        return self._workflows.start(context, record, run), review

    async def dismissals(self, caller: Caller, cwd: str) -> Dismissals:
        return Dismissals((await self._memory(await self._git_at_root(caller, caller.folder(cwd)))).dismissed())

    async def dismiss(self, caller: Caller, request: DismissParams) -> Dismissals:
        caller.check_access("write")  # it opens the gate
        memory = await self._memory(await self._git_at_root(caller, caller.folder(request.cwd)))
        await memory.set_dismissal(request.finding, None if request.restore else request.reason)
        return Dismissals(memory.dismissed())

    async def _git_at_root(self, caller: Caller, cwd: Path) -> Git:
        git = Git(cwd, caller.env, self._sources.runs)
        git = git.at_root(caller.folder(str(await repository_root(git))))
        await git.disarm_filters()
        return git

    async def _memory(self, git: Git, series: str | None = None) -> Memory:
        return Memory(self._database, await git.line("rev-parse", "--path-format=absolute", "--git-common-dir"), series)

    async def _restore(self, context: JobContext, request: ReviewRequest, earlier: Review) -> ReviewRun:
        git = await self._git_at_root(context.caller, _folder(context, request.params))
        context = context.in_project(git.cwd)
        await check_can_reopen(git, self._patches.path(str(earlier.job_id), "snapshot"))
        material = await self._gather(context, git, request.subject, request.params)
        if material.digest != request.digest:
            message = f"The changes that {earlier.job_id} was reviewing have been edited since."
            raise refusal(message, "Start a new review, since its findings so far are about the old ones.")
        material.review.job_id = earlier.job_id
        memory = await self._memory(git, request.subject.series)
        memory.last_ids = request.last_ids
        return ReviewRun(request, material.review, await self._plan(context, request, material, memory))

    async def _gather(self, context: JobContext, git: Git, subject: Subject, params: ReviewParams) -> _Material:
        selection = Selection(git.cwd, _folder(context, params), params)
        if params.patch is None:
            found = Gathered()
            runner = await self._sources.command_runner(context, git.cwd, _COMMAND_SECONDS)
            await Gatherer(git, subject, runner, found).gather()
        else:
            found = await asyncio.to_thread(from_patch, params.patch)
            if not (found.patches or found.left_out or found.unread):
                raise refusal("The patch has no diff in it.", "Make it with `git diff`, `git show` or `diff -u`.")
        await selection.narrow(found, git, subject.base)
        changes = await asyncio.to_thread(Changes, found)
        review = Review(
            root=str(git.cwd),
            message="The review is under way.",
            left_out=changes.left_out,
            unreviewed=list(dict.fromkeys((*changes.patches, *changes.unread))),
            warnings=await _what_is_not_included(git, params, is_empty=not changes.parts),
            gate_failures=["The review has not ended."],
        )
        return _Material(git, selection, changes, review)

    async def _plan(
        self, context: JobContext, request: ReviewRequest, material: _Material, memory: Memory
    ) -> ReviewPlan:
        catalog = context.catalog
        params = request.params
        agents = request.agents
        rules = await read_rules(material.git, request.subject.base, material.changes.patches)
        text_of, copying = await self._version(context, request.subject, params, material)
        return ReviewPlan(
            root=material.git.cwd,
            changes=material.changes,
            selection=material.selection,
            brief=Brief(agents, required_reviewers(params, len(agents)), params.focus, rules),
            memory=memory,
            text_of=text_of,
            copying=copying,
            provers=_provers(catalog, context.caller, agents, params.prover) if params.prove else {},
            vendors={agent.label: agent.vendor for agent in (*catalog, *map(catalog.find, agents))},
        )

    async def _version(
        self, context: JobContext, subject: Subject, request: ReviewParams, material: _Material
    ) -> tuple[versions.TextOf | None, Copying | None]:
        """Return a reader of the version under review, unless that needs a copy, and how to copy it, if need be."""
        git = material.git
        changes = material.changes
        patch = repair(request.patch or "")
        is_checked_out = await versions.is_checked_out(git, subject, patch)
        make_tree = files_as_they_are if is_checked_out else await versions.tree_maker(git, subject, patch)
        if make_tree is None:
            if request.prove:
                raise refusal(f"{_NO_FIT}, so nothing can be run on it.", "Check out the commit that it was made on.")
            warning = f"{_NO_FIT}, so the files that reviewers can read are not the ones that it changes."
            material.review.warnings.append(warning)
            return versions.text_in_patches(changes.patches), None
        text_of = await versions.text_in_checkout(git.cwd, changes.patches) if is_checked_out else None
        if is_checked_out and not request.prove:
            return text_of, None
        if request.prove or subject.target == "patch":
            source = await self._sources.examine(context, git.cwd, command_timeout=_COMMAND_SECONDS)
        else:
            runner = await self._sources.command_runner(context, git.cwd, _COMMAND_SECONDS)
            source = CopySource(git, await without_files(git, context.caller.env), runner)
        if request.prove:
            await self._sources.check_commands_may_run(context, source, "A proof")
        return text_of, Copying(source, make_tree)


def _folder(context: JobContext, params: ReviewParams) -> Path:
    return working_folder(context, RunParams(prompt="Review", cwd=params.cwd))


def _provers(catalog: Catalog, caller: Caller, reviewers: list[str], chosen: str | None) -> dict[str, str]:
    """Return the vendor of each agent that may prove. Reviewers come first, as they have been sent the code already."""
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
