"""Runs git in a repository that is not trusted: nothing that its config or its attributes name is started."""

import asyncio
import copy
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from parley_daemon.system.environment import child_environment
from parley_daemon.system.processes import Output, capture
from parley_daemon.system.programs import find_program
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

_SECONDS = 600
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

    @property
    def program(self) -> str:
        if (git := find_program("git", self._env)) is None:
            raise ParleyError.failure(Code.CLI_NOT_FOUND, "git was not found.", "Install git 2.31 or newer.")
        return git

    def at(self, cwd: Path, **variables: str | Path) -> Self:
        """The same command in another folder, with further variables."""
        other = copy.copy(self)
        other.cwd = cwd
        other._config = dict(self._config)
        other._env = self._env | {name: str(value) for name, value in variables.items()}
        return other

    async def disarm_filters(self) -> list[str]:
        """No flag turns off the clean filters that a diff runs, so each is emptied by name. Returns the names."""
        keys = (await self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.")).stdout
        filters = sorted({key.rpartition(".")[0] for key in entries_of(keys)})
        for name in filters:
            self._config |= {f"{name}.{step}": "" for step in ("clean", "smudge", "process")}
            self._config[f"{name}.required"] = "false"
        return [name.removeprefix("filter.") for name in filters]

    async def files(self, *arguments: str) -> list[str]:
        return entries_of(await self.read("ls-files", "-z", "--exclude-standard", *arguments))

    async def ignored_folders(self) -> set[str]:
        """Paths from `cwd`. There are none outside a repository, or without git."""
        try:
            entries = await self.files("--others", "--ignored", "--directory")
        except ParleyError:
            return set()
        return {entry.removesuffix("/") for entry in entries if entry.endswith("/")}

    async def line(self, *arguments: str) -> str:
        """The one line that a command prints, or nothing if it fails."""
        output = await self.run(*arguments)
        return "" if output.exit_code else os.fsdecode(output.stdout.removesuffix(b"\n"))

    async def read(self, *arguments: str, stdin: bytes = b"", most: int = _MOST_BYTES) -> bytes:
        output = await self.run(*arguments, stdin=stdin, most=most)
        if output.exit_code:
            message = f"git {arguments[0]} failed: {output.stderr}"
            raise ParleyError.failure(Code.EXECUTION, message, "Check the repository with `git status`.")
        return output.stdout

    async def run(self, *arguments: str, stdin: bytes = b"", most: int = _MOST_BYTES) -> Output:
        env = self._env | {"GIT_CONFIG_COUNT": str(len(self._config))}  # -c would split a filter's name at a "="
        for number, (key, value) in enumerate(self._config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        # A git too old to read its config from the environment refuses this flag, and so runs nothing.
        argv = [self.program, "--no-pager", "--config-env=core.fsmonitor=GIT_CONFIG_VALUE_0", *arguments]
        try:
            async with asyncio.timeout(_SECONDS):
                output = await capture(argv, runs=self._runs, cwd=self.cwd, env=env, most=most, stdin=stdin)
        except TimeoutError:
            message = f"git {arguments[0]} took more than {_SECONDS} s."
            raise ParleyError.failure(Code.TIMEOUT, message, "Check the repository with `git status`.") from None
        if output.size > most:
            message = f"The changes come to more than {most // MIB} MiB."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Commit or ignore the generated files.")
        return output


def entries_of(output: bytes) -> list[str]:
    """Of a command that was given `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def as_entries(paths: Iterable[str]) -> bytes:
    """For a command that is given `-z --stdin`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))


def refusal(message: str, suggestion: str) -> ParleyError:
    """For a request that makes no sense in the repository as it is."""
    return ParleyError(Code.INVALID_PARAMS, message, {"suggestion": suggestion})


async def repository_root(git: Git) -> Path:
    top = await git.run("rev-parse", "--show-toplevel")
    if top.exit_code and "not a git repository" in top.stderr:
        raise refusal(f"{git.cwd} is not in a git repository.", "Run it inside one, or make one with `git init`.")
    if top.exit_code:
        raise refusal(top.stderr, "Run it inside a checkout in which `git status` works.")
    return Path(os.fsdecode(top.stdout.removesuffix(b"\n")))
