"""Reads one profile of editor_config.json."""

import os
from pathlib import Path

from msgspec import Struct

from parley_common.documents import read_json, unreadable
from parley_protocol.errors import did_you_mean


class Profile(Struct, kw_only=True):
    """A profile, with its paths taken from the folder of its file."""

    server_name: str | None = None
    tools: Path | None = None
    missing_tool_files: tuple[Path, ...] = ()
    types: list[Path] = []
    source_dir: Path | None = None
    likely_folders: list[Path] = []
    """Where the services may be, if there is no `source_dir`."""
    default_class: str | None = None
    factories: dict[str, str] = {}


def read_profile(path: Path, wanted: str | None) -> Profile:
    """Return the profile named `wanted`, or with no name the file's only one."""
    if not path.is_file():
        raise unreadable(str(path), "there is no such file", "Name it with --editor-config.")
    document = read_json(path.read_bytes(), str(path))
    profiles = {k: v for k, v in document.items() if isinstance(v, dict)} if isinstance(document, dict) else {}
    name = wanted or (next(iter(profiles)) if len(profiles) == 1 else "")
    if name not in profiles:
        cause = f"there is no profile {name!r}.{did_you_mean(name, profiles)}".removesuffix(".")
        cause = cause if name else "no profile was chosen"
        raise unreadable(str(path), cause, f"It has: {', '.join(profiles) or 'none'}.")
    given = profiles[name]
    if str(given.get("language")).lower() in ("javascript", "typescript"):
        raise unreadable(
            str(path), f"the profile {name!r} is for {given['language']}", "The registry reads only Python."
        )
    factories = given.get("factories") or {}
    if not isinstance(factories, dict) or not all(isinstance(each, str) for each in factories.values()):
        raise unreadable(str(path), f'`factories` of the profile {name!r} must map classes to "module:function"')

    def as_path(value: object) -> Path:
        if not isinstance(value, str):
            raise unreadable(str(path), f"the profile {name!r} has {value!r} where a path belongs")
        return Path(os.path.realpath(path.parent / value.replace("\\", "/").replace("\0", "\ufffd")))

    keys = ("template_definitions_path", "tool_definitions_path")
    definitions = [as_path(given[key]) for key in keys if given.get(key)]
    tools = next(filter(os.path.exists, definitions), next(iter(definitions), None))
    listed = given.get("types_files") or []
    types = list(map(as_path, listed if isinstance(listed, list) else [listed]))
    likely = [each.parent for each in types]
    if given.get("tool_definitions_path"):
        likely += _parent_within_project(definitions[-1].parent, path)
    return Profile(
        server_name=str(given.get("server_name") or name),
        tools=tools,
        missing_tool_files=tuple(definitions[: definitions.index(tools)] if tools else ()),
        types=types,
        source_dir=as_path(given["source_dir"]) if given.get("source_dir") else None,
        likely_folders=likely if definitions else [*likely, path.parent],
        default_class=str(given["default_class"]) if given.get("default_class") else None,
        factories=factories,
    )


def _parent_within_project(folder: Path, config: Path) -> list[Path]:
    """Return the parent of `folder` in a list, or `folder` itself if it is the top of the project."""
    is_the_top = config.is_relative_to(folder) or (folder / ".git").exists()
    return [folder] if is_the_top else [folder.parent]
