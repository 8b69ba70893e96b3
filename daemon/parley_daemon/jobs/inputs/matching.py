"""The files that a folder or a glob stands for. What git ignores is not among them, and is named."""

import asyncio
import os
import re
from pathlib import Path
from typing import NamedTuple

from parley_daemon.system.files import private_folder, unused_folder, write_private_files
from parley_daemon.workspaces.git import Git
from parley_protocol.errors import Code, ParleyError

_WILDCARD = re.compile(r"[*?\[{]")
_PARTS = re.compile(r"\*\*/|\*\*|[*?]|\[!?[^]/]+\]|\{[^{}*?]*,[^{}*?]*\}|.", re.S)
_AS_REGEX = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Matches(NamedTuple):
    """Paths from the folder that was searched."""

    files: list[str]
    ignored: list[str]


def split_glob(pattern: str, base: Path) -> tuple[str, str]:
    """The folder that has no wildcard, and the rest. A folder that exists, such as `[id]`, is taken as it is spelt."""
    for wildcard in _WILDCARD.finditer(pattern):
        end = pattern.find("/", wildcard.start())
        if end < 0 or not os.path.isdir(base / pattern[:end]):  # noqa: PTH112 - never raises
            cut = pattern.rfind("/", 0, wildcard.start()) + 1
            return pattern[:cut], pattern[cut:]
    return pattern, ""


async def matching(git: Git, pattern: str, runs: Path) -> Matches:
    """In the folder of `git`. A pattern that matches a folder takes all that is in it."""
    try:
        found = await _listed(git, runs)
    except ParleyError as error:
        if error.code != Code.CLI_NOT_FOUND:
            raise
        found = await asyncio.to_thread(_walked, git.cwd)
        if any(Path(path).name == ".gitignore" for path in found.files):
            raise
    return await asyncio.to_thread(_filtered, found, pattern)


async def _listed(git: Git, runs: Path) -> Matches:
    async with private_folder(unused_folder(runs, "files")) as scratch:
        if await git.line("rev-parse", "--is-inside-work-tree") != "true":  # a .gitignore counts there too
            write_private_files(
                {scratch / "HEAD": "ref: refs/heads/main", scratch / "refs/x": "", scratch / "objects/x": ""}
            )
            git = git.at(git.cwd, GIT_DIR=scratch, GIT_WORK_TREE=git.cwd)
        elif not (await git.run("check-ignore", "--quiet", ".")).exit_code:
            return Matches([], ["./"])
        return Matches(await git.files("--cached", "--others"), await git.ignored())


def _walked(folder: Path) -> Matches:
    files = [Path(parent, name).relative_to(folder) for parent, _, names in os.walk(folder) for name in names]
    return Matches([str(path) for path in files if ".git" not in path.parts], [])


def _filtered(found: Matches, pattern: str) -> Matches:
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
    if len(part) > 2 and part.startswith("{"):
        return f"(?:{'|'.join(map(re.escape, part[1:-1].split(',')))})"
    if len(part) > 2 and part.startswith("["):
        inside = part[1:-1].replace("\\", "\\\\").replace("[", "\\[")
        return f"[^/{inside[1:]}]" if inside.startswith("!") else f"[{inside}]"
    return _AS_REGEX.get(part) or re.escape(part)
