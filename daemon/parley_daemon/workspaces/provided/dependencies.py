"""Gives a copy its snapshot's packages and build output, so that they can be used and cannot be damaged."""

import contextlib
import os
import stat
from abc import ABC, abstractmethod
from pathlib import Path

from parley_daemon.system.disk.files import remove_folder
from parley_daemon.system.disk.space import raise_if_command_had_no_room
from parley_daemon.system.platforms import copy_command
from parley_daemon.system.processes.children import capture
from parley_daemon.system.sandbox.layers import layer_for, show_lower_layer_again
from parley_daemon.system.sandbox.policy import Mount
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.provided.editable import may_name_the_checkout, repoint
from parley_daemon.workspaces.provided.frozen import Frozen, copy_entry, names_in
from parley_protocol.errors import Code, ParleyError


class Dependencies(ABC):
    """The ignored paths of one copy."""

    def __init__(self, frozen: Frozen, copy: Path) -> None:
        self._frozen = frozen
        self._root = frozen.checkout.root
        self._copy = copy

    @abstractmethod
    def mounts(self) -> list[Mount]:
        """Return what shows the copy, with these paths, at the original's place."""

    @abstractmethod
    async def provide(self) -> None:
        """Make each path as the snapshot has it, whatever has been done to the copy since the last call."""

    @abstractmethod
    def is_untouched(self, path: str) -> bool:
        """Return whether the copy has the path, and nothing has been written in it since `provide`."""

    @abstractmethod
    def problem(self) -> str | None:
        """Return why the copy has not had what the snapshot had, if so. It reads the disk."""

    def _clear(self, path: str) -> None:
        """Remove what is at the path, and make real folders on the way to it: an agent may have put a link there."""
        for parent in reversed(Path(path).parents):
            folder = self._copy / parent
            if folder.is_symlink() or not folder.is_dir():
                folder.unlink(missing_ok=True)
                folder.mkdir()
            show_lower_layer_again(folder)
        remove_folder(self._copy / path)


class Overlaid(Dependencies):
    """The copy is the upper layer of an overlay on the frozen files. Each shared folder is an overlay of its own."""

    def __init__(self, frozen: Frozen, copy: Path, layers: Path) -> None:
        super().__init__(frozen, copy)
        self._layers = layers

    def mounts(self) -> list[Mount]:
        frozen = self._frozen
        root = Mount(frozen.folder, self._root, "overlay", self._copy)
        shared = [self._root / path for path in frozen.shared]
        return [
            root if frozen.copied else Mount(self._copy, self._root, "own"),
            *(Mount(folder, folder, "overlay", layer_for(folder, self._layers)) for folder in shared),
        ]

    async def provide(self) -> None:
        def clear_upper_layer() -> None:
            for path in (*self._frozen.copied, *self._frozen.shared):
                self._clear(path)
            for path in self._frozen.shared:
                (self._copy / path).mkdir()

        await in_thread(clear_upper_layer)

    def is_untouched(self, path: str) -> bool:
        if path in self._frozen.shared:
            return not any(layer_for(self._root / path, self._layers).glob("*"))
        return not os.path.lexists(self._copy / path)

    def problem(self) -> str | None:
        return next(filter(None, map(self._frozen.problem_with, self._frozen.shared)), None)


class Copied(Dependencies):
    """With no overlays, each copy gets the files themselves, once. A reset puts back only those that have changed.

    Large build output is left out, so that the check builds from nothing.
    """

    def __init__(self, frozen: Frozen, copy: Path, runs: Path, *, is_moved: bool) -> None:
        """A copy `is_moved` if commands see it at another path than the original's."""
        super().__init__(frozen, copy)
        self._runs = runs
        self._is_moved = is_moved
        self._packages = set(frozen.checkout.ignored.packages)
        self._stamps: dict[str, dict[str, int]] = {}
        self._problem: str | None = None

    def mounts(self) -> list[Mount]:
        return [Mount(self._copy, self._root, "own")]

    async def provide(self) -> None:
        def restore_all() -> None:
            for path in self._frozen.copied:
                self._restore(path)

        await in_thread(restore_all)
        for path in self._frozen.shared:
            if path not in self._packages:
                await in_thread(self._clear, path)
            elif path in self._stamps:
                await in_thread(self._restore, path)
            else:
                await self._copy_whole(path)

    def is_untouched(self, path: str) -> bool:
        return self._stamps.get(path) == _stamps_of(self._copy / path)

    def problem(self) -> str | None:
        return self._problem

    def _restore(self, path: str) -> None:
        source = self._frozen.source_of(path)
        target = self._copy / path
        if path not in self._stamps or target.parent.resolve() != target.parent or not target.parent.is_dir():
            self._clear(path)
        wanted = self._stamps.get(path) or dict.fromkeys(names_in(source), 0)
        found = _stamps_of(target)
        if found == wanted:
            return
        for name, stamp in found.items():
            if wanted.get(name) != stamp:
                remove_folder(target / name)
        for name in sorted(wanted.keys() - _stamps_of(target).keys()):
            self._note_problem_with(path)
            copy_entry(source / name, target / name)
            self._repoint(path, name)
        self._stamps[path] = _stamps_of(target)

    async def _copy_whole(self, path: str) -> None:
        """Copy a large folder of packages from the checkout. The system's own program does that fastest."""
        target = self._copy / path
        await in_thread(self._clear, path)
        command = await in_thread(copy_command)
        output = await capture([*command, str(self._root / path), str(target)], runs=self._runs, env={}, most=0)
        raise_if_command_had_no_room(output.exit_code, output.stderr, self._copy)
        self._note_problem_with(path)
        if output.exit_code and not self._problem:
            message = f"{path} could not be copied into the workspace: {output.stderr}"
            raise ParleyError.failure(Code.STORAGE, message, "Check that it can be read, and the disk's free space.")

        def finish() -> None:
            for name in _stamps_of(target) if self._is_moved else ():
                self._repoint(path, name)
            self._stamps[path] = _stamps_of(target)

        await in_thread(finish)

    def _note_problem_with(self, path: str) -> None:
        if path in self._frozen.shared:
            self._problem = self._problem or self._frozen.problem_with(path)

    def _repoint(self, path: str, name: str) -> None:
        """Make one file name the copy. Any text in build output may name the checkout, as CMake's files do."""
        if self._is_moved:
            file = self._copy / path / name
            if path not in self._packages or may_name_the_checkout(file):
                repoint(file, self._root, self._copy)


def _stamps_of(path: Path) -> dict[str, int]:
    """Return a stamp of the path and of all below it, which changes when a file is written or a folder's mode is."""
    stamps = {}
    for name in names_in(path):
        with contextlib.suppress(OSError):
            status = os.lstat(f"{path}/{name}" if name else path)
            facts = () if stat.S_ISDIR(status.st_mode) else (status.st_ctime_ns, status.st_size, status.st_ino)
            stamps[name] = hash((status.st_mode, *facts))
    return stamps
