"""Finds the `[projects."PATH"]` table that holds in a folder.

Only config.toml is believed. Of the folder itself, nothing is read but the files by which git links a worktree.
"""

import itertools
import os
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from parley_common.config import CommandsConfig, Config, ProjectConfig
from parley_common.config_reading import Settings, project_table
from parley_common.worktrees import in_main_worktree
from parley_daemon.system.disk.spelling import real_path
from parley_daemon.system.repository import folders_to_root
from parley_protocol.errors import Code, ParleyError

_KEYS = ProjectConfig.__struct_fields__


class Project(Struct, frozen=True):
    """The table that holds in one folder. Its `check`, `setup` and `reports` are to be taken from that folder."""

    config: ProjectConfig
    broken: Mapping[str, str]
    """The keys that could not be read, and why. Each has its strictest value, and not that of `[commands]`."""

    def applied_to(self, config: Config) -> Config:
        """Return `config` with this project's `[commands]` and `workspace_include`."""
        commands = CommandsConfig(**{key: getattr(self.config, key) for key in CommandsConfig.__struct_fields__})
        return replace(config, commands=commands, workspace_include=self.config.workspace_include)

    def default_check(self) -> str | None:
        """Return the check for a job that names none. Raises if it is unreadable, or a patch would go unchecked."""
        self._raise_if_broken("check")
        return self.config.check

    def default_agents(self) -> list[str]:
        """Return the agents for a job that names none. Raises if they are unreadable, or others would get the code."""
        self._raise_if_broken("agents")
        return self.config.agents

    def _raise_if_broken(self, key: str) -> None:
        if key in self.broken:
            cure = f"Correct the file, or name the {key} in the request."
            raise ParleyError.failure(Code.CONFIGURATION, self.broken[key], cure)


def find_project(settings: Settings, cwd: Path, env: Mapping[str, str]) -> Project | None:
    """Return the nearest table at or above `cwd`, or above the place that it has in its main worktree."""
    if why := settings.broken.get("projects"):  # any folder's table may be among those that were not read
        return Project(ProjectConfig(), dict.fromkeys(_KEYS, why))
    if not settings.config.projects:
        return None
    tables = tables_by_folder(settings.config, env)
    twin = in_main_worktree(cwd)
    for levels_up, folders in enumerate(itertools.zip_longest((cwd, *cwd.parents), (twin, *twin.parents))):
        for folder in folders:
            if folder in tables:
                return _read(settings, tables[folder], min(levels_up, len(folders_to_root(cwd)) - 1))
    return None


def tables_by_folder(config: Config, env: Mapping[str, str]) -> dict[Path, list[str]]:
    """Return each folder that has a table, with its links resolved, and the ways in which config.toml spells it."""
    user_home = env.get("HOME") or str(Path.home())
    tables: dict[Path, list[str]] = {}
    for name in config.projects:
        path = os.path.expanduser(re.sub("^~(?=/|$)", lambda _: user_home, name))  # noqa: PTH111 - never raises
        if os.path.isabs(path):  # noqa: PTH117 - "~nobody" stays as it is
            tables.setdefault(real_path(path), []).append(name)
    return tables


def _read(settings: Settings, names: list[str], levels_up: int) -> Project:
    """Return the project of the table with those names, whose commands are to run `levels_up` folders higher."""
    table, *others = map(project_table, names)
    if others:
        why = f"config.toml: [{others[0]}] names the same folder as [{table}], so neither is used."
        return Project(ProjectConfig(), dict.fromkeys(_KEYS, why))
    causes = {key: settings.broken.get(table) or settings.broken.get(f"{table}.{key}") for key in _KEYS}
    broken = {key: why for key, why in causes.items() if why}
    values = {key: value for key, value in asdict(settings.config.projects[names[0]]).items() if key not in broken}
    is_own_setup = values.get("setup") != settings.config.commands.setup
    for key in ("check", "setup") if is_own_setup else ("check",):
        if levels_up and values.get(key):
            values[key] = f"cd {'/'.join(['..'] * levels_up)}; {values[key]}"
    values["reports"] = ["../" * levels_up + pattern for pattern in values.get("reports", ())]
    return Project(ProjectConfig(**values), broken)
