"""Whom a job works for, and the settings that it works under."""

from pathlib import Path
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from parley_common.config import Config
from parley_common.config_reading import Settings
from parley_common.home import Home
from parley_daemon.agents.catalog import Catalog
from parley_daemon.config.caller import Caller
from parley_daemon.config.projects import Project, find_project
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.running.budget import Budget


class JobContext(Struct, frozen=True):
    """A caller, and config.toml as it was when their request arrived.

    A job and all its members share one, so a later edit of the file cannot change their rules. It is never stored: the
    client that resumes a job brings its own environment, and the settings are read again.
    """

    caller: Caller
    settings: Settings
    home: Home
    project: Project | None = None
    budget: Budget = field(default_factory=Budget)

    @classmethod
    def current(cls, caller: Caller, file: SettingsFile) -> Self:
        """Read the settings for a new request. Raises while config.toml cannot be parsed."""
        return cls(caller, file.read(), file.home)

    def in_project(self, cwd: Path) -> Self:
        """Return the context for work in `cwd`, whose links must be resolved. Any earlier folder's table is dropped."""
        return replace(self, project=find_project(self.settings, cwd, self.caller.env))

    @property
    def config(self) -> Config:
        """The settings in force, which after `in_project` have that project's `commands` and `workspace_include`."""
        return self.project.applied_to(self.settings.config) if self.project else self.settings.config

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.settings.config, self.home.cache, self.settings.broken)
