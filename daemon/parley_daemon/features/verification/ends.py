"""Makes the two ends of a change, as trees of a snapshot of the checkout.

Each end is the checkout's own files, but for those that git says are otherwise in that version. So the rest keep their
times and their line endings, and a build stays incremental.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from parley_daemon.steps.copies import Copies
from parley_daemon.system.wording import refusal, some_of
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.git import Git, as_entries, entries_of
from parley_daemon.workspaces.patches.patch import Edit, differences, tree_with
from parley_daemon.workspaces.subject import Subject
from parley_daemon.workspaces.versions import index_entries, submodules

_INDEX = ""


class Ends(NamedTuple):
    """The tree that a change starts from, and the one that it leads to."""

    base: str
    change: str
    warnings: list[str]
    borrowed_objects: list[str]
    """The object folders of submodules, which the store needs in order to read those trees."""


async def ends_of_subject(copies: Copies, subject: Subject) -> Ends:
    """Return the ends of a change that is committed, staged or in the checkout's files."""
    ends = Ends("", copies.snapshot.tree, [], [])
    if subject.target != "working tree":
        ends = ends._replace(change=await _tree_of(copies, subject.commit or _INDEX, ends))
    return ends._replace(base=await _tree_of(copies, subject.base, ends))


async def ends_of_patch(copies: Copies, patch: str) -> Ends:
    """Return the ends of a patch that applies to the checkout's files, or that they have already."""
    snapshot = copies.snapshot
    git = snapshot.store.working_in(snapshot.folder, snapshot.folder / "patch-index")
    text = (patch if patch.endswith("\n") else f"{patch}\n").encode(errors="replace")
    problem = ""
    for direction in ((), ("--reverse",)):
        await git.read("read-tree", snapshot.tree)
        applied = await git.run("apply", "--cached", "--ignore-whitespace", *direction, stdin=text)
        if not applied.exit_code:
            tree = await git.record(())
            return Ends(tree, snapshot.tree, [], []) if direction else Ends(snapshot.tree, tree, [], [])
        problem = problem or applied.stderr
    raise refusal(f"The patch does not apply to your files. {problem}", "Check out the version that it was made for.")


async def ends_of_edits(copies: Copies, workspace: Workspace, edits: Sequence[Edit]) -> Ends:
    """Return the ends of a candidate's patch, merged into the checkout's files or, if it is applied, out of them."""
    files = copies.snapshot.tree
    merged = await copies.tree_with_edits(workspace, edits)
    if merged != files:
        return Ends(files, merged, [], [])
    taken_back = [each.taken_back() for each in edits]
    return Ends(await copies.tree_with_edits(workspace, taken_back), files, [], [])


async def _tree_of(copies: Copies, version: str, ends: Ends) -> str:
    """Return the tree of a commit, or of the index. What it has to tell is added to the lists of `ends`."""
    snapshot = copies.snapshot
    store = snapshot.store
    git = copies.source.git
    scratch = snapshot.folder / "version-index"
    scratch.unlink(missing_ok=True)
    index = store.working_in(snapshot.folder, scratch)
    await index.read(
        "update-index", "-z", "--index-info", stdin=await index_entries(git, version, "", ends.borrowed_objects)
    )
    store.borrow_from(ends.borrowed_objects)
    found = await differences(store, snapshot.commit, await index.record(()))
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
    return await tree_with(store, snapshot.tree, [entry for entry in entries if entry.path not in filtered], scratch)


async def _filtered(git: Git, paths: set[str]) -> set[str]:
    """Return those of the paths whose blob is not their contents, as with Git LFS."""
    fields = os.fsdecode(await git.read("check-attr", "-z", "--stdin", "filter", stdin=as_entries(paths))).split("\0")
    return {
        path for path, value in zip(fields[::3], fields[2::3], strict=False) if value not in ("unspecified", "unset")
    }
