"""Whether a command in a copy could run other code than the copy's."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from parley_daemon.system.sandbox.view import WorkspaceView
from parley_daemon.workspaces.provided.editable import Pointer, environments, poetry_environment, pointers_into
from parley_daemon.workspaces.snapshot import Snapshot


class OutsideCode(Struct, frozen=True):
    """The ways by which a command in a copy could still run other code than the copy's."""

    python_path: tuple[Path, ...] = ()
    """Folders of the checkout that an environment outside it imports from."""
    virtual_env: Path | None = None
    """An environment that is found by the checkout's path."""
    warning: str | None = None
    """Why a check that passes proves nothing, if that is so."""


def find_outside_code(snapshot: Snapshot, command: str, cwd: Path, env: Mapping[str, str]) -> OutsideCode:
    """Find the installs and links by which `command`, run in a copy, would reach a checkout. It reads the disk."""
    checkout = snapshot.checkout
    root = checkout.root
    prefixes = environments(env, command, cwd) | {(root / path).resolve() for path in checkout.ignored.packages}
    virtual_env = None if env.get("VIRTUAL_ENV") else poetry_environment(cwd, env) or poetry_environment(root, env)
    prefixes |= {virtual_env} if virtual_env else set()
    outside = [prefix for prefix in prefixes if not prefix.is_relative_to(root)]
    own = list(pointers_into([root], outside))
    warnings = [
        f"{source} leads to {target}, which is in another worktree. Install this one instead."
        for source, target in pointers_into(checkout.other_worktrees, prefixes)
        if not target.is_relative_to(root) or any(map(target.is_relative_to, _below(root, checkout.other_worktrees)))
    ]
    if snapshot.backend is None:  # else the original is covered or hidden
        links = [(root / path, Path(os.path.realpath(root / path))) for path in checkout.links]
        absolute = [(link, target) for link, target in links if link.readlink().is_absolute()]
        warnings += [
            f"{source} leads to {target} in your own checkout, and with no sandbox that cannot be hidden."
            for source, target in (*(each for each in own if not _is_overridden(each)), *absolute)
            if target.is_relative_to(root)
        ]
    python_path = tuple(target for source, target in own if source.suffix == ".pth")
    return OutsideCode(python_path, virtual_env, next(iter(warnings), None))


def missing_from_copy(view: WorkspaceView) -> str | None:
    """Return why Python would still import from the checkout: the copy lacks a module that the checkout has."""
    for folder in view.python_path:
        for module in (*folder.glob("*.py"), *(each.parent for each in folder.glob("*/__init__.py"))):
            if not view.in_copy(module).exists():
                return f"Python would find {module} in your own checkout, and with no sandbox that cannot be hidden."
    return None


def _is_overridden(pointer: Pointer) -> bool:
    """Return whether the copy's counterpart of that folder comes first, by being on PYTHONPATH."""
    return pointer.source.suffix == ".pth" and pointer.target.is_dir()


def _below(root: Path, folders: list[Path]) -> list[Path]:
    return [folder for folder in folders if folder.is_relative_to(root)]
