"""Makes the two ends of a change, as trees of a snapshot of the checkout.

Each end is the checkout's own files, but for those that git says are otherwise in that version. So the rest keep their
times and their line endings, and a build stays incremental.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from parley_daemon.steps.copies import Copies
from parley_daemon.steps.steps import Steps
from parley_daemon.system.wording import refusal, some_of
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.git import Git, as_entries, entries_of
from parley_daemon.workspaces.patches.given import APPLY, GivenPatch
from parley_daemon.workspaces.patches.patch import differences, tree_with
from parley_daemon.workspaces.subject import Subject
from parley_daemon.workspaces.versions import index_entries, submodules

_INDEX = ""
_SCRATCH = "version-index"


class Ends(NamedTuple):
    """The tree that a change starts from, and the one that it leads to."""

    base: str
    change: str
    warnings: list[str]
    borrowed_objects: list[str]
    """The object folders of submodules, which the store needs in order to read those trees."""


async def fixed_ends(steps: Steps, copies: Copies, find: Callable[[], Awaitable[Ends]]) -> Ends:
    """Return the ends that `find` gives. A resumed job gets those that it had, whatever is staged by now."""
    if ends := steps.journal.result("ends", Ends):
        copies.snapshot.store.borrow_from(ends.borrowed_objects)
        return ends
    ends = await find()
    steps.journal.keep("ends", ends)
    return ends


async def ends_of_subject(copies: Copies, subject: Subject) -> Ends:
    """Return the ends of a change that is committed, staged or in the checkout's files."""
    ends = Ends("", copies.snapshot.tree, [], [])
    if subject.target != "working tree":
        ends = ends._replace(change=await _tree_of(copies, subject.commit or _INDEX, ends))
    return ends._replace(base=await _tree_of(copies, subject.base, ends))


async def ends_since(copies: Copies, commit: str) -> Ends:
    """Return the ends of the change from a commit to a snapshot that is of another commit, or of the index."""
    objects = list(copies.snapshot.store.other_objects)
    return Ends(await _as_committed(copies, commit, objects), copies.snapshot.tree, [], objects)


async def ends_of_patch(copies: Copies, patch: GivenPatch) -> Ends:
    """Return the ends of a patch that applies to the checkout's files, or that they have already."""
    files = copies.snapshot.tree
    problems = {}
    for direction in patch.directions:
        tree, problems[direction] = await _applied(copies, patch, direction)
        if tree:
            return Ends(tree, files, [], []) if direction else Ends(files, tree, [], [])
    cure = "Check out the version that it was made for."
    raise refusal(f"The patch does not apply to your files. {problems[()]}", cure)


async def ends_of_applied_patch(copies: Copies, patch: GivenPatch) -> Ends:
    """Return the ends of a patch that the snapshot has. The base is "" if the patch cannot be taken back."""
    base, _ = await _applied(copies, patch, ("--reverse",))
    return Ends(base, copies.snapshot.tree, [], copies.snapshot.store.other_objects)


async def ends_of_candidate(steps: Steps, copies: Copies, workspace: Workspace, job_id: str) -> Ends:
    """Return the ends of a candidate's patch, merged into the checkout's files or, if it is applied, out of them."""
    _, edits = await asyncio.to_thread(steps.patches.edits, job_id)
    files = copies.snapshot.tree
    merged = await copies.tree_with_edits(workspace, edits)
    if merged != files:
        return Ends(files, merged, [], [])
    taken_back = [each.taken_back() for each in edits]
    return Ends(await copies.tree_with_edits(workspace, taken_back), files, [], [])


async def _applied(copies: Copies, patch: GivenPatch, options: tuple[str, ...]) -> tuple[str, str]:
    """Return the snapshot's tree with a patch applied, or else "" and what git says."""
    snapshot = copies.snapshot
    git = snapshot.store.working_in(snapshot.folder, snapshot.folder / "patch-index")
    await git.read("read-tree", snapshot.tree)
    applied = await git.run(*APPLY, "--cached", *options, stdin=patch.data)
    return ("", applied.stderr) if applied.exit_code else (await git.record(()), "")


async def _tree_of(copies: Copies, version: str, ends: Ends) -> str:
    """Return the tree of a commit, or of the index. What it has to tell is added to the lists of `ends`."""
    snapshot = copies.snapshot
    store = snapshot.store
    git = copies.source.git
    found = await differences(store, snapshot.commit, await _as_committed(copies, version, ends.borrowed_objects))
    entries = [entry for each in found for entry in (each.before._replace(mode="0"), each.after)]
    if not entries:
        return snapshot.tree

    await git.disarm_filters()
    changed = entries_of(
        await git.read("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", *version.split(), "--")
    )
    listed = {*changed, *await git.files("--others")}
    inner = [f"{path}/" for path in submodules(await git.read("ls-files", "-z", "--stage"))]
    folders = (*inner, *(path for path in listed if path.endswith("/")))
    entries = [entry for entry in entries if entry.path in listed or entry.path.startswith(folders)]
    filtered = await _filtered(git, {entry.path for entry in entries if entry.exists})
    if filtered:
        ends.warnings.append(
            f"git stores {some_of(sorted(filtered))} through a filter, which Parley does not run. "
            "Every tree has your own files there."
        )
    entries = [entry for entry in entries if entry.path not in filtered]
    return await tree_with(store, snapshot.tree, entries, snapshot.folder / _SCRATCH)


async def _as_committed(copies: Copies, version: str, objects: list[str]) -> str:
    """Return the tree of a commit, or of the index, as git stores it. Submodules' folders are added to `objects`."""
    snapshot = copies.snapshot
    scratch = snapshot.folder / _SCRATCH
    scratch.unlink(missing_ok=True)
    index = snapshot.store.working_in(snapshot.folder, scratch)
    entries = await index_entries(copies.source.git, version, "", objects)
    await index.read("update-index", "-z", "--index-info", stdin=entries)
    snapshot.store.borrow_from(objects)
    return await index.record(())


async def _filtered(git: Git, paths: set[str]) -> set[str]:
    """Return those of the paths whose blob is not their contents, as with Git LFS."""
    fields = os.fsdecode(await git.read("check-attr", "-z", "--stdin", "filter", stdin=as_entries(paths))).split("\0")
    return {
        path for path, value in zip(fields[::3], fields[2::3], strict=False) if value not in ("unspecified", "unset")
    }
