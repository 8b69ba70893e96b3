"""What a request names: its own paths, and those of a profile in editor_config.json."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from parley_common.documents import read_json, unreadable
from parley_daemon.config.caller import Caller
from parley_protocol.errors import ParleyError, did_you_mean
from parley_protocol.registry import Mode, RegistryParams

DEFAULT_SKIP_PARTS = ("venv", "__pycache__", "node_modules", "backups", "tests", "test")  # and hidden folders


@dataclass(frozen=True)
class CollectorContext:
    """The inputs of one collection, with their paths resolved."""

    server_name: str
    tools_path: Path
    internal_args_path: Path | None = None
    scan_dir: Path | None = None
    types_files: tuple[Path, ...] = ()
    skip_parts: tuple[str, ...] = DEFAULT_SKIP_PARTS
    cache_enabled: bool = field(default=True, compare=False)  # a result is the same either way
    collect_mode: Mode = "ast"
    default_class: str | None = None
    needs_internal_args: bool = False
    """Only the file at the default place may be absent."""
    passed_over: tuple[Path, ...] = ()
    """Files that a profile names, and that are not there."""


def locate(caller: Caller, path: str | Path) -> Path:
    """With its links resolved, if the caller may work in its folder."""
    if not os.path.isabs(path) or "\0" in str(path):  # noqa: PTH117
        raise ParleyError.invalid_params(f"{str(path)[:500]!r} is not an absolute path.")
    real = Path(os.path.realpath(path))
    caller.folder(str(next(filter(os.path.isdir, (real, *real.parents)))))
    return real


def resolve(caller: Caller, request: RegistryParams) -> CollectorContext:
    profile = _profile(caller, request) if request.profile or request.editor_config else {}
    name = request.server_name or profile.get("server_name")
    tools = request.tools or profile.get("tools")
    if not (name and tools):
        raise ParleyError.invalid_params("give a server name and a tools file, or a profile.")
    tools_path = locate(caller, tools)
    scan = request.scan_dir or profile.get("scan_dir")
    scan_dir = locate(caller, scan) if scan else tools_path.parent
    if not scan_dir.is_dir():
        raise ParleyError.invalid_params(f"{scan_dir} is not a folder.")
    return CollectorContext(
        server_name=name,
        tools_path=tools_path,
        internal_args_path=locate(caller, request.internal_args or tools_path.with_name("tool_internal_args.json")),
        scan_dir=scan_dir,
        types_files=tuple(locate(caller, path) for path in request.types or profile.get("types", ())),
        cache_enabled=request.cache,
        collect_mode=request.mode,
        default_class=request.default_class or profile.get("default_class"),
        needs_internal_args=request.internal_args is not None,
        passed_over=() if request.tools else profile["passed_over"],
    )


def _profile(caller: Caller, request: RegistryParams) -> dict[str, Any]:
    path = locate(caller, request.editor_config or "")
    if not path.is_file():
        raise unreadable(str(path), "there is no such file", "Name it with --editor-config.")
    document = read_json(path.read_bytes(), str(path))
    profiles = {k: v for k, v in document.items() if isinstance(v, dict)} if isinstance(document, dict) else {}
    name = request.profile or request.server_name or (next(iter(profiles)) if len(profiles) == 1 else "")
    if name not in profiles:
        cause = f"there is no profile {name!r}.{did_you_mean(name, profiles)}".removesuffix(".")
        cause = cause if name else "no profile was chosen"
        raise unreadable(str(path), cause, f"It has: {', '.join(profiles) or 'none'}.")
    profile = profiles[name]

    def beside(value: object) -> Path:
        if not isinstance(value, str):
            raise unreadable(str(path), f"the profile {name!r} has {value!r} where a path belongs")
        return path.parent / value.replace("\\", "/")

    definitions = [
        beside(profile[key]) for key in ("template_definitions_path", "tool_definitions_path") if profile.get(key)
    ]
    tools = next(filter(os.path.exists, definitions), next(iter(definitions), None))
    types = profile.get("types_files") or []
    return {
        "server_name": str(profile.get("server_name") or name),
        "tools": tools,
        "passed_over": tuple(definitions[: definitions.index(tools)] if tools else ()),
        "scan_dir": profile.get("source_dir") and beside(profile["source_dir"]),
        "types": list(map(beside, types if isinstance(types, list) else [types])),
        "default_class": profile.get("default_class") and str(profile["default_class"]),
    }
