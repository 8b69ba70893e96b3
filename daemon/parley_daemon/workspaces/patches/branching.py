"""Makes a branch of a patch in the user's repository. It adds objects and one ref, and touches nothing else.

HEAD, as it was when the job began --> the work that was uncommitted then, if any --> the patch
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from parley_daemon.system.disk.files import private_folder, unused_folder
from parley_daemon.system.tasks import in_thread, together
from parley_daemon.system.wording import refusal, some_of
from parley_daemon.workspaces.git import PARLEY_AS_AUTHOR, Git, as_entries, entries_of
from parley_daemon.workspaces.patches.checkout_files import parents_of
from parley_daemon.workspaces.patches.patch import Content, Edit, differences, edits_of, within_limit
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_daemon.workspaces.recording import record_contents
from parley_daemon.workspaces.snapshot import Snapshot
from parley_daemon.workspaces.subject import empty_tree
from parley_daemon.workspaces.versions import submodules

_SUBMODULE = "160000"
_UNTRACKED = ("ls-files", "-z", "--exclude-standard", "--others")
_UNCOMMITTED = "Uncommitted work that the next commit stands on\n"
_UNKNOWN_BASE = (
    "The commit on which this patch was made is not known, so the branch starts at HEAD. "
    "Only the patch's own files are as the agent found them."
)


class Base(Struct, frozen=True):
    """What a job's patches stand on. It is stored under these field names."""

    head: str
    uncommitted: list[Edit] = []
    left_out: list[bytes] = []
    """The uncommitted files that were too large to keep."""


class MadeBranch(NamedTuple):
    """A branch's last commit, and the files of the commit before it, if that was made too."""

    commit: str
    uncommitted: list[str]
    warnings: list[str]


async def keep_base(patches: PatchStore, job_id: str, snapshot: Snapshot, git: Git) -> None:
    """Store what the patches of a job's members will stand on. `git` is the checkout's. A resumed job has its own."""
    if patches.path(job_id, "base").exists():
        return
    head = snapshot.checkout.history.head
    base = Base(head)
    if snapshot.commit != head:
        store = snapshot.store
        start = head or await empty_tree(git)
        # A snapshot also differs from HEAD in submodules, filtered files, and what a sparse checkout leaves out.
        await git.disarm_filters()
        touched, untracked = await together(
            git.read("diff-index", "-z", "--name-only", "--ignore-submodules", start), git.read(*_UNTRACKED)
        )
        changed = set(entries_of(touched + untracked))
        found = await differences(store, start, snapshot.commit)
        own = [each for each in found if each.after.path in changed and each.before.mode != _SUBMODULE]
        kept, left_out = await within_limit(store, own)
        base = Base(head, await edits_of(store, kept), [os.fsencode(each.after.path) for each in left_out])
    await in_thread(patches.write, job_id, "base", msgspec.msgpack.encode(base))


def read_base(patches: PatchStore, *job_ids: str | None) -> Base | None:
    """Return the base that is stored for the first of those jobs that has one."""
    for path in (patches.path(job_id, "base") for job_id in job_ids if job_id):
        if path.exists():
            return msgspec.msgpack.decode(path.read_bytes(), type=Base)
    return None


async def make_branch(git: Git, name: str, base: Base | None, edits: Sequence[Edit], message: str) -> MadeBranch:
    """Commit the edits on top of `base`, as the new branch `name`."""
    ref = await _new_ref(git, name)
    warnings = []
    if base is None or (base.head and not await _commit_of(git, base.head)):
        base = Base(await _commit_of(git, "HEAD"))
        warnings.append(_UNKNOWN_BASE)
    if base.left_out:
        names = some_of(list(map(os.fsdecode, base.left_out)))
        warnings.append(f"These uncommitted files were too large to keep, so the branch lacks them: {names}.")
    as_found = [Edit(edit.old_path, edit.old_path, None, edit.before) for edit in edits if not edit.keeps_data]
    start = base.head or await empty_tree(git)
    filters = await git.disarm_filters()
    async with private_folder(unused_folder(git.runs, "branch")) as folder:
        repository = await git.line("rev-parse", "--absolute-git-dir")
        own = git.at(git.cwd, GIT_DIR=repository, GIT_INDEX_FILE=folder / "index")
        own = own.with_config({"core.splitIndex": "false", "core.sparseCheckout": "false"})
        await own.read("read-tree", start)
        await _check_no_submodule(own, edits)
        await _record(own, base.uncommitted, folder / "uncommitted")
        before = await _record(own, as_found, folder / "before")
        after = await _record(own, edits, folder / "after")
    uncommitted = await _paths_between(git, start, before)
    parent = await _commit(git, before, base.head, _UNCOMMITTED) if uncommitted else base.head
    commit = await _commit(git, after, parent, message)
    await git.read("update-ref", "-m", "branch: made by Parley", ref, commit, "")
    if filtered := await _filtered(git, await _paths_between(git, start, after), filters):
        warnings.append(f"Parley runs no filter, such as LFS, so these are committed as they are: {some_of(filtered)}.")
    return MadeBranch(commit, uncommitted, warnings)


async def _new_ref(git: Git, name: str) -> str:
    ref = f"refs/heads/{name}"
    if "\0" in name or name.startswith("-") or name == "HEAD" or (await git.run("check-ref-format", ref)).exit_code:
        raise refusal(f"{name[:200]!r} cannot be the name of a branch.", "Give another name.")
    if await _commit_of(git, ref) or await git.line("symbolic-ref", "--quiet", "HEAD") == ref:
        raise refusal(
            f"There is a branch named {name} already.", "Give another name, or delete that branch.", "already_exists"
        )
    return ref


async def _commit_of(git: Git, name: str) -> str:
    return await git.line("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")


async def _check_no_submodule(git: Git, edits: Sequence[Edit]) -> None:
    folders = parents_of(os.fsdecode(path) for edit in edits for path in (edit.old_path, edit.path))
    if inside := sorted(folders & submodules(await git.read("ls-files", "-z", "--stage")).keys()):
        message = f"The patch changes files in the submodule {some_of(inside)}, which a commit here cannot hold."
        raise refusal(message, "Take it with `parley jobs apply`.")


async def _record(git: Git, edits: Sequence[Edit], folder: Path) -> str:
    """Make those edits in the index, by way of the new `folder`, and return its tree."""
    folder.mkdir()
    git = git.at(folder, GIT_WORK_TREE=folder)
    moved = {edit.path: f":0:{os.fsdecode(edit.old_path)}" for edit in edits if edit.keeps_data}
    blobs = {path: await git.line("rev-parse", "--verify", "--quiet", name) for path, name in moved.items()}
    files: dict[bytes, Content | None] = {edit.old_path: None for edit in edits}
    files |= {edit.path: edit.after for edit in edits if not edit.keeps_data}
    contents = {os.fsdecode(path): (file.mode, file.data) if file else None for path, file in files.items()}
    await record_contents(git, contents)
    entries = [
        f"{edit.after.mode:o} {blobs[edit.path]}\t{os.fsdecode(edit.path)}"
        for edit in edits
        if edit.after and blobs.get(edit.path)
    ]
    await git.read("update-index", "-z", "--index-info", stdin=as_entries(entries))
    return await git.record(())


async def _paths_between(git: Git, one: str, other: str) -> list[str]:
    return entries_of(await git.read("diff-tree", "-r", "-z", "--name-only", one, other))


async def _commit(git: Git, tree: str, parent: str, message: str) -> str:
    """Return a new commit. It is the user's, if git knows their name."""
    if not await git.line("var", "GIT_COMMITTER_IDENT"):
        git = git.at(git.cwd, **PARLEY_AS_AUTHOR)
    parents = ("-p", parent) if parent else ()
    return (await git.read("commit-tree", "--no-gpg-sign", *parents, tree, stdin=message.encode())).decode().strip()


async def _filtered(git: Git, paths: list[str], filters: list[str]) -> list[str]:
    """Return those of the paths that the user's git would send through one of those filters."""
    fields = entries_of(await git.read("check-attr", "-z", "--stdin", "filter", stdin=as_entries(paths)))
    return [path for path, value in zip(fields[::3], fields[2::3], strict=True) if value in filters]
