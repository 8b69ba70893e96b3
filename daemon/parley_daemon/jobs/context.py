"""Whom a job works for, and the settings that it works under."""

from typing import Self

from msgspec import Struct

from parley_common.config import Config
from parley_common.config_reading import Settings
from parley_common.home import Home
from parley_daemon.agents.catalog import Catalog
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile


class JobContext(Struct, frozen=True):
    """A caller, and config.toml as it was when their request arrived.

    A job and all its members share one, so a later edit of the file cannot change their rules. It is never stored: the
    client that resumes a job brings its own environment, and the settings are read again.
    """

    caller: Caller
    settings: Settings
    home: Home

    @classmethod
    def current(cls, caller: Caller, file: SettingsFile) -> Self:
        """Read the settings for a new request. Raises while config.toml cannot be parsed."""
        return cls(caller, file.read(), file.home)

    @property
    def config(self) -> Config:
        return self.settings.config

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.config, self.home.cache, self.settings.broken)
