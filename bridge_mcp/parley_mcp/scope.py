"""Where the bridge's model may work, and a client that is held to that and to what config.toml allows."""

import contextlib
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from parley import AsyncClient
from parley_common.config import Config
from parley_common.config_reading import read_config
from parley_common.home import DEPTH_VARIABLE, Home
from parley_common.worktrees import worktrees
from parley_protocol.errors import ParleyError
from parley_protocol.handshake import Access
from parley_protocol.methods import AGENTS_KEEP_WARM


class Scope:
    """Where the bridge's model may work, and the sessions with the daemon that are held to that."""

    def __init__(self, home: Home, started_in: Path) -> None:
        self._home = home
        self._started_in = started_in
        self._clients: dict[tuple[Access, tuple[Path, ...]], AsyncClient] = {}
        self.set_roots([])

    def set_roots(self, roots: Sequence[Path]) -> None:
        """Take the folders that the host has open as the projects.

        The main project is the folder where the bridge was started, unless the host has only others open.
        """
        projects = list(filter(_is_project, roots))
        if _is_project(self._started_in):
            is_open = any(map(self._started_in.is_relative_to, projects))
            projects.insert(0 if is_open else len(projects), self._started_in)
        self._projects = projects
        self._main_project = projects[0] if projects else None
        self.listed_folder = self._main_project or self._home.empty

    async def keep_warm(self) -> None:
        """Have the daemon start the agents that have `keep_warm`, for as long as this bridge is connected."""
        with contextlib.suppress(ParleyError):
            if DEPTH_VARIABLE not in os.environ and any(agent.keep_warm for agent in self.config().agents.values()):
                await self.client().call(AGENTS_KEEP_WARM.name, {"cwd": self._main_project and str(self._main_project)})

    def config(self) -> Config:
        return read_config(self._home.config_bytes(), str(self._home.config)).config

    def folder(self, cwd: str | None) -> Path | None:
        """Return the folder that a tool's `cwd` names, by default the main project.

        With neither, it is None, for which the daemon uses an empty folder.
        """
        if cwd is None:
            return self._main_project
        return (self._main_project or self._started_in) / os.path.expanduser(cwd)  # noqa: PTH111 - never raises

    def client(self, granted: Access | None = None) -> AsyncClient:
        """Return a client whose session is limited to today's folders, and to `max_access` or what the user `granted`.

        A session's limits are fixed by its Hello, so a config edit or a new worktree gets a new session.
        """
        config = self.config()
        roots = self._roots(config)
        access = granted or config.max_access
        limits = access, tuple(roots)
        if limits not in self._clients:
            self._clients[limits] = AsyncClient(home=self._home.path, max_access=access, roots=roots, name="parley-mcp")
        return self._clients[limits]

    @cached_property
    def code_client(self) -> AsyncClient:
        """The client for `execute_code`. It is always the same one, since the variables live as long as its session."""
        return self.client()

    def _roots(self, config: Config) -> list[Path]:
        """Return every folder that the model may work in: `allowed_roots`, the projects, and their worktrees."""
        roots = [Path(os.path.expanduser(root)) for root in config.allowed_roots]  # noqa: PTH111
        roots = [root for root in roots if root.is_absolute()]  # "~nobody" stays as it is
        for project in self._projects:
            roots += [project, *filter(_is_project, worktrees(project))]
        return roots


def _is_project(folder: Path) -> bool:
    """Return whether a folder can be a project, which HOME and the folders above it cannot.

    Desktop apps start their servers in `/` or in HOME, and a model must not get all of that.
    """
    return not Path.home().resolve().is_relative_to(folder)
