"""The user's config.toml, as it is on disk right now."""

import contextlib
from typing import NamedTuple

from parley_daemon.agents.catalog import Catalog
from parley_protocol.config import Config, read_config
from parley_protocol.documents import unreadable
from parley_protocol.errors import ParleyError
from parley_protocol.home import Home


class Settings(NamedTuple):
    config: Config
    warnings: list[str]


class SettingsFile:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._data = b""
        self._settings = Settings(Config(), [])

    def read(self) -> Settings:
        """A file that cannot be parsed stops new work: going on with defaults could drop a safety setting."""
        path = self._home.config
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            data = b""
        except OSError as error:
            raise unreadable(str(path), error.strerror or "cannot be read") from None
        if data != self._data:
            self._settings = Settings(*read_config(data, str(path)))
            self._data = data
        return self._settings

    def last_readable(self) -> Config:
        """For work that was accepted before the file broke."""
        with contextlib.suppress(ParleyError):
            self.read()
        return self._settings.config

    def catalog(self) -> Catalog:
        return Catalog(self.read().config, self._home.cache)
