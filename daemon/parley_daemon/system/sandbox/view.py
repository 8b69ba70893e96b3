"""How a private copy of a checkout is shown to what runs in it."""

import os
import re
from pathlib import Path

from msgspec import Struct

from parley_daemon.system.sandbox.policy import Mount


class WorkspaceView(Struct, frozen=True):
    """Where a private copy lies, which checkout it stands for, and what must be mounted with it.

    A back end that can mount puts the copy at the original's path, so every absolute path leads to the copy. Elsewhere
    the copy is used where it lies, and paths are rewritten.
    """

    original: Path
    copy: Path
    layers: Path
    """A folder for what commands write outside the copy, such as caches. It lasts until the copy is reset."""
    mounts: tuple[Mount, ...] = ()
    """What shows the copy at the original's path, with the ignored files that it gets."""
    git_objects: tuple[Mount, ...] = ()
    python_path: tuple[Path, ...] = ()
    """Folders of the original that an environment elsewhere imports from."""
    virtual_env: Path | None = None
    """An environment that a tool finds by the original's path, and so would not find from the copy's."""

    def in_copy(self, path: Path) -> Path:
        """Return the copy's counterpart of a path in the original. Any other path is returned as it is."""
        return self.copy / path.relative_to(self.original) if path.is_relative_to(self.original) else path

    def in_original(self, path: Path) -> Path:
        """Return the original's counterpart of a path in the copy. Any other path is returned as it is."""
        return self.original / path.relative_to(self.copy) if path.is_relative_to(self.copy) else path

    def leads_into_copy(self, path: Path) -> bool:
        """Return whether the copy's counterpart of `path` really lies in the copy, also with its links followed."""
        return Path(os.path.realpath(self.in_copy(path))).is_relative_to(self.copy)

    def repointed(self, text: str) -> str:
        """Return `text` with the copy's path in place of each mention of the original's."""
        return re.sub(path_pattern(self.original), lambda _: str(self.copy), text)


def path_pattern(folder: Path) -> str:
    """Return a regular expression for the folder's path in a text, alone or as the start of a longer path."""
    start = r"(?:(?<![\w.-])|(?<=-[A-Z]))"  # it may follow a compiler's flag, as in -I/home/me/project
    return rf"{start}{re.escape(str(folder))}(?![\w-]|\.\w)"
