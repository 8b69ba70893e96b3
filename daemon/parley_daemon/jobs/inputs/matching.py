"""Finds the files that a folder or a glob stands for. Those that git ignores are listed separately."""

import asyncio
import os
import re
from pathlib import Path
from typing import NamedTuple

from parley_daemon.system.disk.files import private_folder, unused_folder, write_private_files
from parley_daemon.system.disk.folder_trees import entries_below
from parley_daemon.workspaces.git import Git
from parley_protocol.errors import Code, ParleyError

_WILDCARD = re.compile(r"[*?\[{]")
_PARTS = re.compile(r"\*\*/|\*\*|[*?]|\[!?[^]/]+\]|\{[^{}*?]*,[^{}*?]*\}|.", re.S)
_AS_REGEX = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Matches(NamedTuple):
    """The files that match, and the matching paths that git ignores, all relative to the folder that was searched."""

    files: list[str]
    ignored: list[str]


def split_glob(pattern: str, base: Path) -> tuple[str, str]:
    """Split a glob into its leading folders that have no wildcard, and the rest.

    A folder that exists, such as `[id]`, is taken literally.
    """
    for wildcard in _WILDCARD.finditer(pattern):
        end = pattern.find("/", wildcard.start())
        if end < 0 or not os.path.isdir(base / pattern[:end]):  # noqa: PTH112 - never raises
            cut = pattern.rfind("/", 0, wildcard.start()) + 1
            return pattern[:cut], pattern[cut:]
    return pattern, ""


async def matching(git: Git, pattern: str, runs: Path) -> Matches:
    """Return the files in the folder of `git` that match a glob.

    A glob that matches a folder takes all that is in it.
    """
    try:
        found = await _list_with_git(git, runs)
    except ParleyError as error:
        if error.code != Code.CLI_NOT_FOUND:
            raise
        found = await asyncio.to_thread(_list_without_git, git.cwd)
        if any(Path(path).name == ".gitignore" for path in found.files):
            raise
    return await asyncio.to_thread(_filter_by_glob, found, pattern)


async def _list_with_git(git: Git, runs: Path) -> Matches:
    """List a folder's files, and what git ignores there. Outside a repository, an empty one is made for the purpose."""
    async with private_folder(unused_folder(runs, "files")) as scratch:
        if await git.line("rev-parse", "--is-inside-work-tree") != "true":  # a .gitignore counts there too
            write_private_files(
                {scratch / "HEAD": "ref: refs/heads/main", scratch / "refs/x": "", scratch / "objects/x": ""}
            )
            git = git.at(git.cwd, GIT_DIR=scratch, GIT_WORK_TREE=git.cwd)
        elif not (await git.run("check-ignore", "--quiet", ".")).exit_code:
            return Matches([], ["./"])
        return Matches(await git.files("--cached", "--others"), await git.ignored())


def _list_without_git(folder: Path) -> Matches:
    files = [Path(each).relative_to(folder) for each in entries_below(folder) if not os.path.isdir(each)]  # noqa: PTH112
    return Matches([str(path) for path in files if ".git" not in path.parts], [])


def _filter_by_glob(found: Matches, pattern: str) -> Matches:
    collapsed = re.sub(r"(\*\*/)+", "**/", re.sub(r"\*{3,}", "**", pattern.rstrip("/")))
    if collapsed.count("*") + collapsed.count("{") > 8:  # matching could take very long
        raise ParleyError.invalid_params(f"the pattern {pattern[:200]!r} has too many wildcards.")
    below = "/.*" if pattern.endswith("/") else "(/.*)?"
    try:
        regex = re.compile("".join(map(_as_regex, _PARTS.findall(collapsed))) + below, re.S)
    except re.error:
        raise ParleyError.invalid_params(f"{pattern[:200]!r} is not a glob.") from None
    ignored = [
        path
        for path in found.ignored
        if regex.fullmatch(path) or (path.endswith("/") and "/" in pattern) or path == "./"
    ]
    return Matches(sorted(set(filter(regex.fullmatch, found.files))), ignored)


def _as_regex(part: str) -> str:
    """Translate one wildcard or character of a glob to a regular expression."""
    if len(part) > 2 and part.startswith("{"):
        return f"(?:{'|'.join(map(re.escape, part[1:-1].split(',')))})"
    if len(part) > 2 and part.startswith("["):
        inside = part[1:-1].replace("\\", "\\\\").replace("[", "\\[")
        return f"[^/{inside[1:]}]" if inside.startswith("!") else f"[{inside}]"
    return _AS_REGEX.get(part) or re.escape(part)
