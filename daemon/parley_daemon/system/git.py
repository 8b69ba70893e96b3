"""Runs git in a repository that is not trusted: nothing that its config or its attributes name is started."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path

from parley_daemon.system.environment import child_environment
from parley_daemon.system.processes import Output, capture
from parley_daemon.system.programs import find_program
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

_SECONDS = 40
_MOST_BYTES = 64 * MIB
_USERS_OWN = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES")
_CONFIG = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,  # refreshing the index runs a hook
    "core.quotePath": "false",
    "diff.autoRefreshIndex": "false",
}
# In a partial clone even a diff may fetch, by a command of the repository's choosing.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}


class Git:
    """The git command in one folder, with the repository's hooks, helpers and network access turned off."""

    def __init__(self, cwd: Path, env: Mapping[str, str], runs: Path) -> None:
        self.cwd = cwd
        self._runs = runs
        self._config = dict(_CONFIG)
        given = child_environment(env, _ENVIRONMENT, 1, cwd)
        self._env = {k: v for k, v in given.items() if not k.startswith("GIT_") or k in (*_USERS_OWN, *_ENVIRONMENT)}

    async def disarm_filters(self) -> list[str]:
        """No flag turns off the clean filters that a diff runs, so each is emptied by name. Returns the names."""
        keys = (await self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.")).stdout
        filters = sorted({key.rpartition(".")[0] for key in _entries(keys)})
        for name in filters:
            self._config |= {f"{name}.{step}": "" for step in ("clean", "smudge", "process")}
            self._config[f"{name}.required"] = "false"
        return [name.removeprefix("filter.") for name in filters]

    async def files(self, *arguments: str) -> list[str]:
        return _entries(await self.read("ls-files", "-z", "--exclude-standard", *arguments))

    async def ignored_folders(self) -> set[str]:
        """Paths from `cwd`. There are none outside a repository, or without git."""
        try:
            entries = await self.files("--others", "--ignored", "--directory")
        except ParleyError:
            return set()
        return {entry.removesuffix("/") for entry in entries if entry.endswith("/")}

    async def read(self, *arguments: str) -> bytes:
        output = await self.run(*arguments)
        if output.exit_code:
            message = f"git {arguments[0]} failed: {output.stderr}"
            raise ParleyError.failure(Code.EXECUTION, message, "Check the repository with `git status`.")
        return output.stdout

    async def run(self, *arguments: str) -> Output:
        if (git := find_program("git", self._env)) is None:
            raise ParleyError.failure(Code.CLI_NOT_FOUND, "A review needs git.", "Install git 2.31 or newer.")
        env = self._env | {"GIT_CONFIG_COUNT": str(len(self._config))}  # -c would split a filter's name at a "="
        for number, (key, value) in enumerate(self._config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        # A git too old to read its config from the environment refuses this flag, and so runs nothing.
        argv = [git, "--no-pager", "--config-env=core.fsmonitor=GIT_CONFIG_VALUE_0", *arguments]
        try:
            async with asyncio.timeout(_SECONDS):
                output = await capture(argv, runs=self._runs, cwd=self.cwd, env=env, most=_MOST_BYTES)
        except TimeoutError:
            message = f"git {arguments[0]} took more than {_SECONDS} s."
            raise ParleyError.failure(Code.TIMEOUT, message, "Review fewer changes at a time.") from None
        if output.size > _MOST_BYTES:
            message = f"The changes come to more than {_MOST_BYTES // MIB} MiB."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Commit or ignore the generated files.")
        return output


def _entries(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
