"""Finds work that an agent has left on another branch of its copy, or in a stash, and so not in the copy's files.

The copy's `.git` is not trusted, so no git command runs in it. Only its objects, and its refs as text, are read.
"""

import contextlib
import copy
import os
import re
from pathlib import Path

from parley_daemon.system.disk.folder_trees import entries_below
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.patches.merging import Merger
from parley_daemon.workspaces.patches.patch import differences, edits_of
from parley_daemon.workspaces.patches.transaction import carry_out
from parley_daemon.workspaces.store import Store
from parley_protocol.codec import repair
from parley_protocol.errors import ParleyError

_COMMIT = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_PACKED_REF = re.compile(rf"^({_COMMIT}) (refs/heads/.+|refs/stash)$", re.M)
_LEFT_DETACHED = re.compile(rf"\tcheckout: moving from ({_COMMIT}) to ")
_MOST_CHARACTERS = 10_000_000
_MOST_COMMITS = 1000


async def take_side_commits(store: Store, files: Path, *, is_untouched: bool) -> list[str]:
    """Return a warning for each line of work that the agent has committed and then left.

    If the copy's files are untouched, the latest is written into them, since it is all that the agent has done.
    """
    repository = files / ".git"
    warnings = []
    with contextlib.suppress(OSError, ParleyError):  # the agent has damaged its repository
        if not await in_thread(_has_been_used, repository):
            return []
        head, tips = await in_thread(_read_refs, repository)
        with_its_objects = copy.copy(store)
        with_its_objects.borrow_from([*store.other_objects, str(repository / "objects")])
        git = with_its_objects.git
        own = await store.lacks(tips)
        left = await git.read("rev-list", "--date-order", "--ignore-missing", *own, f"^{head}", "--") if own else b""
        for tip in [commit for commit in left.decode().split() if commit in own]:
            line = (await git.line("rev-list", "--first-parent", f"--max-count={_MOST_COMMITS}", tip)).split()
            new = await store.lacks(line)
            fork = next((commit for commit in line if commit not in new), line[-1])
            edits = await edits_of(with_its_objects, await differences(with_its_objects, fork, tip))
            merge = await Merger(files, git, git.runs).merge(edits)
            if is_untouched and merge.steps and not merge.conflicts:
                await in_thread(carry_out, files, merge.steps)
                is_untouched = False
                warnings.append(f"The agent left its work {tips[tip]}, so the patch is taken from there.")
            elif merge.steps or merge.conflicts:
                warnings.append(f"The agent left other work {tips[tip]}, which is not in the patch.")
    return warnings


def _has_been_used(repository: Path) -> bool:
    """Return whether HEAD has moved in the repository, and that has only plain files and folders."""
    if repository.is_symlink() or not (repository / "logs/HEAD").exists():
        return False
    entries = entries_below(repository)
    return all(entry.is_file(follow_symlinks=False) or entry.is_dir(follow_symlinks=False) for entry in entries)


def _read_refs(repository: Path) -> tuple[str, dict[str, str]]:
    """Return the commit of HEAD, and each commit at which a line of work ends, with where that is in words."""
    refs = {name: commit for commit, name in _PACKED_REF.findall(_text(repository / "packed-refs"))}
    for path in map(Path, entries_below(repository / "refs")):
        name = str(path.relative_to(repository))
        if name.startswith(("refs/heads/", "refs/stash")) and re.fullmatch(_COMMIT, commit := _text(path).strip()):
            refs[name] = commit
    tips = dict.fromkeys(_LEFT_DETACHED.findall(_text(repository / "logs/HEAD")), "in a commit on no branch")
    for name, commit in refs.items():
        branch = repair(name.removeprefix("refs/heads/"))
        tips[commit] = "in a stash" if name == "refs/stash" else f"on the branch {branch}"
    head = _text(repository / "HEAD").strip().removeprefix("ref: ")
    return head if re.fullmatch(_COMMIT, head) else refs.get(head, "0" * 40), tips


def _text(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return os.fsdecode(file.read(_MOST_CHARACTERS))
