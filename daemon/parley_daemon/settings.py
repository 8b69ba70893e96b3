"""The user's config.toml, as it is on disk right now. A broken edit of it never drops a safety setting."""

import contextlib
from collections.abc import Collection, Mapping
from typing import Any

from msgspec.structs import asdict, replace

from parley_daemon.agents.catalog import Catalog
from parley_protocol.config import Config
from parley_protocol.config_reading import Settings, read_config
from parley_protocol.errors import ParleyError
from parley_protocol.home import Home

_GEMINI_SAFETY_KEYS = ("enabled", "auto_consult", "log_consultations", "sandbox_mode")


def still_in_force(before: Mapping[str, Any], spoilt: Collection[str]) -> dict[str, Any]:
    """A consultation's safety setting that has just been mistyped stays as it was, and does not fall to its default."""
    return {key: before[key] for key in _GEMINI_SAFETY_KEYS if key in spoilt and key in before}


class SettingsFile:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._data = b""
        self._settings = Settings(Config(), [], {})

    def read(self) -> Settings:
        """A file that cannot be parsed stops new work: going on with defaults could drop a safety setting."""
        if (data := self._home.config_bytes()) != self._data:
            self._settings = self._on_the_safe_side(read_config(data, str(self._home.config)))
            self._data = data
        return self._settings

    def last_readable(self) -> Config:
        """For work that was accepted before the file broke."""
        with contextlib.suppress(ParleyError):
            self.read()
        return self._settings.config

    def catalog(self) -> Catalog:
        settings = self.read()
        return Catalog(settings.config, self._home.cache, settings.spoilt)

    def _on_the_safe_side(self, settings: Settings) -> Settings:
        config, _, spoilt = settings
        keys = [key for key in _GEMINI_SAFETY_KEYS if spoilt.keys() & {"gemini", f"gemini.{key}"}]
        gemini = replace(config.gemini, **still_in_force(asdict(self._settings.config.gemini), keys))
        store_prompts = config.store_prompts and "store_prompts" not in spoilt
        return settings._replace(config=replace(config, gemini=gemini, store_prompts=store_prompts))
