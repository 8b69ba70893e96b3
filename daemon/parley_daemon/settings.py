"""The user's config.toml, as it is on disk right now."""

from pathlib import Path
from typing import NamedTuple

from parley_protocol.config import Config, read_config
from parley_protocol.documents import unreadable


class Settings(NamedTuple):
    config: Config
    warnings: list[str]


class SettingsFile:
    """A file that cannot be parsed stops new work: going on with defaults could drop a safety setting."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._data = b""
        self._settings = Settings(Config(), [])

    def read(self) -> Settings:
        try:
            data = self._path.read_bytes()
        except FileNotFoundError:
            data = b""
        except OSError as error:
            raise unreadable(str(self._path), error.strerror or "cannot be read") from None
        if data != self._data:
            self._settings = Settings(*read_config(data, str(self._path)))
            self._data = data
        return self._settings
