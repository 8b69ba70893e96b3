"""Runs git in a repository that is not trusted: nothing that its config or its attributes name is started."""

import asyncio
import copy
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

from parley_common import safe_git
from parley_daemon.system.disk.space import raise_if_command_had_no_room
from parley_daemon.system.environment import child_environment
from parley_daemon.system.processes.children import Output, capture, describe_exit
from parley_daemon.system.programs import find_program
from parley_daemon.system.sandbox.policy import Wrapping
from parley_daemon.system.wording import refusal
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

PARLEY_AS_AUTHOR = {
    "GIT_AUTHOR_NAME": "Parley",
    "GIT_AUTHOR_EMAIL": "parley@localhost",
    "GIT_COMMITTER_NAME": "Parley",
    "GIT_COMMITTER_EMAIL": "parley@localhost",
}

_SECONDS = 600
_OBJECT = re.compile(rb"[0-9a-f]+ (\w+) (\d+)\n")
_MOST_BYTES = 64 * MIB
_USERS_OWN = (
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES"),
    *("GIT_DISCOVERY_ACROSS_FILESYSTEM", "GIT_EXEC_PATH", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)
# A hook is told by these which repository and index it is about.
_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


class Git:
    """The git command in one folder, with the repository's hooks, helpers and network access turned off."""

    def __init__(self, cwd: Path, env: Mapping[str, str], runs: Path) -> None:
        self.cwd = cwd
        self.runs = runs
        self._config = dict(safe_git.SAFE_CONFIG)
        given = child_environment(env, safe_git.SAFE_ENVIRONMENT, 1, cwd)
        kept = (*_USERS_OWN, *safe_git.SAFE_ENVIRONMENT)
        self._env = {k: v for k, v in given.items() if not k.startswith("GIT_") or k in kept}
        self._location = {name: str(cwd / given[name]) for name in _LOCATION if given.get(name)}
        self._users_config = safe_git.users_config(given)
        self._prefix: Sequence[str] = ()

    @property
    def program(self) -> str:
        if (git := find_program("git", self._env)) is None:
            raise ParleyError.failure(Code.CLI_NOT_FOUND, "git was not found.", "Install git 2.31 or newer.")
        return git

    def at(self, cwd: Path, **variables: str | Path) -> Self:
        """Return the same command for another repository, with further variables."""
        other = copy.copy(self)
        other.cwd = cwd
        other._location = {}
        other._config = dict(self._config)
        other._env = self._env | {name: str(value) for name, value in variables.items()}
        return other

    def at_root(self, root: Path) -> Self:
        """Return the same command for the same repository, run at its root."""
        other = self.at(root)
        other._location = self._location | ({"GIT_WORK_TREE": str(root)} if "GIT_DIR" in self._location else {})
        return other

    def with_config(self, config: Mapping[str, str]) -> Self:
        """Return the same command with further settings."""
        other = copy.copy(self)
        other._config = {**self._config, **config}
        return other

    def with_filters(self, names: Iterable[str], wrapping: Wrapping, **variables: str | Path) -> Self:
        """Return the same command with those filters turned on again, inside a sandbox.

        A filter that fails is an error, and is not passed over.
        """
        other = self.at_root(self.cwd)
        other._config = safe_git.SAFE_CONFIG | {f"filter.{name}.required": "true" for name in names}
        other._env = {**wrapping.env, **{name: value for name, value in self._env.items() if name.startswith("GIT_")}}
        other._location |= {name: str(value) for name, value in variables.items()}
        other._prefix = (*wrapping.argv, "/bin/sh", "-c", 'cd "$0" && exec "$@"', str(self.cwd))
        return other

    async def blobs(self, names: Iterable[str], most: int = _MOST_BYTES) -> dict[str, bytes]:
        """Return the contents of the blobs with names such as `HEAD:path`. Those that do not exist are left out."""
        wanted = [name for name in dict.fromkeys(names) if "\n" not in name and "\0" not in name]
        request = "".join(f"{name}\n" for name in wanted).encode(errors="surrogateescape")
        output = await self.read("cat-file", "--batch", stdin=request, most=most) if wanted else b""
        blobs = {}
        position = 0
        for name in wanted:
            start = output.index(b"\n", position) + 1
            facts = _OBJECT.fullmatch(output, position, start)
            position = start + int(facts[2]) + 1 if facts else start
            if facts and facts[1] == b"blob":
                blobs[name] = output[start : position - 1]
        return blobs

    async def start_of_blob(self, name: str, size: int) -> bytes:
        """Return the first `size` bytes of a blob."""
        return (await self._capture(("cat-file", "blob", name), b"", size)).stdout

    async def disarm_filters(self) -> list[str]:
        """Turn off the repository's filters, which a diff would run, and return their names."""
        keys = entries_of((await self.run(*safe_git.LIST_FILTERS)).stdout)
        self._config |= safe_git.filters_turned_off(keys)
        return sorted({key.rpartition(".")[0].removeprefix("filter.") for key in keys})

    async def files(self, *arguments: str) -> list[str]:
        """Return the entries of `git ls-files` with those arguments and the usual rules for ignoring."""
        return entries_of(await self.read("ls-files", "-z", "--exclude-standard", *arguments))

    async def ignored(self) -> list[str]:
        """Return the paths that git ignores. A folder ends in a slash, and stands for all that is or may be in it."""
        entries = await self.files("--others", "--ignored", "--directory")
        folders = [entry for entry in entries if entry.endswith("/")]
        if not folders:
            return entries
        # Git also lists a folder that merely has nothing but ignored files in it, and then those files too.
        asked = as_entries(f"./{folder}" for folder in folders)
        matched = set(entries_of((await self.run("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)).stdout))
        return [entry for entry in entries if not entry.endswith("/") or f"./{entry}" in matched]

    async def ignored_folders(self) -> set[str]:
        """Return the folders that git ignores, from `cwd`. There are none outside a repository, or without git."""
        try:
            entries = await self.ignored()
        except ParleyError:
            return set()
        return {entry.removesuffix("/") for entry in entries if entry.endswith("/")}

    async def record(self, present: Iterable[str], absent: Iterable[str] = ()) -> str:
        """Bring the index up to date for those paths, and return its tree. It must be an index of Parley's own."""
        if removed := as_entries(absent):
            await self.read("update-index", "--force-remove", "-z", "--stdin", stdin=removed)
        if added := as_entries(present):
            await self.read("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=added)
        return (await self.read("write-tree", "--missing-ok")).decode().strip()

    async def line(self, *arguments: str) -> str:
        """Return what a command prints, without the last line break, or "" if it fails."""
        output = await self.run(*arguments)
        return "" if output.exit_code else os.fsdecode(output.stdout.removesuffix(b"\n"))

    async def read(self, *arguments: str, stdin: bytes = b"", most: int = _MOST_BYTES) -> bytes:
        """Return what a command prints, or raise if it fails."""
        output = await self.run(*arguments, stdin=stdin, most=most)
        if output.exit_code:
            message = f"git {arguments[0]} failed: {output.stderr or f'it {describe_exit(output.exit_code)}.'}"
            cure = "Check the repository with `git status`."
            if "promisor" in output.stderr or "lazy fetch" in output.stderr:
                cure = "Parley fetches nothing. In a partial clone, run the same `git diff` once by hand first."
            raise ParleyError.failure(Code.EXECUTION, message, cure)
        return output.stdout

    async def run(self, *arguments: str, stdin: bytes = b"", most: int = _MOST_BYTES) -> Output:
        """Run a command, and return how it ended. Raises if it prints more than `most` bytes, or the disk is full."""
        output = await self._capture(arguments, stdin, most)
        if output.size > most:
            message = f"The changes come to more than {most // MIB} MiB."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Commit or ignore the generated files.")
        return output

    async def _capture(self, arguments: Sequence[str], stdin: bytes, most: int) -> Output:
        flag, variables = safe_git.pass_config([*self._users_config, *self._config.items()])
        env = {**self._env, **self._location, **variables}
        argv = [*self._prefix, self.program, "--no-pager", flag, *arguments]
        try:
            async with asyncio.timeout(_SECONDS):
                output = await capture(argv, runs=self.runs, cwd=self.cwd, env=env, most=most, stdin=stdin)
        except TimeoutError:
            message = f"git {arguments[0]} took more than {_SECONDS} s."
            raise ParleyError.failure(Code.TIMEOUT, message, "Check the repository with `git status`.") from None
        # This is checked here because some callers take a failure as an answer, such as "there is no HEAD".
        raise_if_command_had_no_room(output.exit_code, output.stderr, self.runs)
        return output


def entries_of(output: bytes) -> list[str]:
    """Split the output of a command that was given `-z` into its entries."""
    return os.fsdecode(output).split("\0")[:-1]


def as_entries(paths: Iterable[str]) -> bytes:
    """Join paths into the input of a command that is given `-z --stdin`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))


async def repository_root(git: Git) -> Path:
    """Return the root of the checkout in which `git` runs, or raise if there is none."""
    top = await git.run("rev-parse", "--show-toplevel")
    if top.exit_code and "not a git repository" in top.stderr:
        raise refusal(
            f"{git.cwd} is not in a git repository.",
            "Run it inside one, or make one with `git init`.",
            "not_a_repository",
        )
    if top.exit_code:
        raise refusal(top.stderr, "Run it inside a checkout in which `git status` works.", "not_a_repository")
    return Path(os.fsdecode(top.stdout.removesuffix(b"\n")))
