"""The user's config.toml, as it is on disk right now. A broken edit of it never drops a safety setting."""

import contextlib

from msgspec.structs import asdict, replace

from parley_common.config import Config
from parley_common.config_reading import Settings, read_config
from parley_common.documents import read_text
from parley_common.home import Home
from parley_daemon.config.safe_side import SAFE_SIDE, still_in_force
from parley_protocol.errors import ParleyError


class SettingsFile:
    """Reads config.toml for each request, and parses it again only when it has changed."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._data = b""
        self._settings = Settings(Config(), [], {})

    def read(self) -> Settings:
        """A file that cannot be parsed stops new work: going on with defaults could drop a safety setting."""
        if (data := self.home.config_bytes()) != self._data:
            self._settings = self._on_the_safe_side(data)
            self._data = data
        return self._settings

    def last_readable(self) -> Settings:
        """For work that was accepted before the file broke."""
        with contextlib.suppress(ParleyError):
            self.read()
        return self._settings

    def last_config(self) -> Config:
        return self.last_readable().config

    def _on_the_safe_side(self, data: bytes) -> Settings:
        config, warnings, broken = read_config(data, str(self.home.config))
        keys = [key for key in SAFE_SIDE if broken.keys() & {"gemini", f"gemini.{key}"}]
        kept = still_in_force(keys, asdict(self._settings.config.gemini), read_text(data, ""))
        store_prompts = config.store_prompts and "store_prompts" not in broken
        sandbox = "required" if "sandbox" in broken else config.sandbox
        safe = replace(
            config,
            gemini=replace(config.gemini, **kept),
            store_prompts=store_prompts,
            notes=config.notes and "notes" not in broken,
            sandbox=sandbox,
        )
        return Settings(safe, warnings, broken)
