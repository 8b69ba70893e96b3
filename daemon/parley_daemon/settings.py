"""The user's config.toml, as it is on disk right now."""

import contextlib
from typing import Any, NamedTuple

from msgspec.structs import replace

from parley_daemon.agents.catalog import Catalog
from parley_protocol.config import Config, read_config
from parley_protocol.documents import unreadable
from parley_protocol.errors import ParleyError
from parley_protocol.home import Home

_SAFETY_KEYS = ("store_prompts", "enabled", "auto_consult", "log_consultations", "sandbox_mode")


def still_in_force(before: object, warnings: list[str]) -> dict[str, Any]:
    """A safety setting whose value or key has just been mistyped stays as it was, and does not fall to its default."""
    spoilt = [key for key in _SAFETY_KEYS if any(f"`{key}`" in each or f"mean {key!r}" in each for each in warnings)]
    return {key: getattr(before, key) for key in spoilt if hasattr(before, key)}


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
            (config, warnings), before = read_config(data, str(path)), self._settings.config
            gemini = replace(config.gemini, **still_in_force(before.gemini, warnings))
            self._settings = Settings(replace(config, gemini=gemini, **still_in_force(before, warnings)), warnings)
            self._data = data
        return self._settings

    def last_readable(self) -> Config:
        """For work that was accepted before the file broke."""
        with contextlib.suppress(ParleyError):
            self.read()
        return self._settings.config

    def catalog(self) -> Catalog:
        return Catalog(self.read().config, self._home.cache)
