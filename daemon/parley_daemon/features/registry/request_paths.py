"""Resolves the paths that a request or its profile names, and holds them to the folders of the caller's session."""

import contextlib
import os
from pathlib import Path

from parley_daemon.config.caller import Caller
from parley_protocol.errors import ParleyError
from parley_protocol.registry import RegistryParams
from parley_registry.inputs import CollectorContext
from parley_registry.source.profiles import Profile, read_profile


def locate(caller: Caller, path: str | Path) -> Path:
    """Return `path` with its links resolved. Raise if the caller may not work in its folder."""
    if not os.path.isabs(path) or "\0" in str(path):  # noqa: PTH117
        raise ParleyError.invalid_params(f"{str(path)[:500]!r} is not an absolute path.")
    real = Path(os.path.realpath(path))
    caller.folder(str(next(filter(os.path.isdir, (real, *real.parents)))))
    return real


def candidate_contexts(caller: Caller, request: RegistryParams) -> list[CollectorContext]:
    """Return the request's inputs, once for each folder that may hold the services.

    There are several only for a profile with no `source_dir`.
    """
    profile = Profile()
    if request.profile or request.editor_config:
        profile = read_profile(locate(caller, request.editor_config or ""), request.profile or request.server_name)
    tools = request.tools or profile.tools
    tools_path = locate(caller, tools) if tools else None
    return [
        CollectorContext(
            server_name=request.server_name or profile.server_name,
            scan_dir=folder,
            tools_path=tools_path,
            internal_args_path=locate(
                caller,
                request.internal_args or (tools_path.parent if tools_path else folder) / "tool_internal_args.json",
            ),
            types_files=tuple(locate(caller, path) for path in request.types or profile.types),
            cache_enabled=request.cache,
            collect_mode=request.mode,
            default_class=request.default_class or profile.default_class,
            factories=tuple((profile.factories | request.factories).items()),
            needs_internal_args=request.internal_args is not None,
            missing_tool_files=() if request.tools else profile.missing_tool_files,
        )
        for folder in _scan_folders(caller, request.scan_dir or profile.source_dir, tools_path, profile)
    ]


def _scan_folders(caller: Caller, named: str | Path | None, tools: Path | None, profile: Profile) -> list[Path]:
    """Return the folder that was named, or else those where the services are likely to be."""
    if named:
        folder = locate(caller, named)
        if not folder.is_dir():
            raise ParleyError.invalid_params(f"{folder} is not a folder.")
        return [folder]
    folders = [tools.parent] if tools else []
    for likely in profile.likely_folders:
        with contextlib.suppress(ParleyError):  # it is beyond the session's folders
            folders.append(locate(caller, likely))
    if not folders:
        raise ParleyError.invalid_params("give a folder to scan, a tools file, or a profile.")
    if not any(map(Path.is_dir, folders)):
        raise ParleyError.invalid_params(f"{folders[0]} is not a folder.")
    return list(filter(Path.is_dir, dict.fromkeys(folders)))
