"""Which change the user means: the version that it starts from, and the version that it leads to."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct

from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.git import Git
from parley_protocol.errors import ParleyError

_FETCH = "Check its name, or fetch it. A shallow checkout needs the history: `git fetch --unshallow`."


class Choice(Struct, frozen=True, kw_only=True):
    """The options of a request that choose a change. With none, it is all that is uncommitted."""

    staged: bool = False
    commit: str | None = None
    range: str | None = None
    base: str | None = None
    with_uncommitted: bool = False
    patch: str | None = None


class Subject(NamedTuple):
    """`base` is a commit, or the empty tree. `commit` is what the change leads to, if the `target` is one."""

    words: str
    base: str
    target: Literal["working tree", "index", "commit", "patch"]
    commit: str = ""
    series: str | None = None
    """The same for reviews that repeat one another."""


async def find_subject(git: Git, request: Choice) -> Subject:
    chosen = [name for name in ("staged", "commit", "range", "base") if getattr(request, name)]
    chosen += ["patch"] if request.patch is not None else []
    if len(chosen) > 1:
        raise ParleyError.invalid_params(f"`{chosen[0]}` and `{chosen[1]}` are two different changes; choose one.")
    if request.with_uncommitted and not request.base:
        raise ParleyError.invalid_params("`with_uncommitted` needs a `base`.")
    head = await git.line("rev-parse", "--verify", "--quiet", "HEAD") or await empty_tree(git)
    branch = await git.line("symbolic-ref", "--quiet", "HEAD") or "HEAD"
    if request.base:
        fork = await _fork_point(git, request.base, "HEAD")
        series = f"{branch} since {request.base}"
        if request.with_uncommitted:
            return Subject(f"all the changes since {request.base}", fork, "working tree", series=series)
        return Subject(f"the commits since {request.base}", fork, "commit", head, series)
    if request.commit:
        commit = await _commit(git, request.commit)
        return Subject(f"the commit {request.commit}", await _parent(git, commit), "commit", commit)
    if request.range:
        ends = re.fullmatch(r"(.*?)\.\.\.?(.*)", request.range, re.S)
        if ends is None:
            raise refusal(f"{request.range[:200]!r} is not a range.", "Write it as A..B.", "bad_revision")
        start, end = (name or "HEAD" for name in ends.groups())
        commit = await _commit(git, end)
        fork = await _fork_point(git, start, commit)
        return Subject(f"the commits {request.range}", fork, "commit", commit, f"{branch} since {start}")
    if request.patch is not None:
        return Subject("a patch", head, "patch")
    if request.staged:
        return Subject("the staged changes", head, "index", series=f"{branch} staged")
    return Subject("the uncommitted changes", head, "working tree", series=branch)


async def empty_tree(git: Git) -> str:
    return await git.line("hash-object", "-t", "tree", "--stdin")


async def _commit(git: Git, name: str) -> str:
    if found := await git.line("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"):
        return found
    raise refusal(f"{name[:200]!r} is not a commit.", _FETCH, "bad_revision")


async def _parent(git: Git, commit: str) -> str:
    """From the commit itself, since in a shallow clone git would say that there is none."""
    headers = (await git.read("cat-file", "commit", commit)).partition(b"\n\n")[0]
    parent = re.search(rb"^parent (\w+)", headers, re.M)
    return await _commit(git, parent[1].decode()) if parent else await empty_tree(git)


async def _fork_point(git: Git, start: str, end: str) -> str:
    if "\0" not in start and (found := await git.line("merge-base", "--end-of-options", start, end)):
        return found
    raise refusal(f"{start[:200]!r} is not a commit that shares history with the change.", _FETCH, "bad_revision")
