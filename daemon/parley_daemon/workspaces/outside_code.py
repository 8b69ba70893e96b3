"""Whether a command in a copy could run other code than the copy's."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from parley_daemon.workspaces.editable import environments, pointers_into
from parley_daemon.workspaces.snapshot import Snapshot


class OutsideCode(Struct, frozen=True):
    """The ways by which a command in a copy could still run other code than the copy's."""

    python_path: tuple[Path, ...] = ()
    """Folders of the checkout that an environment outside it imports from."""
    warning: str | None = None
    """Why a check that passes proves nothing, if that is so."""


def find_outside_code(snapshot: Snapshot, command: str, cwd: Path, env: Mapping[str, str]) -> OutsideCode:
    """Find the installs and links by which `command`, run in a copy, would reach a checkout. It reads the disk."""
    checkout = snapshot.checkout
    root = checkout.root
    prefixes = environments(env, command, cwd) | {(root / path).resolve() for path in checkout.ignored.packages}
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
            for source, target in (*own, *absolute)
            if target.is_relative_to(root)
        ]
    python_path = tuple(target for source, target in own if source.suffix == ".pth")
    return OutsideCode(python_path, next(iter(warnings), None))


def _below(root: Path, folders: list[Path]) -> list[Path]:
    return [folder for folder in folders if folder.is_relative_to(root)]
