"""Reads what a review needs from the repository and the settings. All that can be refused is refused here."""

import asyncio
import hashlib
from pathlib import Path

from msgspec import Struct

from parley_daemon.agents.launch.preparation import agent_environment
from parley_daemon.features.review.changes import describing, versions
from parley_daemon.features.review.changes.gathering import Gathered, Gatherer, from_patch
from parley_daemon.features.review.changes.parts import Changes
from parley_daemon.features.review.changes.selection import Selection
from parley_daemon.features.review.findings.memory import Memory
from parley_daemon.features.review.gate import required_reviewers
from parley_daemon.features.review.plan import Copying, ProofPlan, ReviewPlan, ReviewRequest
from parley_daemon.features.review.prompts import Brief
from parley_daemon.features.review.rules import read_rules
from parley_daemon.jobs.context import JobContext
from parley_daemon.jobs.inputs.request import working_folder
from parley_daemon.steps.sources import CopySource, Sources
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.checkout import without_files
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.given import GivenPatch
from parley_daemon.workspaces.snapshot import files_as_they_are
from parley_daemon.workspaces.subject import Subject
from parley_protocol.agents import RunParams
from parley_protocol.reviews import Review, ReviewParams

_FILTER_SECONDS = 300
_NO_FIT = "The patch fits neither your files nor HEAD"
_NO_CHECK = "No fix was tried with the project's own tests. Name their command with --check, or run `parley init`."


class Material(Struct, frozen=True):
    """What there is to review, and a result in which none of it has been reviewed yet."""

    git: Git
    selection: Selection
    patch: GivenPatch
    changes: Changes
    review: Review

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii(self.changes.parts).encode()).hexdigest()


class Planner:
    """Gathers a review's changes, and makes its plan."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    async def gather(
        self, context: JobContext, git: Git, subject: Subject, params: ReviewParams, patch: bytes
    ) -> Material:
        selection = Selection(git.cwd, folder_of(context, params), params)
        given = await asyncio.to_thread(GivenPatch, patch, git.cwd)
        if subject.target == "patch":
            found = await asyncio.to_thread(from_patch, given)
            if not (found.patches or found.left_out or found.unread):
                raise refusal("The patch has no diff in it.", "Make it with `git diff`, `git show` or `diff -u`.")
        else:
            found = Gathered()
            runner = await self._sources.command_runner(context, git.cwd, _FILTER_SECONDS)
            await Gatherer(git, subject, runner, found).gather()
        await selection.narrow(found, git, subject.base)
        changes = await asyncio.to_thread(Changes, found)
        review = Review(
            root=str(git.cwd),
            message="The review is under way.",
            left_out=changes.left_out,
            unreviewed=list(dict.fromkeys((*changes.patches, *changes.unread))),
            warnings=await describing.what_is_not_included(git, params, is_empty=not changes.parts),
            gate_failures=["The review has not ended."],
        )
        return Material(git, selection, given, changes, review)

    async def plan(self, context: JobContext, request: ReviewRequest, material: Material, memory: Memory) -> ReviewPlan:
        params = request.params
        brief = Brief(
            agents=request.agents,
            required=required_reviewers(params, len(request.agents)),
            fail_on=params.fail_on,
            intent=params.intent[: describing.MOST_INTENT_CHARACTERS],
            focus=params.focus,
            rules=await read_rules(material.git, request.subject.base, material.changes.patches),
        )
        text_of, copying = await self._version(context, request, material)
        if params.prove and not params.check:
            material.review.warnings.append(_NO_CHECK)
        return ReviewPlan(
            root=material.git.cwd,
            changes=material.changes,
            selection=material.selection,
            brief=brief,
            memory=memory,
            text_of=text_of,
            copying=copying,
            proofs=await self._proofs(context, params, brief) if params.prove else None,
        )

    async def _version(
        self, context: JobContext, request: ReviewRequest, material: Material
    ) -> tuple[versions.TextOf | None, Copying | None]:
        """Return a reader of the version under review, unless that needs a copy, and how to copy it, if need be."""
        git = material.git
        params = request.params
        patches = material.changes.patches
        if params.job:  # its patch is merged into the snapshot, so that one patch can hold that and the fixes
            return None, Copying(await self._source(context, request, git), files_as_they_are)
        if await versions.is_checked_out(git, request.subject, material.patch):
            copying = Copying(await self._source(context, request, git), files_as_they_are) if params.prove else None
            return await versions.text_in_checkout(git.cwd, patches), copying
        if make_tree := await versions.tree_maker(git, request.subject, material.patch):
            return None, Copying(await self._source(context, request, git), make_tree)
        if params.prove:
            raise refusal(f"{_NO_FIT}, so nothing can be run on it.", "Check out the commit that it was made on.")
        warning = f"{_NO_FIT}, so the files that reviewers can read are not the ones that it changes."
        material.review.warnings.append(warning)
        return versions.text_in_patches(patches), None

    async def _source(self, context: JobContext, request: ReviewRequest, git: Git) -> CopySource:
        params = request.params
        if not (params.prove or request.subject.target == "patch"):
            runner = await self._sources.command_runner(context, git.cwd, params.check_timeout)
            return CopySource(git, await without_files(git, context.caller.env), runner)
        source = await self._sources.examine(context, git.cwd, command_timeout=params.check_timeout)
        if params.prove:
            await self._sources.check_commands_may_run(context, source, "A proof")
        return source

    async def _proofs(self, context: JobContext, params: ReviewParams, brief: Brief) -> ProofPlan:
        catalog = context.catalog
        folder = folder_of(context, params)
        return ProofPlan(
            provers=_provers(context, brief.agents, params.prover),
            vendors={agent.label: agent.vendor for agent in (*catalog, *map(catalog.find, brief.agents))},
            most_proofs=params.max_proofs,
            intent=brief.intent,
            check=params.check,
            check_commands=await self._sources.command_runner(context.in_project(folder), folder, params.check_timeout),
        )


def folder_of(context: JobContext, params: ReviewParams) -> Path:
    """Return the folder in which the review was asked for, or raise if the caller may not work there."""
    return working_folder(context, RunParams(prompt="Review", cwd=params.cwd))


def _provers(context: JobContext, reviewers: list[str], chosen: str | None) -> dict[str, str]:
    """Return the vendor of each agent that may prove. Reviewers come first, as they have been sent the code already."""
    catalog = context.catalog
    if chosen:
        agent = catalog.find(chosen)
        agent.executable(agent_environment(agent, context.caller.env, 0))
        return {agent.label: agent.vendor}
    installed = catalog.installed(context.caller.env)
    others = [agent for agent in installed if agent.has_shell and not agent.only_when_named]
    return {agent.label: agent.vendor for agent in (*map(catalog.find, reviewers), *others)}
