"""Reads settings as people write them. A bad value is passed over with a warning."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from parley_common.config import CommandsConfig, Config, ProjectConfig
from parley_common.documents import read_toml
from parley_protocol.agents import AgentConfig
from parley_protocol.errors import closest, did_you_mean
from parley_protocol.gemini import GeminiConfig

_EXTRA_TOOLS = ("add_agent", "execute_code", "registry")
_FOLDER = re.compile(r"[/~][^\x00]*")
_NAMED_TABLES = (dict[str, AgentConfig], dict[str, ProjectConfig])
_TYPE_NAMES = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Values(NamedTuple):
    """The fields read from one table. `broken` has those with a bad value or a misspelt key, and why."""

    good: dict[str, Any]
    warnings: list[str]
    broken: dict[str, str]


class Settings(NamedTuple):
    """A config as it was read. `broken` is keyed by path, as in "gemini.enabled" or 'projects."~/shop".check'."""

    config: Config
    warnings: list[str]
    broken: dict[str, str]


@lru_cache(maxsize=1)
def read_config(data: bytes, source: str) -> Settings:
    """Parse config.toml. The same bytes are parsed only once, so callers share the result and must not change it."""
    document = read_toml(data, source)
    warnings: list[str] = []
    broken: dict[str, str] = {}

    def table(parent: dict[str, Any], key: str, path: str) -> dict[str, Any]:
        if isinstance(value := parent.pop(key, {}), dict):
            return value
        warnings.append(f"{source}: `{path}` must be a table, written [{path}], and is ignored.")
        broken[path] = warnings[-1]
        return {}

    def values(kind: type[Struct], entries: dict[str, Any], path: str) -> dict[str, Any]:
        place = f"{source} [{path}]" if path else source
        for key in entries.keys() & set(Config.__struct_fields__).difference(kind.__struct_fields__):
            del entries[key]  # a line added at the end of the file lands in its last table
            warnings.append(f"{place}: `{key}` is ignored here. Move it above the first [table].")
            broken[key] = warnings[-1]
        read = read_values(kind, entries, place)
        warnings.extend(read.warnings)
        prefix = path.lower() if kind is AgentConfig else path
        broken.update({f"{prefix}.{key}".lstrip("."): why for key, why in read.broken.items()})
        return read.good

    def project(tables: dict[str, Any], folder: str, inherited: dict[str, Any]) -> ProjectConfig:
        path = project_table(folder)
        entries = table(tables, folder, path)
        if entries.pop("commands", None) is not None:
            warnings.append(f"{source}: [{path}.commands] is ignored. Write its keys in [{path}] itself.")
            broken[path] = warnings[-1]
        return ProjectConfig(**inherited | values(ProjectConfig, entries, path))

    commands = CommandsConfig(**values(CommandsConfig, table(document, "commands", "commands"), "commands"))
    gemini = GeminiConfig(**values(GeminiConfig, table(document, "gemini", "gemini"), "gemini"))
    tables = table(document, "agents", "agents")
    agents = {}
    for name in list(tables):
        path = f"agents.{name}"
        if name.lower() in agents:
            warnings.append(f"{source}: [{path}] is there twice, since an agent's name has no letter case.")
            broken[f"{path.lower()}.command"] = warnings[-1]
        agents[name.lower()] = AgentConfig(**values(AgentConfig, table(tables, name, path), path))
    tables = table(document, "projects", "projects")
    config = Config(**values(Config, document, ""), agents=agents, gemini=gemini, commands=commands)
    inherited = asdict(commands) | {"workspace_include": config.workspace_include}
    projects: dict[str, ProjectConfig] = {}
    for folder in list(tables):
        if problem := _problem_with_folder(folder, projects):
            warnings.append(f"{source}: [{project_table(folder)}] {problem}")
        if _FOLDER.fullmatch(folder):
            projects[folder] = project(tables, folder, inherited)
    config = replace(config, projects=projects)
    for name in sorted(set(config.extra_tools).difference(_EXTRA_TOOLS)):
        warnings.append(f"{source}: `extra_tools` has no tool {name[:100]!r}.{did_you_mean(name, _EXTRA_TOOLS)}")
    return Settings(config, warnings, broken)


def project_table(folder: str) -> str:
    """Return the name of a project's table, as it stands between the brackets."""
    return f"projects.{msgspec.json.encode(folder).decode()}"


def _problem_with_folder(folder: str, earlier: Iterable[str]) -> str | None:
    """Return what is wrong with the folder that a project's table names, if anything, and the cure."""
    if not _FOLDER.fullmatch(folder):
        return 'is ignored. Name a folder by its whole path, from / or ~, as in [projects."~/code/shop"].'
    for other in earlier:
        if os.path.normpath(other) == os.path.normpath(folder):
            return f"names the same folder as [{project_table(other)}], so neither is used. Make one table of them."
    return None


def read_values(kind: type[Struct], entries: Mapping[str, Any], source: str) -> Values:
    """Convert a table's entries to the field types of `kind`. An unknown key or a bad value becomes a warning."""
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    read = Values({}, [], {})
    for key, value in entries.items():
        if key not in types:
            read.warnings.append(f"{source}: unknown key {key[:100]!r} is ignored.{did_you_mean(key, types)}")
            meant = closest(key, types)
            if meant and meant not in entries and (types[meant] not in _NAMED_TABLES or isinstance(value, dict)):
                read.broken[meant] = read.warnings[-1]
            continue
        try:
            read.good[key] = msgspec.convert(_normalize(value, types[key]), types[key], strict=False)
        except (msgspec.ValidationError, ValueError) as error:
            read.warnings.append(f"{source}: the value of `{key}` is ignored: {_cause(error, types[key])}.")
            read.broken[key] = read.warnings[-1]
    return read


def _normalize(value: Any, kind: Any) -> Any:
    """Return a value in the form that its type needs, where the meaning is plain: "yes" for true, "x" for ["x"]."""
    if isinstance(value, dict) and get_origin(kind) is dict:  # PORT = 8080, DEBUG = true; but 1.10 would lose its 0
        return {name: str(each).lower() if isinstance(each, int) else each for name, each in value.items()}
    if type(value) is int and get_origin(kind) is list:  # ports = 5432
        return [value]
    if not isinstance(value, str):
        return value
    if kind is bool:
        return _BOOLEANS.get(value.strip().lower(), value)
    if get_origin(kind) is list and len(value.split()) == 1:  # with a space, it could be one item or several
        return [value.strip()]
    return value.strip().lower() if _choices(kind) else value.strip()


def _cause(error: Exception, kind: Any) -> str:
    """Return why a value was refused, in words for someone who knows TOML and not Python's types."""
    if choices := _choices(kind):
        return f"it must be {' or '.join(map(repr, choices))}"
    cause = re.sub(r"`str` matching regex .*", "another form of text", str(error)[:200])
    return re.sub(
        r"`(\w+)( \| null)?`", lambda match: _TYPE_NAMES.get(match[1], match[0]), cause[:1].lower() + cause[1:]
    )


def _choices(kind: Any) -> tuple[str, ...]:
    """Return the values that a `Literal` type allows, or none for any other type."""
    return next((get_args(each) for each in (kind, *get_args(kind)) if get_origin(each) is Literal), ())
