"""The user's config.toml, as it is on disk right now. A broken edit of it never drops a safety setting."""

import contextlib
import time

from msgspec.structs import asdict, replace

from parley_common.config import Config
from parley_common.config_reading import Settings, read_config
from parley_common.documents import read_text
from parley_common.home import Home
from parley_daemon.config.safe_side import SAFE_SIDE, still_in_force
from parley_protocol.errors import ParleyError

_SAVING_SECONDS = 1.0


class SettingsFile:
    """Reads config.toml for each request, and parses it again only when it has changed."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._data = b""
        self._settings = Settings(Config(), [], {})

    def read(self) -> Settings:
        """Return the settings as the file has them now.

        Raises if it cannot be parsed, since going on with defaults could drop a safety setting.
        """
        data = self.home.config_bytes()
        if data != self._data and (data or not self._may_be_mid_save()):
            self._settings = self._on_the_safe_side(data)
            self._data = data
        return self._settings

    def last_readable(self) -> Settings:
        """Return the current settings or, while the file is broken, those from before it broke."""
        with contextlib.suppress(ParleyError):
            self.read()
        return self._settings

    def last_config(self) -> Config:
        return self.last_readable().config

    def _may_be_mid_save(self) -> bool:
        """Return whether the file was emptied or removed only just now, as editors do for a moment when they save."""
        file = self.home.config.resolve()
        with contextlib.suppress(OSError):
            changed_at = (file if file.exists() else file.parent).stat().st_mtime
            return abs(time.time() - changed_at) < _SAVING_SECONDS
        return False

    def _on_the_safe_side(self, data: bytes) -> Settings:
        """Parse the file. A safety setting that cannot be read gets its strictest value, or keeps its last one."""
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
