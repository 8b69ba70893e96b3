"""Reads a committed or staged version of a checkout, with the files of its submodules."""

import contextlib
import os
import re

from parley_daemon.workspaces.git import Git, entries_of
from parley_protocol.errors import ParleyError

_SUBMODULE = "160000"
_UNMERGED = re.compile(r"\d+ \w+ [123]\t")


async def index_entries(git: Git, commit: str, prefix: str, objects: list[str]) -> bytes:
    """Return the files of a commit, or of the index, in the form that `update-index --index-info` reads.

    The files of submodules are included, and their object folders are added to `objects`.
    """
    listing = await git.read(*(("ls-tree", "-r", "-z", commit) if commit else ("ls-files", "-z", "--stage")))
    inner = submodules(listing)
    parts = (entry.partition("\t") for entry in entries_of(listing) if not _UNMERGED.match(entry))
    own = [f"{facts}\t{prefix}{path}\0" for facts, _, path in parts if path not in inner]
    entries = os.fsencode("".join(own))
    for path, its_commit in inner.items():
        if (git.cwd / path / ".git").exists():
            submodule = git.at(git.cwd / path)
            with contextlib.suppress(ParleyError):  # that commit has not been fetched
                entries += await index_entries(submodule, its_commit, f"{prefix}{path}/", objects)
                objects.append(await submodule.line("rev-parse", "--path-format=absolute", "--git-path", "objects"))
    return entries


def submodules(listing: bytes) -> dict[str, str]:
    """Return each submodule's commit, by its path, from the output of `ls-tree` or of `ls-files --stage`."""
    entries = (entry.partition("\t") for entry in entries_of(listing) if entry.startswith(_SUBMODULE))
    return {path: max(facts.split(), key=len) for facts, _, path in entries}
