"""Finds a repository's worktrees. They are read from git's files, since git would obey the repository's config.

A worktree and its repository must name each other, or a file in an unpacked archive could claim any folder.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


def worktrees(folder: Path) -> Iterator[Path]:
    """Yield the worktrees of `folder`'s repository."""
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if top is None:
        return
    yield top
    common = top / ".git"
    if common.is_file():
        common = _git_folder_of(top).parent.parent
    linked = [_path_named_in(entry / "gitdir").parent for entry in sorted(common.glob("worktrees/*"))]
    linked = [tree for tree in linked if _git_folder_of(tree).parent.parent == common]
    if common.name == ".git" and (common.parent == top or top in linked):
        yield from (common.parent, *linked)
    elif top in linked:  # a bare repository has no main worktree
        yield from linked


def in_main_worktree(folder: Path) -> Path:
    """Return the place in the main worktree that a folder of a linked worktree stands for, or else `folder` itself.

    A bare repository's own folder counts as its main worktree. The links in `folder` must be resolved.
    """
    for top in (folder, *folder.parents):
        entry = _git_folder_of(top)
        if entry.parent.name == "worktrees" and _path_named_in(entry / "gitdir") == top / ".git":
            common = entry.parent.parent
            return (common.parent if common.name == ".git" else common) / folder.relative_to(top)
    return folder


def _git_folder_of(worktree: Path) -> Path:
    return _path_named_in(worktree / ".git")


def _path_named_in(file: Path) -> Path:
    """Return the path that one of git's pointer files holds, or `/` if it cannot be read."""
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        if file.is_file():
            return (file.parent / os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()).resolve()
    return Path("/")
