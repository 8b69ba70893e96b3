"""Gives the base the packages that a change adds for its tests, in the languages that build from a manifest.

Without them the new tests could not be compiled on the base, and a real fix would look like a new function.
"""

import posixpath
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from parley_daemon.workspaces.patches.patch import Difference, Entry
from parley_daemon.workspaces.store import Store


async def added_for_tests(store: Store, changes: Sequence[Difference]) -> list[Entry]:
    """Return the manifests and lock files that the base needs in order to build the change's tests."""
    if any("vendor" in each.after.path.split("/") for each in changes):  # the packages themselves are code then
        return []
    entries: list[Entry] = []
    added = {each.after.path for each in changes if not each.before.exists}
    for manifest, lock, join in (("Cargo.toml", "Cargo.lock", _cargo_toml), ("go.mod", "go.sum", _go_mod)):
        joined = []
        for change, before, after in changes:
            if change == "modified" and posixpath.basename(after.path) == manifest:
                blobs = await store.git.blobs([before.blob, after.blob])
                old, new = (blobs[side.blob].decode("utf-8-sig", "replace") for side in (before, after))
                if text := join(old, new):
                    joined.append(after._replace(blob=await store.add_blob(text.encode())))
        if joined and not any(posixpath.basename(path) == manifest for path in added):  # as that one would be missing
            entries += joined + [each.after for each in changes if posixpath.basename(each.after.path) == lock]
    return entries


def _go_mod(old: str, new: str) -> str | None:
    """Return the new text if it only adds requirements. Go does not say which of them are for tests."""
    old_lines, new_lines = (
        {line.partition("//")[0].strip().removeprefix("require").strip(" ()") for line in text.splitlines()} - {""}
        for text in (old, new)
    )
    is_requirement = (len(words) == 2 and words[1].startswith("v") for words in map(str.split, new_lines - old_lines))
    return new if old_lines < new_lines and all(is_requirement) else None


def _cargo_toml(old: str, new: str) -> str | None:
    """Return the old manifest with the new one's dev-dependencies, or None if it has them already."""
    import tomlkit  # slow to import, and seldom needed

    try:
        manifest, changed = tomllib.loads(old), tomllib.loads(new)
        for keys, packages in _tables_for_tests(changed):
            table = manifest
            for key in keys:
                table = table.setdefault(key, {})
            table.update(packages | table if keys[0] == "workspace" else packages)
        if manifest == changed:
            return new
        return None if manifest == tomllib.loads(old) else tomlkit.dumps(manifest)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None


def _tables_for_tests(manifest: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    """Yield the keys and the contents of each table of dev-dependencies, and of the table that they may refer to."""
    owners = {(): manifest} | {("target", name): table for name, table in manifest.get("target", {}).items()}
    for keys, owner in owners.items():
        if packages := owner.get("dev-dependencies"):
            yield (*keys, "dev-dependencies"), packages
    if packages := manifest.get("workspace", {}).get("dependencies"):
        yield ("workspace", "dependencies"), packages
