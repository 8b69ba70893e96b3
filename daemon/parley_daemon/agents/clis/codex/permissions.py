"""What codex's own sandbox is told to allow, given all the layers of its config."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from parley_common.documents import read_toml
from parley_daemon.agents.launch.cli_settings import (
    Document,
    cannot_confine,
    read_settings,
    table_at,
    toml_value,
    value_at,
)
from parley_daemon.agents.turn import Turn
from parley_daemon.system.repository import folders_to_root

SYSTEM = Path("/etc/codex")

_MANAGED = SYSTEM / "managed_config.toml"  # it outranks `-c`
_REQUIREMENTS = SYSTEM / "requirements.toml"
_FORBIDDING = ("deny", "none")


def own_folder(turn: Turn) -> Path:
    return Path(turn.env.get("CODEX_HOME") or turn.home / ".codex")


def configs(turn: Turn, arguments: list[str]) -> list[Document]:
    """Return the administrator's and the user's configs, the strongest first. `arguments` may name a profile."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    profiles = [name for flag, name in itertools.pairwise(words) if flag in ("-p", "--profile")]
    own = [own_folder(turn) / name for name in (*(f"{name}.config.toml" for name in profiles), "config.toml")]
    paths = (_MANAGED, *own, SYSTEM / "config.toml")
    return [read_toml(path.read_bytes(), str(path)) for path in paths if path.is_file()]


def sandbox_arguments(turn: Turn, trusted: list[Document]) -> list[str]:
    """Return the arguments that hold codex to the turn's access: `-s` if that is enough, or else a profile.

    Raises if an administrator's settings would overrule them.
    """
    managed = read_settings(_MANAGED)
    requirements = read_settings(_REQUIREMENTS)
    for name, server in table_at(managed, "mcp_servers").items():
        if value_at(server, "enabled"):
            raise cannot_confine("codex", f"{_MANAGED} forces the MCP server {name} on, whose tools may write")
    profile, is_restricted = _profile(turn, trusted)
    is_widened = turn.access == "write" and "sandbox_workspace_write" in managed
    if not (
        is_restricted or is_widened or requirements.keys() & {"default_permissions", "allowed_permission_profiles"}
    ):
        return ["-s", "workspace-write" if turn.access == "write" else "read-only"]
    if "default_permissions" in managed:
        raise cannot_confine("codex", f"{_MANAGED} chooses its permissions, in place of this job's")
    if "allowed_permission_profiles" not in requirements:
        return ["-c", 'default_permissions="parley"', "-c", f"permissions.parley={toml_value(profile)}"]
    # Given a profile that is not allowed, codex goes on with the administrator's default.
    if turn.access == "write":
        raise cannot_confine("codex", f"{_REQUIREMENTS} allows no permission profile that writes only in this folder")
    if is_restricted or not table_at(requirements, "allowed_permission_profiles").get(":read-only"):
        raise cannot_confine("codex", f"{_REQUIREMENTS} does not allow the read-only profile that this job needs")
    return ["-c", 'default_permissions=":read-only"']


def _profile(turn: Turn, trusted: list[Document]) -> tuple[Document, bool]:
    """Return Parley's permission profile, and whether any layer limits what may be read."""
    users = list(_active_profiles(trusted))
    projects = [read_settings(folder / ".codex/config.toml") for folder in folders_to_root(turn.in_checkout(turn.cwd))]
    lists_what_it_reads = bool(users) and "extends" not in users[-1]
    filesystem: Document = {}
    for each in reversed(users):
        _merge(filesystem, table_at(each, "filesystem"), reads=lists_what_it_reads)
    for each in _active_profiles([*projects, *trusted]):
        _merge(filesystem, table_at(each, "filesystem"), reads=False)
    is_restricted = bool(filesystem.keys() - {"glob_scan_max_depth"})
    if turn.access == "write":
        _merge_writing(filesystem, lists_what_it_reads)
    base = {} if lists_what_it_reads else {"extends": ":workspace" if turn.access == "write" else ":read-only"}
    return {**base, "filesystem": filesystem, "network": {"enabled": False}}, is_restricted


def _merge_writing(filesystem: Document, lists_what_it_reads: bool) -> None:
    if lists_what_it_reads:
        filesystem[":tmpdir"] = "write"
        filesystem[":workspace_roots"] = table_at(filesystem, ":workspace_roots") | {".": "write"}
    else:
        filesystem.setdefault(":slash_tmp", "read")


def _active_profiles(layers: list[Document]) -> Iterator[Document]:
    """Yield the profile that those layers choose, and then those that it extends."""
    name = next((layer["default_permissions"] for layer in layers if "default_permissions" in layer), None)
    seen = set()
    while isinstance(name, str) and name not in seen:
        seen.add(name)
        parts = [table_at(layer, "permissions").get(name) for layer in layers]
        profiles = [part for part in parts if isinstance(part, dict)]
        yield from profiles
        name = next((profile["extends"] for profile in profiles if "extends" in profile), None)


def _merge(into: Document, entries: Document, *, reads: bool) -> None:
    """Copy the entries that forbid to `into`, and with `reads` the others too, as permissions to read only."""
    for path, access in entries.items():
        kept: Any = None
        if isinstance(access, dict):
            kept = dict(into[path]) if isinstance(into.get(path), dict) else {}
            _merge(kept, access, reads=reads)
        elif access in _FORBIDDING or (path == "glob_scan_max_depth" and isinstance(access, int)):
            kept = access
        elif reads:
            kept = "read"
        if kept and (reads or into.get(path) not in _FORBIDDING):
            into[path] = kept
