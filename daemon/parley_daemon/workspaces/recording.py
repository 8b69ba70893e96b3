"""Puts files in a git index where git cannot simply read them: they are in use, or are not on the disk at all."""

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from parley_daemon.system.disk.folder_trees import make_folders
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.git import Git
from parley_protocol.errors import Code, ParleyError

_TRIES = 5
_RECENT_SECONDS = 3


async def record_files_in_use(git: Git, present: Collection[str], absent: Collection[str], scratch: Path) -> str:
    """Do as `Git.record` does, for files that another program may be writing, such as a database.

    Git fails on a file that changes while it reads it. Then those that have just changed are copied to the new folder
    `scratch`, and git reads the copies.
    """
    started = time.time()
    in_use: set[str] = set()
    for _ in range(_TRIES):
        try:
            tree = await git.record((path for path in present if path not in in_use), absent)
            break
        except ParleyError as error:
            failure = error
            in_use |= await in_thread(_changed_since, git.cwd, present, started - _RECENT_SECONDS)
            if error.code != Code.EXECUTION or not in_use:
                raise
    else:
        raise failure
    if not in_use:
        return tree
    await in_thread(_copy_files, git.cwd, in_use, scratch)
    return await git.at(scratch, GIT_WORK_TREE=scratch).record(sorted(in_use))


async def record_contents(git: Git, files: Mapping[str, tuple[int, bytes] | None]) -> str:
    """Put those files in the index of `git`, whose work tree must be an empty folder, and return the tree.

    Each file is a mode and its data, or None to remove it. Git converts them as the index's `.gitattributes` say.
    """
    written = {path: file for path, file in files.items() if file}
    await in_thread(_write_files, git.cwd, written)
    return await git.record(written, files)


def _changed_since(root: Path, paths: Collection[str], moment: float) -> set[str]:
    def has_changed(path: str) -> bool:
        try:
            return os.lstat(f"{root}/{path}").st_ctime >= moment
        except OSError:
            return True

    return set(filter(has_changed, paths))


def _copy_files(root: Path, paths: Collection[str], target: Path) -> None:
    for path in paths:
        make_folders((target / path).parent)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError, shutil.SpecialFileError):
            shutil.copy(root / path, target / path, follow_symlinks=False)


def _write_files(root: Path, files: Mapping[str, tuple[int, bytes]]) -> None:
    for name, (mode, data) in files.items():
        path = root / name
        make_folders(path.parent)
        if stat.S_ISLNK(mode):
            path.symlink_to(os.fsdecode(data))
        else:
            path.write_bytes(data)
            path.chmod(stat.S_IMODE(mode))
