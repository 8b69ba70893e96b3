"""Works out, writing nothing, what a patch makes of the files as they are now: a three-way merge."""

import asyncio
import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.system.disk.ownership import Attributes, read_attributes
from parley_daemon.system.disk.spelling import is_spelt_as_on_disk, twins_among
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.patches.checkout_files import FileUpdate, blocked_paths, is_forbidden, mode_of, read
from parley_daemon.workspaces.patches.patch import Content, Edit
from parley_daemon.workspaces.patches.text_merging import merge_text, with_line_endings_of
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError

_NAMED_FILES = 20


class Merge(Struct, frozen=True):
    """What a merge would do. If there are `conflicts`, its `steps` must not be carried out."""

    steps: list[FileUpdate]
    conflicts: list[str]
    marked: list[str]
    """The files that get conflict markers."""


class _File(Struct, frozen=True):
    """A file as the edits so far leave it. `origin` is where the checkout has it, and None for a new one."""

    content: Content
    origin: bytes | None = None
    attributes: Attributes | None = None


_Files = dict[bytes, _File | None]


class _Conflict(Exception):
    pass


class Merger:
    """Plans the merge of a patch into the files under `root`.

    With `markers`, a conflict in a text is written into the file. With `umask` None, the edits have exact modes.
    """

    def __init__(self, root: Path, git: Git, runs: Path, umask: int | None = 0o022, *, markers: bool = False) -> None:
        self._root = root
        self._git = git
        self._runs = runs
        self._umask = umask
        self._markers = markers
        self._marked: list[str] = []

    async def plan(self, edits: Sequence[Edit]) -> list[FileUpdate]:
        """Return the changes that merge `edits` into the files, or raise `conflict` with those that do not merge."""
        merge = await self.merge(edits)
        if merge.conflicts:
            cure = "Set your own edits to those aside, or merge what `parley jobs diff` prints by hand."
            problem = "The patch conflicts with the files as they are now, so none was changed"
            raise conflict(problem, merge.conflicts, cure)
        return merge.steps

    async def merge(self, edits: Sequence[Edit]) -> Merge:
        """Merge the edits in their order, so that a later one may build on an earlier one."""
        paths = _paths_of(edits)
        if forbidden := sorted(filter(is_forbidden, map(os.fsdecode, paths))):
            message = f"The patch would write {repair(forbidden[0])}, which is git's own or outside the repository."
            raise ParleyError.failure(Code.FORBIDDEN, message, "Take another candidate.")
        needed = _paths_whose_data_counts(edits)
        found = await asyncio.to_thread(self._look_at_all, paths, needed)
        files = dict(found)
        conflicts = []
        self._marked = []
        for edit in edits:
            try:
                files |= await self._outcome(edit, files)
            except _Conflict:
                conflicts.append(os.fsdecode(edit.old_path))
        steps = _steps_between(found, files)
        conflicts += await asyncio.to_thread(blocked_paths, self._root, steps)
        return Merge(steps, sorted(set(conflicts)), sorted(set(self._marked)))

    def _look_at_all(self, paths: set[bytes], with_data: set[bytes]) -> _Files:
        """Return what each path holds. Of two that differ only in case, a disk that ignores case has just one."""
        twins = twins_among(map(os.fsdecode, paths))
        aliases = {os.fsencode(name) for name in twins if not is_spelt_as_on_disk(self._root, name)}
        return {path: None if path in aliases else self._look_at(path, path in with_data) for path in paths}

    def _look_at(self, path: bytes, with_data: bool) -> _File | None:
        name = os.fsdecode(path)
        try:
            mode = mode_of(self._root, name)
            if mode is None:
                return None
            content = read(self._root, name) if with_data or stat.S_ISLNK(mode) else Content(mode, b"")
            return _File(content, path, read_attributes(self._root / name)) if content else None
        except OSError as error:
            message = repair(f"{self._root / name} could not be read ({error.strerror}), so nothing was changed.")
            raise ParleyError.failure(Code.STORAGE, message, "Check its permissions.") from None

    async def _outcome(self, edit: Edit, files: _Files) -> _Files:
        """Return what each path of one edit is to hold, given what the paths hold so far."""
        ours = files[edit.old_path]
        if edit.path == edit.old_path:
            return {edit.path: await self._merged(ours, edit)}
        moved = files[edit.path]
        if ours is None and moved:  # it has its new name already
            return {edit.path: await self._merged(moved, edit)}
        if moved:
            raise _Conflict
        return {edit.old_path: None, edit.path: await self._merged(ours, edit)}

    async def _merged(self, ours: _File | None, edit: Edit) -> _File | None:
        """Merge one edit into the file as it is so far, which is `ours`."""
        now = ours.content if ours else None
        if edit.keeps_data:
            if ours is None or not stat.S_ISREG(ours.content.mode):
                raise _Conflict
            return replace(ours, content=Content(self._merged_mode(ours.content, edit), ours.content.data))
        if _is_alike(now, edit.after):
            return ours
        are_files = all(stat.S_ISREG(side.mode) for side in (now, edit.before, edit.after) if side)
        if ours and edit.before and edit.after and are_files:
            data = await self._merged_text(ours.content, edit)
            return replace(ours, content=Content(self._merged_mode(ours.content, edit), data))
        if _is_alike(now, _as_checked_out(edit.before, now)):
            origin = ours.origin if ours else None
            return _File(self._new(edit.after), origin, edit.attributes) if edit.after else None
        if not (self._markers and are_files):
            raise _Conflict
        return await self._with_markers(ours, edit)

    async def _merged_text(self, ours: Content | None, edit: Edit) -> bytes:
        """Return the merged contents. A side that has no file counts as an empty one."""
        sides = {"ours": ours, "base": edit.before, "theirs": edit.after}
        merged = await merge_text(self._git, self._runs, **{k: side.data if side else b"" for k, side in sides.items()})
        if merged is None or (merged.has_conflicts and not self._markers):
            raise _Conflict
        if merged.has_conflicts:
            self._marked.append(os.fsdecode(edit.path))
        return merged.data

    async def _with_markers(self, ours: _File | None, edit: Edit) -> _File:
        """Return a file that both sides have added, or that one has removed and the other has edited."""
        data = await self._merged_text(ours.content if ours else None, edit)
        if ours:
            return replace(ours, content=Content(ours.content.mode, data))
        return _File(self._new(Content(edit.after.mode if edit.after else stat.S_IFREG, data)))

    def _merged_mode(self, ours: Content, edit: Edit) -> int:
        before, after = edit.before, edit.after
        if before is None or after is None or _is_executable(before) == _is_executable(after):
            return ours.mode
        if self._umask is None and ours.mode == before.mode:
            return after.mode
        return ours.mode | (ours.mode & 0o444) >> 2 if _is_executable(after) else ours.mode & ~0o111

    def _new(self, content: Content) -> Content:
        """Return the content with the mode that the user's umask gives a new file."""
        if stat.S_ISLNK(content.mode) or self._umask is None:
            return content
        return Content(stat.S_IFREG | (0o777 if _is_executable(content) else 0o666) & ~self._umask, content.data)


def conflict(problem: str, paths: Sequence[str], cure: str) -> ParleyError:
    """Return the `conflict` error for those paths."""
    names = sorted(map(repair, paths))
    message = f"{problem}: {some_of(names, _NAMED_FILES)}."
    return ParleyError.failure(Code.CONFLICT, message, cure, files=names[:1000])


def _paths_of(edits: Iterable[Edit]) -> set[bytes]:
    return {path for edit in edits for path in (edit.old_path, edit.path)}


def _paths_whose_data_counts(edits: Sequence[Edit]) -> set[bytes]:
    """Return the paths that must be read. A file that is only moved may be of any size, and is not among them."""
    needed = _paths_of(edit for edit in edits if not edit.keeps_data)
    for edit in reversed(edits):
        if edit.path in needed:
            needed.add(edit.old_path)
    return needed


def _steps_between(found: _Files, wanted: _Files) -> list[FileUpdate]:
    """Return the changes that lead from the files that were found to those that are wanted."""
    origins = {file.origin for file in wanted.values() if file}
    steps = []
    for path, file in sorted(wanted.items()):
        given_up = None if path in origins else found[path]
        if given_up and (file is None or file.origin):
            steps.append(FileUpdate(path, given_up.content, None, attributes=given_up.attributes))
        if file is None:
            continue
        old = found[file.origin] if file.origin else given_up
        if old is None:
            steps.append(FileUpdate(path, None, file.content, attributes=file.attributes))
        elif (old.origin, old.content) != (path, file.content):
            steps.append(_update(old, path, file))
    return steps


def _update(old: _File, path: bytes, new: _File) -> FileUpdate:
    before, after = old.content, new.content
    keeps_data = before.data == after.data and stat.S_ISREG(before.mode) and stat.S_ISREG(after.mode)
    if keeps_data:
        before, after = Content(before.mode, b""), Content(after.mode, b"")
    moved_from = None if old.origin == path else old.origin
    return FileUpdate(path, before, after, moved_from, keeps_data, new.attributes or old.attributes)


def _as_checked_out(content: Content | None, ours: Content | None) -> Content | None:
    """Return the content with the line endings that the checkout's file has."""
    if content is None or ours is None:
        return content
    return Content(content.mode, with_line_endings_of(ours.data, content.data, content.data)[0])


def _is_executable(content: Content) -> bool:
    return bool(content.mode & stat.S_IXUSR)


def _is_alike(one: Content | None, other: Content | None) -> bool:
    """Return whether two files are the same as far as git can tell: in kind, content and being executable."""
    if one is None or other is None:
        return one is other
    is_same_kind = stat.S_IFMT(one.mode) == stat.S_IFMT(other.mode) and _is_executable(one) == _is_executable(other)
    return is_same_kind and one.data == other.data
