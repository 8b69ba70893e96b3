"""The changes to review, file by file, and packed into parts that an agent can take in."""

import ast
import asyncio
import os
import re

from parley_common.documents import read_text
from parley_daemon.config.caller import Caller
from parley_daemon.system.git import Git
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

PART_CHARACTERS = 120_000
MOST_PARTS = 8

_MOST_FILE_BYTES = 5 * MIB
_MOST_KEPT_CHARACTERS = 16 * MIB
_MOST_SECOND_LOOKS = 100
_TOO_LARGE = "too large"
_ENCRYPTING = re.compile("crypt|sops|secret|vault|strongbox|gpg", re.I)
_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--find-renames", "--unified=5"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
    "--ignore-submodules=dirty",  # to see dirt, git would start itself there, under the submodule's own config
)


class Changes:
    """The patches under review, and the files that were left out. `commit` is None for the working tree."""

    def __init__(self, git: Git, commit: str | None) -> None:
        self.root = git.cwd
        self.parts: list[dict[str, str]] = []
        self.left_out: dict[str, str] = {}
        self._git = git
        self._commit = commit
        self._sizes: list[int] = []
        self._as_reviewed: dict[str, str | None] = {}

    @classmethod
    async def gather(cls, git: Git, caller: Caller, base: str | None) -> "Changes":
        top = await git.run("rev-parse", "--show-toplevel")
        if top.exit_code:
            plain = "not a git repository" in top.stderr
            raise _nothing(f"{git.cwd} is not in a git repository." if plain else top.stderr, "Run it inside one.")
        git.cwd = caller.folder(os.fsdecode(top.stdout.removesuffix(b"\n")))
        filters = await git.disarm_filters()
        head = (await git.run("rev-parse", "--verify", "--quiet", "HEAD")).stdout.decode().strip()
        if not head:
            raise _nothing("This repository has no commits yet.", "Make a first commit, then change something.")
        if base is None:
            changes = cls(git, None)
            span = [head]
            new = await git.files("--others")
            concealed = await _concealed(git, filters)
        else:
            changes = cls(git, head)
            span = [await _fork_point(git, base), head]
            new = []
            concealed = {}
        await asyncio.to_thread(changes._add_all, await changes._patches(span), new, concealed)
        return changes

    @property
    def too_large(self) -> list[str]:
        return [file for file, reason in self.left_out.items() if reason == _TOO_LARGE]

    async def text_of(self, file: str) -> str | None:
        """A file of the repository, in the version under review, though it may have been edited since."""
        if self._commit is None:
            return self._as_reviewed.get(file) or self._read(file)
        try:
            blob = await self._git.run("cat-file", "blob", f"{self._commit}:{file}")
        except (OSError, ValueError, ParleyError):
            return None
        return _as_text(blob.stdout) if not blob.exit_code and len(blob.stdout) <= _MOST_FILE_BYTES else None

    def _read(self, file: str) -> str | None:
        try:
            path = (self.root / file).resolve()
            fits = path.is_relative_to(self.root) and path.is_file() and path.stat().st_size <= _MOST_FILE_BYTES
            return _as_text(path.read_bytes()) if fits else None
        except (OSError, ValueError, RuntimeError):
            return None

    async def _patches(self, span: list[str]) -> list[str]:
        """Git calls a file binary when `.gitattributes` says so, which a change could use to go unseen."""
        patches = _split(await self._git.read(*_DIFF, *span, "--"))
        binary = [number for number, patch in enumerate(patches) if _is_binary(patch)]
        for number in binary[:_MOST_SECOND_LOOKS]:
            if await self.text_of(file := _file_of(patches[number])):
                again = await self._git.read(*_DIFF, "--text", *span, "--", f":(literal){file}")
                patches[number] = patches[number] if b"\0" in again else "".join(_split(again)) or patches[number]
        return patches

    def _add_all(self, patches: list[str], new_files: list[str], concealed: dict[str, str]) -> None:
        for patch in patches:
            file = _file_of(patch)
            if file in concealed or _is_binary(patch):
                self.left_out[file] = concealed.get(file, "binary")
            else:
                self._add(file, patch)
        for file in new_files:
            if file in concealed:
                self.left_out[file] = concealed[file]
            else:
                self._add_new(file)
        room = _MOST_KEPT_CHARACTERS if self._commit is None else 0
        for file in (file for part in self.parts for file in part if room > 0):
            self._as_reviewed[file] = self._read(file)
            room -= len(self._as_reviewed[file] or "")

    def _add_new(self, file: str) -> None:
        path = self.root / file
        try:
            if path.is_symlink() or not path.is_file():
                self.left_out[file] = "a link, or another repository"
            elif path.stat().st_size > 4 * PART_CHARACTERS:
                self.left_out[file] = _TOO_LARGE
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
            self.left_out[file] = _TOO_LARGE if len(patch) > PART_CHARACTERS else "no room left in this review"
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


async def _concealed(git: Git, filters: list[str]) -> dict[str, str]:
    """With its filter off, a file that is committed encrypted would show as changed, in plain text."""
    return {
        file: f"encrypted by the git filter {name}"
        for name in filters
        if _ENCRYPTING.search(name) and re.fullmatch(r"[\w-]+", name, re.A)
        for file in await git.files("--cached", "--others", "--", f":(attr:filter={name})")
    }


def _split(diff: bytes) -> list[str]:
    return re.split(r"^(?=diff --git )", diff.decode(errors="replace"), flags=re.M)[1:]


def _is_binary(patch: str) -> bool:
    return "\n@@ " not in patch and "\nBinary files " in patch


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
