"""What a user's checkout holds at one moment. Finding that out writes nothing, and runs no hook or filter."""

import asyncio
import contextlib
import os
import re
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from parley_daemon.system.tasks import together
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.provided.ignored import Ignored, is_installed_packages, sort_ignored
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS, MIB

_SUBMODULE = "160000"
_CARRIED_CONFIG = r"^(remote\..*\.(url|fetch)|branch\..*\.(remote|merge)|core\.(autocrlf|eol|ignorecase))$"
_LOGIN_IN_URL = re.compile(r"(?:(?<=http://)|(?<=https://))[^/]*@|(?<=://)[^/@]*:[^/]*@")
_USUAL_MODES = (0o644, 0o664, 0o755, 0o775)


class History(Struct, frozen=True):
    """What a copy needs in order to be a repository with the same past."""

    objects: str
    object_format: str
    head: str
    """Empty before the first commit."""
    branch: str
    refs: str
    shallow: str
    excludes: str
    """The patterns of what git ignores, besides those in `.gitignore` files."""
    config: list[tuple[str, str]]
    """Its remotes, its branches' upstreams, how it converts line endings, and whether it ignores case."""


class Checkout(Struct, frozen=True):
    """The files, folders and history of a user's checkout, with paths from `root`.

    The files of a submodule, or of any repository inside, count as the checkout's own.
    """

    root: Path
    history: History
    files: list[str]
    odd_modes: dict[str, int]
    """Git keeps only whether a file can be run."""
    links: list[str]
    folders: list[str]
    """Those that git would not make, as they may be empty."""
    ignored: Ignored
    other_worktrees: list[Path]


class _Listing(Struct):
    tracked: list[str] = []
    untracked: list[str] = []
    folders: list[str] = []
    ignored: list[str] = []


async def survey(git: Git, env: Mapping[str, str], include: Sequence[str]) -> Checkout:
    """List what a checkout holds now. Raises in the middle of a merge, or if its untracked files are too large.

    `git` runs at the root. `include` has patterns of the ignored files that are wanted.
    """
    listing = _Listing()
    history = await _history(git, env)
    if await git.line("rev-parse", "--verify", "--quiet", "MERGE_HEAD"):
        raise _mid_merge(git.cwd)
    await _list(git, "", listing)
    worktrees = await git.line("worktree", "list", "--porcelain")
    trees = [line.removeprefix("worktree ") for line in worktrees.splitlines() if line.startswith("worktree ")]
    others = [Path(tree) for tree in trees if Path(tree) != git.cwd]
    return await asyncio.to_thread(_examine, git.cwd, history, listing, include, others)


async def without_files(git: Git, env: Mapping[str, str]) -> Checkout:
    """Return a checkout's history with none of its files, for a copy of a committed version that is only read."""
    return Checkout(git.cwd, await _history(git, env), [], {}, [], [], Ignored(), [])


async def _history(git: Git, env: Mapping[str, str]) -> History:
    paths = [word for name in ("objects", "shallow", "info/exclude") for word in ("--git-path", name)]
    places, head, branch, refs, excludes_file, config = await together(
        git.line("rev-parse", "--path-format=absolute", *paths, "--show-object-format"),
        git.line("rev-parse", "--verify", "--quiet", "HEAD"),
        git.line("symbolic-ref", "--quiet", "HEAD"),
        git.line("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"),
        git.line("config", "--path", "core.excludesFile"),
        git.line("config", "--null", "--get-regexp", _CARRIED_CONFIG),
    )
    if places.count("\n") != 3:
        raise refusal(
            f"git cannot describe the repository at {git.cwd}.",
            "It needs a path with no line break.",
            "not_a_repository",
        )
    objects, shallow, exclude, object_format = places.split("\n")
    config_home = env.get("XDG_CONFIG_HOME") or f"{env.get('HOME')}/.config"
    excludes = f"{_text(git.cwd / (excludes_file or f'{config_home}/git/ignore'))}\n{_text(Path(exclude))}\n"
    entries = [entry.partition("\n")[::2] for entry in config.split("\0") if entry]
    carried = [(key, _LOGIN_IN_URL.sub("", value)) for key, value in entries]
    return History(objects, object_format, head, branch, refs, _text(Path(shallow)), excludes, carried)


async def _list(git: Git, prefix: str, listing: _Listing) -> None:
    """Add the paths of one repository to `listing`, each after `prefix`, and then those of the repositories in it."""
    staged, untracked, untracked_tops, ignored = await together(
        git.files("--stage"), git.files("--others"), git.files("--others", "--directory"), git.ignored()
    )

    def sort_out() -> list[str]:
        inner = [path.removesuffix("/") for path in untracked if path.endswith("/")]
        for entry in staged:
            facts, _, path = entry.partition("\t")
            if not facts.endswith("0"):
                raise _mid_merge(git.cwd)
            if facts.startswith(_SUBMODULE):
                inner.append(path)
            else:
                listing.tracked.append(prefix + path)
        listing.untracked += [prefix + path for path in untracked if not path.endswith("/")]
        listing.folders += [prefix + path[:-1] for path in untracked_tops if path.endswith("/")]
        listing.folders += [prefix + path for path in inner]
        listing.ignored += [prefix + path.removesuffix("/") for path in ignored]
        return [path for path in inner if (git.cwd / path / ".git").exists() and not (git.cwd / path).is_symlink()]

    for path in await asyncio.to_thread(sort_out):
        await _list(git.at(git.cwd / path), f"{prefix}{path}/", listing)


def _examine(root: Path, history: History, listing: _Listing, include: Sequence[str], others: list[Path]) -> Checkout:
    """Build the checkout from git's listing, keeping the paths that are really files or links on the disk."""
    installed = [folder for folder in listing.folders if is_installed_packages(root / folder)]
    foreign = tuple(f"{path.relative_to(root)}/" for path in others if path.is_relative_to(root))
    passed_over = (*foreign, *(f"{folder}/" for folder in installed))
    untracked = {path for path in listing.untracked if not path.startswith(passed_over)}
    folders = [path for path in listing.folders if not f"{path}/".startswith(passed_over)]
    ignored = [path for path in (*listing.ignored, *installed) if not f"{path}/".startswith(foreign)]
    checkout = Checkout(root, history, [], {}, [], folders, sort_ignored(root, ignored, include), others)

    sizes = {}
    is_real_folder = {"": True}
    for path in (*listing.tracked, *sorted(untracked)):
        parent = path.rpartition("/")[0]
        if parent not in is_real_folder:
            is_real_folder[parent] = os.path.realpath(root / parent) == str(root / parent)
        try:
            status = os.lstat(f"{root}/{path}")
        except OSError:  # it has been deleted
            continue
        if not is_real_folder[parent] or not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            continue
        checkout.files.append(path)
        if stat.S_ISLNK(status.st_mode):
            checkout.links.append(path)
        elif status.st_mode & 0o777 not in _USUAL_MODES:
            checkout.odd_modes[path] = status.st_mode & 0o777
        if path in untracked:
            sizes[path] = status.st_size
    _check_size(sizes)
    return checkout


def _check_size(sizes: dict[str, int]) -> None:
    if sum(sizes.values()) > LIMITS.untracked_bytes:
        largest = max(sizes, key=sizes.__getitem__)
        message = f"The untracked files come to more than {LIMITS.untracked_bytes // MIB:,} MiB."
        cure = f"Add the large ones, such as {largest}, to .gitignore."
        raise ParleyError.failure(Code.TOO_LARGE, message, cure, limit="untracked_bytes")


def _mid_merge(folder: Path) -> ParleyError:
    return refusal(
        f"{folder} is in the middle of a merge or a rebase.", "Finish that, or abort it, and then ask again."
    )


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        return os.fsdecode(path.read_bytes()) if path.is_file() else ""
    return ""
