"""Where Parley keeps its files.

Never derived from `XDG_*` or `TMPDIR`: MCP hosts strip those, and two answers would give two daemons.
"""

import os
from binascii import crc32
from functools import cached_property
from pathlib import Path

from parley_common import operating_system
from parley_protocol.errors import Code, ParleyError

# What the daemon tells its children: how many agents are above them, and whose processes they are.
DEPTH_VARIABLE = "PARLEY_DEPTH"
OWNER_VARIABLE = "PARLEY_RUN_FOLDER"


class Home:
    """The paths under PARLEY_HOME."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        operating_system.require_unix()
        self.path = Path(path or os.environ.get("PARLEY_HOME") or "~/.parley").expanduser().absolute()
        self.config = self.path / "config.toml"
        self.patterns = self.path / "patterns.txt"
        self.database = self.path / "parley.db"
        self.lock = self.path / "parleyd.lock"
        self.log = self.path / "parleyd.log"
        self.runs = self.path / "run"
        self.unsaved = self.path / "unsaved"
        self.workspaces = self.path / "workspaces"
        self.patches = self.path / "patches"
        self.cache = self.path / "cache"
        self.empty = self.path / "empty"

    @cached_property
    def real_empty(self) -> Path:
        """The folder of a job that has no `cwd`, with its links resolved."""
        return self.empty.resolve()

    @property
    def socket(self) -> Path:
        """The path of the daemon's socket: under PARLEY_HOME, unless that would be too long for a socket."""
        real = self.path.resolve() / "parleyd.sock"
        if len(bytes(real)) <= operating_system.SOCKET_PATH_BYTES:
            return real
        return operating_system.short_socket_folder() / f"{crc32(bytes(real)):08x}.sock"

    def config_bytes(self) -> bytes:
        """Return the contents of config.toml, which are empty if there is no such file."""
        try:
            with self.config.open("rb", buffering=0) as file:  # quicker, and each job reads it several times
                return file.read()
        except FileNotFoundError:
            return b""
        except OSError as error:
            message = f"{self.config}: {error.strerror}."
            raise ParleyError.failure(Code.CONFIGURATION, message, "Make it a file that you can read.") from None
