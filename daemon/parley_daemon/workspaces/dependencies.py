"""Gives a copy the checkout's ignored packages and build output, so that they can be used and cannot be damaged."""

import os
from pathlib import Path

from parley_daemon.system.disk_space import raise_if_command_had_no_room
from parley_daemon.system.files import remove_folder
from parley_daemon.system.platforms import COPY_COMMAND
from parley_daemon.system.processes.children import capture
from parley_daemon.system.sandbox.policy import Backend, Mount
from parley_daemon.system.stamps import Stamps, take_stamps
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.checkout import Checkout
from parley_daemon.workspaces.editable import repoint
from parley_protocol.errors import Code, ParleyError

_PACKAGE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


class Dependencies:
    """The ignored paths that one copy gets. A folder is mounted where the sandbox can, and the rest is copied."""

    def __init__(self, checkout: Checkout, copy: Path, backend: Backend | None, runs: Path) -> None:
        self._root = checkout.root
        self._copy = copy
        self._runs = runs
        self._is_moved = not (backend and backend.can_mount)
        self._copied: dict[str, Stamps | None] = {}
        self.mounts: list[Mount] = []
        for path in checkout.ignored.provided:
            source = checkout.root / path
            if backend is None or self._is_moved or source.is_symlink() or not source.is_dir():
                self._copied[path] = None
            elif backend.has_overlays:
                self.mounts.append(Mount(source, source, "overlay"))
            elif path in checkout.ignored.packages:
                caches = [source / name for name in _PACKAGE_CACHES if (source / name).is_dir()]
                self.mounts += [Mount(source, source, "read"), *(Mount(each, each, "empty") for each in caches)]
            else:
                self._copied[path] = None

    async def provide(self) -> None:
        """Make each path as the checkout has it, whatever has been done to the copy since the last call."""
        for mount in self.mounts:
            await in_thread(self._clear, str(mount.target.relative_to(self._root)))
            (self._copy / mount.target.relative_to(self._root)).mkdir(exist_ok=True)
        for path, stamps in self._copied.items():
            if stamps is None or not await in_thread(_restore, self._copy / path, stamps):
                self._copied[path] = await self._copy_anew(path)

    async def _copy_anew(self, path: str) -> Stamps | None:
        """Copy one path from the checkout. Return its files' stamps, if it is a folder."""
        target = self._copy / path
        await in_thread(self._clear, path)
        if not os.path.lexists(self._root / path):
            return None
        output = await capture([*COPY_COMMAND, str(self._root / path), str(target)], runs=self._runs, env={}, most=0)
        raise_if_command_had_no_room(output.exit_code, output.stderr, self._copy)
        if output.exit_code:
            message = f"{path} could not be copied into the workspace: {output.stderr}"
            raise ParleyError.failure(Code.STORAGE, message, "Check that it can be read, and the disk's free space.")
        if self._is_moved:
            await in_thread(repoint, target, self._root, self._copy)
        return await in_thread(take_stamps, target, ()) if _is_folder(target) else None

    def _clear(self, path: str) -> None:
        """Remove what is at the path, and make real folders on the way to it: an agent may have put a link there."""
        for parent in reversed((self._copy / path).relative_to(self._copy).parents):
            folder = self._copy / parent
            if not _is_folder(folder):
                folder.unlink(missing_ok=True)
                folder.mkdir()
        remove_folder(self._copy / path)


def _restore(folder: Path, stamps: Stamps) -> bool:
    """Remove the files that were added to a folder since `stamps`. Return False if that would not restore it.

    Mostly a test has only added files, such as bytecode, and this saves copying the folder again.
    """
    if folder.resolve() != folder:
        return False
    now = take_stamps(folder, ())
    changed = now.changed_since(stamps)
    if not now.whole or changed & stamps.by_path.keys():
        return False
    for path in changed:
        (folder / path).unlink()
    return True


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
