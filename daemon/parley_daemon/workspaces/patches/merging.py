"""Works out, writing nothing, what a patch makes of the files as they are now: a three-way merge."""

import asyncio
import os
import stat
from collections.abc import Sequence
from pathlib import Path

from parley_daemon.system.files import private_folder, unused_folder
from parley_daemon.system.folder_trees import entries_below
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.checkout_files import FileUpdate, is_forbidden, obstacle, read
from parley_daemon.workspaces.patches.patch import Content, Edit
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError

_NAMED_FILES = 20


class _Conflict(Exception):
    pass


class Merger:
    """Plans the merge of a patch into the files under `root`."""

    def __init__(self, root: Path, git: Git, runs: Path, umask: int = 0o022) -> None:
        self._root = root
        self._git = git
        self._runs = runs
        self._umask = umask

    async def plan(self, edits: Sequence[Edit]) -> list[FileUpdate]:
        """Return the changes that merge `edits` into the files, or raise `conflict` with those that do not merge."""
        paths = {path for edit in edits for path in (edit.old_path, edit.path)}
        if forbidden := sorted(filter(is_forbidden, map(os.fsdecode, paths))):
            message = f"The patch would write {repair(forbidden[0])}, which is git's own or outside the repository."
            raise ParleyError.failure(Code.FORBIDDEN, message, "Take another candidate.")
        now = await asyncio.to_thread(lambda: {path: read(self._root, os.fsdecode(path)) for path in paths})
        wanted: dict[bytes, Content | None] = {}
        conflicts = []
        for edit in edits:
            try:
                wanted |= await self._outcome(edit, now)
            except _Conflict:
                conflicts.append(os.fsdecode(edit.old_path))
        steps = [FileUpdate(path, now[path], content) for path, content in wanted.items() if content != now[path]]
        if conflicts := conflicts + await asyncio.to_thread(blocked_paths, self._root, steps):
            cure = "Set your own edits to those aside, or merge what `parley jobs diff` prints by hand."
            raise conflict("The patch conflicts with the files as they are now, so none was changed", conflicts, cure)
        return steps

    async def _outcome(self, edit: Edit, now: dict[bytes, Content | None]) -> dict[bytes, Content | None]:
        """Return what each path of one edit is to hold, given what the paths hold `now`."""
        ours = now[edit.old_path]
        if edit.path == edit.old_path:
            return {edit.path: await self._merged(ours, edit)}
        if ours is None and _is_alike(now[edit.path], edit.after):
            return {}
        if now[edit.path] is not None:
            raise _Conflict
        return {edit.old_path: None, edit.path: await self._merged(ours, edit)}

    async def _merged(self, ours: Content | None, edit: Edit) -> Content | None:
        """Merge one edit into the file as it is now, which is `ours`."""
        base = edit.before
        theirs = edit.after
        if _is_alike(ours, theirs):
            return ours
        if (
            ours is None
            or base is None
            or theirs is None
            or not all(stat.S_ISREG(s.mode) for s in (ours, base, theirs))
        ):
            if not _is_alike(ours, base):
                raise _Conflict
            return theirs and self._new(theirs)
        mode = ours.mode
        if _is_executable(base) != _is_executable(theirs):
            mode = mode | (mode & 0o444) >> 2 if _is_executable(theirs) else mode & ~0o111
        return Content(mode, await self._merged_text(ours.data, base.data, theirs.data))

    async def _merged_text(self, ours: bytes, base: bytes, theirs: bytes) -> bytes:
        if ours == base or theirs in (base, ours):
            return theirs if ours == base else ours
        async with private_folder(unused_folder(self._runs, "merge")) as folder:
            sides = {"ours": ours, "base": base, "theirs": theirs}
            await asyncio.to_thread(lambda: [(folder / name).write_bytes(data) for name, data in sides.items()])
            git = self._git.at(folder, GIT_CEILING_DIRECTORIES=folder.parent)
            output = await git.run("merge-file", "--stdout", *sides, most=len(ours) + len(base) + len(theirs) + 2**20)
        if output.exit_code:
            raise _Conflict
        return output.stdout

    def _new(self, content: Content) -> Content:
        """Return the content with the mode that the user's umask gives a new file."""
        if stat.S_ISLNK(content.mode):
            return content
        return Content(stat.S_IFREG | (0o777 if _is_executable(content) else 0o666) & ~self._umask, content.data)


def blocked_paths(root: Path, steps: Sequence[FileUpdate]) -> list[str]:
    """Return the paths that cannot be written, because of a link or file on the way, or a folder in their place."""
    removed = {step.name for step in steps if step.after is None}

    def is_blocked(name: str) -> bool:
        if in_the_way := obstacle(root, name):
            return in_the_way not in removed
        path = root / name
        if path.is_symlink() or path.is_file() or not path.exists():
            return False
        inside = [Path(entry) for entry in entries_below(path) if not entry.is_dir(follow_symlinks=False)]
        return not path.is_dir() or any(str(each.relative_to(root)) not in removed for each in inside)

    return [step.name for step in steps if step.after and is_blocked(step.name)]


def conflict(problem: str, paths: Sequence[str], cure: str) -> ParleyError:
    """Return the `conflict` error for those paths."""
    names = sorted(map(repair, paths))
    message = f"{problem}: {some_of(names, _NAMED_FILES)}."
    return ParleyError.failure(Code.CONFLICT, message, cure, files=names[:1000])


def _is_executable(content: Content) -> bool:
    return bool(content.mode & stat.S_IXUSR)


def _is_alike(one: Content | None, other: Content | None) -> bool:
    """Return whether two files are the same as far as git can tell: in kind, content and being executable."""
    if one is None or other is None:
        return one is other
    is_same_kind = stat.S_IFMT(one.mode) == stat.S_IFMT(other.mode) and _is_executable(one) == _is_executable(other)
    return is_same_kind and one.data == other.data
