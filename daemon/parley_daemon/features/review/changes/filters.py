"""Handles files that have a git clean filter.

What the filter keeps out of a commit, such as a notebook's outputs, is never sent to a reviewer.
"""

import asyncio
import re
from collections.abc import Sequence

from parley_daemon.system.disk.files import private_folder, unused_folder, write_private_files
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.git import Git, as_entries, entries_of
from parley_protocol.errors import ParleyError

_ENCRYPTING = re.compile("crypt|sops|secret|vault|strongbox|gpg", re.I)


async def git_attribute(git: Git, name: str, files: Sequence[str]) -> dict[str, str]:
    """Return the value of the git attribute `name`, for each of the files that has it set."""
    fields = entries_of(await git.read("check-attr", "-z", "--stdin", name, stdin=as_entries(files))) if files else []
    values = dict(zip(fields[0::3], fields[2::3], strict=True))
    return {file: value for file, value in values.items() if value not in ("unspecified", "unset", "false")}


def why_never_sent(filter_name: str) -> str | None:
    """Return why files with this filter must not go to a reviewer at all, or None if they may."""
    if _ENCRYPTING.search(filter_name):
        return f"encrypted by the git filter {filter_name}"
    return "kept in git LFS" if filter_name == "lfs" else None


async def run_clean_filters(git: Git, filters: dict[str, str], runner: CommandRunner) -> dict[str, bytes]:
    """Return each file's contents as git would commit them.

    `filters` maps the files to their filters' names. The filters run only in the sandbox. A file whose filter fails is
    left out, and with no sandbox all are.
    """
    if runner.walls is None or not filters:
        return {}
    objects = await git.line("rev-parse", "--path-format=absolute", "--git-path", "objects")
    async with private_folder(unused_folder(runner.runs, "filter")) as folder:
        scratch = folder / "tmp"
        mentioned = [str(git.cwd), objects, git.program]
        wrapping = await asyncio.to_thread(runner.walls.wrap_command, scratch, folder, runner.env, mentioned)
        write_private_files(wrapping.files)
        confined = git.with_filters(set(filters.values()), wrapping, GIT_OBJECT_DIRECTORY=scratch)
        results = {}
        for file in filters:
            try:
                name = (await confined.read("hash-object", "-w", "--", file)).decode().strip()
                results[file] = await confined.read("cat-file", "blob", name)
            except ParleyError:
                continue
        return results
