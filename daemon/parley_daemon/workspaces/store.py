"""A private git repository that holds a snapshot, and each state of its copies, as trees.

It borrows the user's objects, so only what is uncommitted takes space. It converts nothing: a blob has the very bytes
of its file, whatever `.gitattributes` says of line endings or filters. No agent or check can write to it.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from parley_daemon.workspaces.checkout import History
from parley_daemon.workspaces.git import Git, entries_of

STORE_NAME = "store"
RAW_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"

_CORE_CONFIG = "[core]\nautocrlf = false\nprecomposeUnicode = true\n"  # only git on macOS reads the last
_STORE_CONFIG = "[core]\nlooseCompression = 0\n[pack]\ncompression = 0\n[checkout]\nworkers = 0\n"
# What running a test leaves behind, in a project that has not thought to ignore it.
_LITTER = "__pycache__/\n*.pyc\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n.coverage\n.DS_Store\nnode_modules/\n"


class Store:
    """The repository in `folder`."""

    def __init__(self, folder: Path, git: Git) -> None:
        self.path = folder / STORE_NAME
        self.objects = self.path / "objects"
        self.other_objects: list[str] = []
        self.borrowed = folder / "borrowed"
        """Leads to the user's objects. A sandbox, in which a copy covers the checkout, mounts them here."""
        self._converting = folder / "converting"
        self.git = git.at(folder, GIT_DIR=self.path, GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")

    def create(self, history: History, provided: Iterable[str]) -> None:
        """Make the repository. `provided` are the paths that each copy gets by other means, and no patch may have."""
        (self.borrowed / "info").mkdir(parents=True)
        (self.borrowed / "info/alternates").write_bytes(os.fsencode(f"{history.objects}\n"))
        write_repository(self._converting, history, alternate=self.objects, config="", excludes="", is_raw=False)
        own = "".join(f"/{literal_pattern(path)}\n" for path in provided)
        write_repository(
            self.path, history, alternate=self.borrowed, config=_STORE_CONFIG, excludes=history.excludes + _LITTER + own
        )

    def borrow_from(self, objects: list[str]) -> None:
        """Let the store read further folders of objects, such as submodules'. A copy's own git does not get them."""
        self.other_objects = objects
        self.git = self.git.at(self.git.cwd, GIT_ALTERNATE_OBJECT_DIRECTORIES=":".join(objects))

    def working_in(self, files: Path, index: Path) -> Git:
        """Return the store's git command, with `files` as its working tree and an index of its own."""
        return self.git.at(files, GIT_WORK_TREE=files, GIT_INDEX_FILE=index)

    def converting(self, files: Path, index: Path) -> Git:
        """Return a git that stores the files as the user's own git would, with its line endings, but no filter."""
        return self.working_in(files, index).at(files, GIT_DIR=self._converting, GIT_OBJECT_DIRECTORY=self.objects)

    def scratch_copy(self, folder: Path) -> "Store":
        """Return a store in `folder` that reads this one's objects. No sandbox can read what is added to it."""
        other = Store(folder, self.git)
        shutil.copytree(self.path, other.path, ignore=shutil.ignore_patterns("objects"))
        if self._converting.exists():
            shutil.copytree(self._converting, other._converting)
        (other.objects / "info").mkdir(parents=True)
        (other.objects / "info/alternates").write_bytes(bytes(self.objects) + b"\n")
        return other

    async def add_blob(self, data: bytes) -> str:
        """Store the contents of a file, and return their name."""
        return (await self.git.read("hash-object", "-w", "--stdin", stdin=data)).decode().strip()

    async def files_of(self, tree: str) -> dict[str, str]:
        """Return the mode of each file in a tree, by its path."""
        entries = (entry.partition("\t") for entry in entries_of(await self.git.read("ls-tree", "-r", "-z", tree)))
        return {path: facts.partition(" ")[0] for facts, _, path in entries}

    async def lacks(self, names: Iterable[str]) -> set[str]:
        """Return those of the objects that the store cannot read."""
        output = await self.git.read("cat-file", "--batch-check", stdin="\n".join([*names, ""]).encode())
        return {line.split()[0] for line in output.decode().splitlines() if line.endswith(" missing")}

    async def sizes(self, names: Iterable[str]) -> dict[str, int]:
        """Return the size in bytes of each of those objects."""
        wanted = list(dict.fromkeys(names))
        output = await self.git.read("cat-file", "--batch-check=%(objectsize)", stdin="\n".join([*wanted, ""]).encode())
        return dict(zip(wanted, map(int, output.split()), strict=True))


def write_repository(
    path: Path, history: History, *, alternate: Path, config: str, excludes: str, is_raw: bool = True
) -> None:
    """Make a repository at `path` as `git init` would, but with no template, and so with no hooks."""
    is_sha1 = history.object_format == "sha1"
    version = "0" if is_sha1 else f"1\n[extensions]\nobjectFormat = {history.object_format}"
    carried = "" if is_raw else "".join(_config_entry(key, value) for key, value in history.config)
    files = {
        "HEAD": f"ref: {history.branch or 'refs/heads/main'}\n",
        "config": f"{_CORE_CONFIG}repositoryFormatVersion = {version}\n{config}{carried}",
        "info/attributes": RAW_ATTRIBUTES if is_raw else "* -filter\n",
        "info/exclude": excludes,
        "objects/info/alternates": f"{alternate}\n",
        **({"shallow": history.shallow} if history.shallow else {}),
    }
    (path / "refs").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(os.fsencode(text))


def _config_entry(key: str, value: str) -> str:
    """Return one setting as it stands in git's config file."""

    def quoted(text: str) -> str:
        return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))

    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    heading = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{heading}]\n{name} = {quoted(value)}\n"


def literal_pattern(path: str) -> str:
    """Return a pattern for one path in `.gitignore` or `.gitattributes`. An awkward character becomes `?`."""
    return "".join("?" if each in ' \t\r\n"[]*\\' else each for each in path)
