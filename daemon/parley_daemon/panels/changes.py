"""The changes to review, file by file, and packed into parts that an agent can take in."""

import ast
import asyncio
import os
import re

from parley_daemon.caller import Caller
from parley_daemon.panels.git import Git
from parley_protocol.documents import read_text
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

PART_CHARACTERS = 120_000
MOST_PARTS = 8

_MOST_FILE_BYTES = 5 * MIB
_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--find-renames", "--unified=5"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
    "--ignore-submodules=dirty",  # to see dirt, git would start itself there, under the submodule's own config
)


class Changes:
    def __init__(self, git: Git, *, committed: bool) -> None:
        self.root = git.cwd
        self.parts: list[dict[str, str]] = []
        self.left_out: dict[str, str] = {}
        self._git = git
        self._committed = committed
        self._sizes: list[int] = []

    @classmethod
    async def gather(cls, git: Git, caller: Caller, base: str | None) -> "Changes":
        top = await git.run("rev-parse", "--show-toplevel")
        if top.exit_code:
            plain = "not a git repository" in top.stderr
            raise _nothing(f"{git.cwd} is not in a git repository." if plain else top.stderr, "Run it inside one.")
        git.cwd = caller.folder(os.fsdecode(top.stdout.removesuffix(b"\n")))
        await git.disarm_filters()
        if (await git.run("rev-parse", "--verify", "--quiet", "HEAD")).exit_code:
            raise _nothing("This repository has no commits yet.", "Make a first commit, then change something.")

        changes = cls(git, committed=base is not None)
        span = ["HEAD"] if base is None else [await _fork_point(git, base), "HEAD"]
        diff = await git.read(*_DIFF, *span, "--")
        new = await git.read("ls-files", "-z", "--others", "--exclude-standard") if base is None else b""
        await asyncio.to_thread(changes._add_all, diff.decode(errors="replace"), os.fsdecode(new).split("\0")[:-1])
        return changes

    async def text_of(self, file: str) -> str | None:
        """A file of the repository, in the version under review."""
        try:
            if self._committed:
                blob = await self._git.run("cat-file", "blob", f"HEAD:{file}")
                return _as_text(blob.stdout) if not blob.exit_code and len(blob.stdout) <= _MOST_FILE_BYTES else None
            path = (self.root / file).resolve()
            fits = path.is_relative_to(self.root) and path.is_file() and path.stat().st_size <= _MOST_FILE_BYTES
            return _as_text(path.read_bytes()) if fits else None
        except (OSError, ValueError, RuntimeError, ParleyError):
            return None

    def _add_all(self, diff: str, new_files: list[str]) -> None:
        for patch in re.split(r"^(?=diff --git )", diff, flags=re.M)[1:]:
            if "\n@@ " not in patch and "\nBinary files " in patch:
                self.left_out[_file_of(patch)] = "binary"
            else:
                self._add(_file_of(patch), patch)
        for file in new_files:
            self._add_new(file)

    def _add_new(self, file: str) -> None:
        path = self.root / file
        try:
            if path.is_symlink() or not path.is_file():
                self.left_out[file] = "a link, or another repository"
            elif path.stat().st_size > 4 * PART_CHARACTERS:
                self.left_out[file] = "too large"
            elif (text := _as_text(path.read_bytes())) is None:
                self.left_out[file] = "binary"
            else:
                lines = text.removesuffix("\n").split("\n")
                head = (
                    f"diff --git a/{file} b/{file}\nnew file\n--- /dev/null\n+++ b/{file}\n@@ -0,0 +1,{len(lines)} @@\n"
                )
                self._add(file, head + "".join(f"+{line}\n" for line in lines))
        except OSError as error:
            self.left_out[file] = error.strerror or "unreadable"

    def _add(self, file: str, patch: str) -> None:
        place = next((n for n, size in enumerate(self._sizes) if size + len(patch) <= PART_CHARACTERS), len(self.parts))
        if len(patch) > PART_CHARACTERS or place == MOST_PARTS:
            self.left_out[file] = "too large" if len(patch) > PART_CHARACTERS else "no room left in this review"
            return
        if place == len(self.parts):
            self.parts.append({})
            self._sizes.append(0)
        self.parts[place][file] = self.parts[place].get(file, "") + patch
        self._sizes[place] += len(patch)


async def _fork_point(git: Git, base: str) -> str:
    found = None if "\0" in base else await git.run("merge-base", "--end-of-options", base, "HEAD")
    if found is None or found.exit_code:
        raise _nothing(f"{base[:200]!r} is not a commit that shares history with HEAD.", "Fetch it, or check its name.")
    return found.stdout.decode().strip()


def _file_of(patch: str) -> str:
    header = patch.partition("\n@@ ")[0]
    if renamed := re.search(r"^(?:rename|copy) to (.*)$", header, re.M):
        return _unquote(renamed[1])
    both = header.partition("\n")[0].removeprefix("diff --git ")  # "a/NAME b/NAME"
    return _unquote(both[len(both) // 2 + 1 :]).removeprefix("b/")


def _unquote(name: str) -> str:
    return str(ast.literal_eval(name)) if name.startswith('"') else name


def _as_text(data: bytes) -> str | None:
    try:
        return read_text(data, "")
    except ParleyError:
        return None if b"\0" in data else data.decode(errors="replace")


def _nothing(message: str, suggestion: str) -> ParleyError:
    return ParleyError(Code.INVALID_PARAMS, message, {"suggestion": suggestion})
