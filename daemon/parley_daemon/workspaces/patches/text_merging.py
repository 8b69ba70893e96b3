"""Merges two sets of changes to one text, line by line."""

import asyncio
import re
from pathlib import Path
from typing import NamedTuple

from parley_daemon.system.disk.files import private_folder, unused_folder
from parley_daemon.workspaces.git import Git

_LABELS = ("-L", "yours", "-L", "base", "-L", "the patch")
_OWN_MARKER = re.compile(rb"^>{7} the patch\r?$", re.M)
_MOST_CONFLICTS = 127  # a higher exit code of `git merge-file` is an error, as for a binary file


class MergedText(NamedTuple):
    """The result of a merge. Where the changes overlap, it has both between conflict markers."""

    data: bytes
    has_conflicts: bool = False


async def merge_text(git: Git, runs: Path, *, ours: bytes, base: bytes, theirs: bytes) -> MergedText | None:
    """Return `ours` with the changes from `base` to `theirs`, or None if the files are binary and both have changed."""
    base, theirs = with_line_endings_of(ours, base, theirs)
    if ours == base or theirs in (base, ours):
        return MergedText(theirs if ours == base else ours)
    async with private_folder(unused_folder(runs, "merge")) as folder:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        await asyncio.to_thread(lambda: [(folder / name).write_bytes(data) for name, data in sides.items()])
        git = git.at(folder, GIT_CEILING_DIRECTORIES=folder.parent)
        most = 2 * (len(ours) + len(base) + len(theirs)) + 2**20
        output = await git.run("merge-file", "--stdout", *_LABELS, *sides, most=most)
    if not 0 <= output.exit_code <= _MOST_CONFLICTS:
        return None
    if output.exit_code and _OWN_MARKER.search(ours) and not _OWN_MARKER.search(base):
        return MergedText(ours, has_conflicts=True)  # markers inside markers could not be read
    return MergedText(output.stdout, has_conflicts=output.exit_code > 0)


def with_line_endings_of(ours: bytes, base: bytes, theirs: bytes) -> tuple[bytes, bytes]:
    """Return `base` and `theirs` with the line endings of `ours`, if both have the other kind throughout.

    A file's line endings change when git checks it out again, as with `eol=crlf`. That is no edit of its lines.
    """
    old = _line_ending(base)
    new = _line_ending(ours)
    if old and new and old != new and (_line_ending(theirs) == old or b"\n" not in theirs):
        return base.replace(old, new), theirs.replace(old, new)
    return base, theirs


def _line_ending(data: bytes) -> bytes | None:
    """Return the line ending of a text that has only one kind."""
    lines = data.count(b"\n")
    if not lines or b"\0" in data:
        return None
    return {0: b"\n", lines: b"\r\n"}.get(data.count(b"\r\n"))
