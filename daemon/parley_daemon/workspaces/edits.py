"""Finds out what an agent has changed in its copy, without trusting anything in there."""

import errno
import os
import shutil
import stat
from pathlib import Path

from msgspec import Struct

from parley_daemon.system.disk.folder_trees import make_tree_readable
from parley_daemon.system.disk.spelling import ignores_case, is_spelt_as_on_disk, twins_among
from parley_daemon.system.tasks import in_thread, together
from parley_daemon.workspaces.git import Git, entries_of
from parley_daemon.workspaces.patches.patch import Patch, differences, make_patch, reverting, tree_with, within_limit
from parley_daemon.workspaces.patches.side_commits import take_side_commits
from parley_daemon.workspaces.recording import record_files_in_use
from parley_daemon.workspaces.store import Store
from parley_protocol.errors import Code, ParleyError


class Edits(Struct, frozen=True):
    """What a copy holds."""

    tree: str
    patch: Patch
    dropped: list[str] = []
    """The files that did not fit in the patch, and so are not in `tree` either."""
    ignored: list[str] = []
    """The new files that are in neither because git ignores them."""
    warnings: list[str] = []


async def take_edits(store: Store, folder: Path, base: str, provided: list[str]) -> Edits:
    """Return how the copy in `folder` differs from the tree `base`. Nothing may be running in the copy.

    If the patch would be too large, its largest files are dropped.
    """
    git = store.working_in(folder / "files", folder / "index")
    try:
        tree = await git.record(*await _changed_paths(store, git, provided))
    except (ParleyError, OSError):
        await in_thread(make_tree_readable, git.cwd)
        tree = await git.record(*await _changed_paths(store, git, provided))
    warnings = await take_side_commits(store, git.cwd, is_untouched=tree == base)
    if warnings:
        tree = await git.record(*await _changed_paths(store, git, provided))
    try:
        return Edits(tree, await make_patch(store, base, tree), warnings=warnings)
    except ParleyError as error:
        if error.code != Code.TOO_LARGE:
            raise
    _, dropped = await within_limit(store, await differences(store, base, tree))
    tree = await tree_with(store, tree, reverting(dropped), folder / "scratch")
    return Edits(tree, await make_patch(store, base, tree), [each.after.path for each in dropped], warnings=warnings)


async def patch_so_far(store: Store, folder: Path, base: str, provided: list[str], scratch: Path) -> Patch:
    """Return the patch of a copy in which an agent is still working. Only the folder `scratch` is written."""
    store = store.scratch_copy(scratch)
    shutil.copy2(folder / "index", scratch / "index")
    git = store.working_in(folder / "files", scratch / "index")
    present, absent = await _changed_paths(store, git, provided)
    return await make_patch(store, base, await record_files_in_use(git, present, absent, scratch / "in-use"))


async def _changed_paths(store: Store, git: Git, provided: list[str]) -> tuple[list[str], set[str]]:
    """Return the copy's files that are new or touched, and those that are gone. What is `provided` is left out."""

    async def touched() -> list[str]:
        return entries_of(await git.read("diff-files", "-z", "--name-only"))

    changed, new = await together(touched(), _new_files(store, git))
    not_ours = tuple(f"{path}/" for path in provided)
    paths = [*changed, *(path for path in new if not f"{path}/".startswith(not_ours))]
    present = await in_thread(lambda: {path for path in paths if _is_file_or_link(git.cwd / path)})
    respelt = await _respelt(git, new) if new and ignores_case(git.cwd) else set()
    return sorted(present - respelt), (set(paths) - present) | respelt


async def _respelt(git: Git, new: list[str]) -> set[str]:
    """Return the tracked files that were renamed in case alone. Git still finds those under their old names."""
    twins = twins_among([*await git.files(), *new])
    return await in_thread(lambda: {path for path in twins if not is_spelt_as_on_disk(git.cwd, path)})


async def _new_files(store: Store, git: Git) -> list[str]:
    """Return the untracked files of a copy, with those of any repository that the agent has made in it."""
    paths = []
    pending = await git.files("--others")
    while pending:
        path = pending.pop()
        if path.endswith("/"):  # git lists a repository as one entry
            inner = store.working_in(git.cwd / path, store.path / "no-index")
            pending += [path + each for each in await inner.files("--others")]
        else:
            paths.append(path)
    return paths


def _is_file_or_link(path: Path) -> bool:
    """Return whether a file or a link is at `path`, with no link on the way to it."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:  # git passes over a path that is too long for it, too
            raise
        return False
    return (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) and os.path.realpath(path.parent) == str(path.parent)
