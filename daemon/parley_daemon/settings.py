"""The user's config.toml, as it is on disk right now. A broken edit of it never drops a safety setting."""

import contextlib

from msgspec.structs import asdict, replace

from parley_daemon.agents.catalog import Catalog
from parley_daemon.gemini.safety import SAFE_SIDE, still_in_force
from parley_protocol.config import Config
from parley_protocol.config_reading import Settings, read_config
from parley_protocol.documents import read_text
from parley_protocol.errors import ParleyError
from parley_protocol.home import Home


class SettingsFile:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._data = b""
        self._settings = Settings(Config(), [], {})

    def read(self) -> Settings:
        """A file that cannot be parsed stops new work: going on with defaults could drop a safety setting."""
        if (data := self._home.config_bytes()) != self._data:
            self._settings = self._on_the_safe_side(data)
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

    def _on_the_safe_side(self, data: bytes) -> Settings:
        config, warnings, spoilt = read_config(data, str(self._home.config))
        keys = [key for key in SAFE_SIDE if spoilt.keys() & {"gemini", f"gemini.{key}"}]
        kept = still_in_force(keys, asdict(self._settings.config.gemini), read_text(data, ""))
        store_prompts = config.store_prompts and "store_prompts" not in spoilt
        return Settings(
            replace(config, gemini=replace(config.gemini, **kept), store_prompts=store_prompts), warnings, spoilt
        )
