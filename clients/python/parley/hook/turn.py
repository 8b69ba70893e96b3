"""Finds out, without the daemon, whether a turn has left a project in a state that is yet to be verified.

The change is all that is uncommitted, with the commits that the turn made. It is the turn's if there is such a commit,
or if one of its files was written since the user's prompt. The repository is not trusted: see `safe_git`.
"""

import contextlib
import hashlib
import json
import os
import stat
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from parley.hook.transcript import last_lines, last_prompt
from parley_common import safe_git
from parley_common.documents import read_toml
from parley_common.home import Home
from parley_common.worktrees import in_main_worktree

_GIT_SECONDS = 5
_REFLOG_BYTES = 256 * 1024
_HASHED_BYTES = 4 * 1024 * 1024
_HASHED_FILES = 500
_REMEMBERED_STATES = 200


class Change(NamedTuple):
    """What to verify. `base` is the commit before those that the turn made, if it made any."""

    cwd: Path
    base: str | None


def new_change(event: dict[str, Any]) -> Change | None:
    """Return the change to verify at a Stop event, if there is one. It is returned once for each state of the tree."""
    home = Home()
    cwd = Path(event.get("cwd") or ".").resolve()
    root = next((each for each in (cwd, *cwd.parents) if (each / ".git").exists()), None)
    if root is None or not _has_check(home, cwd):
        return None
    git = _Git(root)
    began = last_prompt(event).time
    base = _commit_before(began, Path(git.line("rev-parse", "--absolute-git-dir"), "logs/HEAD")) if began else None
    uncommitted = git.uncommitted()
    committed = git.entries("diff-tree", "-r", "-z", "--name-only", base, "HEAD") if base else []
    paths = sorted({*uncommitted, *committed})

    memory = _Memory(home, root)
    # A file that the turn has put back as it is in HEAD is no longer listed, but was at the last Stop.
    written = (_last_written(root / path) for path in (*paths, *memory.uncommitted))
    is_by_the_turn = began is None or base is not None or any(time >= began for time in written)
    state = _state(root, base or git.line("rev-parse", "HEAD"), paths) if paths and is_by_the_turn else None
    is_new = state is not None and state not in memory.states
    memory.save(uncommitted, state if is_new else None)
    return Change(cwd, base) if is_new else None


def _has_check(home: Home, cwd: Path) -> bool:
    """Return whether the nearest project table of config.toml has a check. The daemon makes the real decision."""
    projects = read_toml(home.config_bytes(), str(home.config)).get("projects", {})
    tables = {Path(os.path.realpath(os.path.expanduser(name))): table for name, table in projects.items()}  # noqa: PTH111
    twin = in_main_worktree(cwd)
    levels = [*enumerate((cwd, *cwd.parents)), *enumerate((twin, *twin.parents))]
    folders = (folder for _, folder in sorted(levels, key=lambda level: level[0]))
    return next((bool(tables[folder].get("check")) for folder in folders if folder in tables), False)


class _Git:
    """The git command in one checkout, with the repository's monitor, hooks and filters turned off."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._config = dict(safe_git.SAFE_CONFIG)
        self._config |= safe_git.filters_turned_off(self.entries(*safe_git.LIST_FILTERS))

    def uncommitted(self) -> list[str]:
        """Return the paths that differ from HEAD. Submodules are not entered: they have filters of their own."""
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
        return [entry[len("XY ") :] for entry in self.entries("status", *options)]

    def entries(self, *arguments: str) -> list[str]:
        return self._output(*arguments).split("\0")[:-1]

    def line(self, *arguments: str) -> str:
        return self._output(*arguments).removesuffix("\n")

    def _output(self, *arguments: str) -> str:
        flag, variables = safe_git.pass_config([*safe_git.users_config(os.environ), *self._config.items()])
        done = subprocess.run(
            ["git", "-C", self._root, flag, *arguments],
            cwd="/",  # with "." on PATH, the checkout's own `git` would run
            env={**os.environ, **safe_git.SAFE_ENVIRONMENT, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=False,
        )
        return os.fsdecode(done.stdout)


class _Memory:
    """What the hook remembers of one checkout: the states that it has verified, and what was uncommitted last time."""

    def __init__(self, home: Home, root: Path) -> None:
        self._path = home.cache / "turns" / hashlib.sha256(bytes(root)).hexdigest()
        self.states: list[str] = []
        self.uncommitted: list[str] = []
        with contextlib.suppress(OSError, ValueError):
            self.states, self.uncommitted = json.loads(self._path.read_bytes())

    def save(self, uncommitted: list[str], new_state: str | None) -> None:
        if new_state or uncommitted != self.uncommitted:
            states = [*self.states, new_state] if new_state else self.states
            for folder in (self._path.parent.parent, self._path.parent):
                folder.mkdir(mode=0o700, exist_ok=True)
            self._path.touch(mode=0o600)
            self._path.write_text(json.dumps([states[-_REMEMBERED_STATES:], uncommitted]))


def _commit_before(began: float, reflog: Path) -> str | None:
    """Return what HEAD was before the commits that were made since `began`, or None if there are none.

    What came by a checkout, a pull or a merge is not the turn's work, so the search ends at one of those.
    """
    base = None
    for line in reversed(last_lines(reflog, _REFLOG_BYTES) if _last_written(reflog) >= began else []):
        facts, _, message = line.partition(b"\t")  # OLD NEW NAME <EMAIL> SECONDS ZONE, and what was done
        if not message.startswith((b"commit:", b"commit (amend):")) or int(facts.split()[-2]) < int(began):
            break
        base = bytes.fromhex(facts.split()[0].decode()).hex()  # so it can be no option
    return base


def _last_written(path: Path) -> float:
    """Return when a file was last changed or moved. For one that is gone, its folder tells."""
    for each in (path, *path.parents):
        with contextlib.suppress(OSError):
            return each.lstat().st_ctime
    return 0


def _state(root: Path, base: str, paths: Iterable[str]) -> str:
    """Return a name for the tree that `base` and those changed files make. Large files, or many, go by their times."""
    digest = hashlib.sha256(base.encode())
    room = _HASHED_BYTES
    for number, path in enumerate(paths):
        facts: object = None
        with contextlib.suppress(OSError):
            status = (root / path).lstat()
            facts = status.st_mode, status.st_size, status.st_mtime_ns
            if stat.S_ISREG(status.st_mode) and status.st_size <= room and number < _HASHED_FILES:
                room -= status.st_size
                facts = status.st_mode, hashlib.sha256((root / path).read_bytes()).hexdigest()
        digest.update(ascii((path, facts)).encode())
    return digest.hexdigest()
