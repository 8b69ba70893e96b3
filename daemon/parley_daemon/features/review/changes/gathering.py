"""Gathers the diff of a repository and its submodules. Nothing that their config names is run outside a sandbox."""

import asyncio
import os
import re
from pathlib import Path

from msgspec import Struct

from parley_daemon.features.review.changes import diffs, filters
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.git import Git, entries_of
from parley_daemon.workspaces.patches.given import GivenPatch, split_by_file
from parley_daemon.workspaces.subject import Subject
from parley_daemon.workspaces.versions import submodules
from parley_protocol.codec import repair
from parley_protocol.errors import ParleyError
from parley_protocol.limits import MIB

MOST_FILE_BYTES = 5 * MIB

_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--find-renames", "--submodule=short"),
    "--ignore-submodules=dirty",  # to see dirt, git would start itself there, under the submodule's own config
)
_CODE = (
    *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".c", ".h", ".cc", ".cpp"),
    *(".cs", ".rb", ".php", ".sh", ".swift", ".sql", ".html", ".yml", ".yaml", ".toml", ".json"),
)


class Gathered(Struct):
    """The changes that were found. Each dict is keyed by the file's path from the repository's root."""

    patches: dict[str, str] = {}
    left_out: dict[str, str] = {}
    """The files that no reviewer needs to read, each with the reason."""
    unread: dict[str, str] = {}
    """The files that ought to be reviewed and cannot be, each with the reason."""


class Gatherer:
    """Adds the changes of one repository to `found`. A submodule's paths get its `prefix`."""

    def __init__(self, git: Git, subject: Subject, runner: CommandRunner, found: Gathered, prefix: str = "") -> None:
        self._git = git
        self._subject = subject
        self._runner = runner
        self._found = found
        self._prefix = prefix
        self._is_working_tree = subject.target == "working tree"
        self._diff_arguments = {"index": ["--cached", subject.base], "commit": [subject.base, subject.commit]}.get(
            subject.target, [subject.base]
        )

    async def gather(self) -> None:
        """Add the changes of the repository, and then of its submodules.

        Git gives most patches. Those of untracked and filtered files, and of files that git calls binary, are made
        here.
        """
        configured_filters = await self._git.disarm_filters()
        patches = await self._patches(*self._diff_arguments)
        # Git calls a file binary when `.gitattributes` says so, which a change could use to go unseen.
        without_git = [file for file, patch in patches.items() if diffs.is_binary(patch)]
        if self._is_working_tree:
            without_git += await self._unseen_by_git(patches)
        filtered = (
            await filters.git_attribute(self._git, "filter", [*patches, *without_git]) if configured_filters else {}
        )
        filtered = {file: name for file, name in filtered.items() if name in configured_filters}
        for file, name in list(filtered.items()):
            if reason := filters.why_never_sent(name):
                self._leave_out(file, reason)
        filtered = {file: name for file, name in filtered.items() if self._is_working_tree and self._exists(file)}
        without_git = [file for file in dict.fromkeys((*without_git, *filtered)) if not self._is_left_out(file)]
        for file in without_git:
            patches.pop(file, None)
        patches |= await self._diff_without_git(without_git, filtered)
        wanted = {
            self._path_from_root(file): patch
            for file, patch in patches.items()
            if patch and not self._is_left_out(file)
        }
        self._found.patches |= wanted
        await self._gather_submodules()

    async def _patches(self, *arguments: str) -> dict[str, str]:
        """Run `git diff`, and return its patches by file."""
        prefixes = (f"--src-prefix=a/{self._prefix}", f"--dst-prefix=b/{self._prefix}")
        diff = await self._git.read(*_DIFF, f"--unified={diffs.CONTEXT_LINES}", *prefixes, *arguments, "--")

        def by_file() -> dict[str, str]:
            patches: dict[str, str] = {}
            for patch in split_by_file(os.fsdecode(diff)):
                file = diffs.file_of(patch)
                file = file if "\nrename to " in diffs.header_of(patch) else file.removeprefix(self._prefix)
                patches[file] = patches.get(file, "") + repair(patch)
            return patches

        return await asyncio.to_thread(by_file)

    async def _unseen_by_git(self, patches: dict[str, str]) -> list[str]:
        """Return the files that `git diff` does not look at: untracked ones, and those flagged to be skipped.

        A file that is changed only in the index is noted as unread.
        """
        staged = entries_of(await self._git.read(*_DIFF, "-z", "--name-only", "--cached", self._subject.base, "--"))
        since_head = entries_of((await self._git.run(*_DIFF, "-z", "--name-only", "--cached", "--")).stdout)
        for file in set(staged).intersection(since_head).difference(patches):
            self._found.unread[self._path_from_root(file)] = "changed only in the index; review it with --staged"
        flagged = [entry[2:] for entry in await self._git.files("-v") if entry[0].islower() or entry[0] == "S"]
        return [*(file for file in flagged if self._exists(file)), *await self._git.files("--others")]

    async def _diff_without_git(self, files: list[str], filtered: dict[str, str]) -> dict[str, str]:
        """Return patches for `files`, made by comparing their contents. `filtered` gives the clean filter of some."""
        wanted = {file: name for file, name in filtered.items() if file in files}
        new = await filters.run_clean_filters(self._git, wanted, self._runner)
        for file in wanted.keys() - new.keys():
            reason = f"behind the git filter {wanted[file]}, which needs a sandbox; stage it, and use --staged"
            self._found.unread[self._path_from_root(file)] = reason
        files = [file for file in files if file in new or file not in wanted]
        old = await self._blobs(self._subject.base, files)
        if not self._is_working_tree:
            new = await self._blobs(self._subject.commit, files)

        def compare() -> dict[str, str]:
            return {file: self._diff(file, old.get(file), new.get(file)) for file in files}

        return await asyncio.to_thread(compare)

    def _diff(self, file: str, old: bytes | None, new: bytes | None) -> str:
        """Return one file's patch.

        If there is none to review, note any reason, and return "". For the working tree, `new` is read from disk unless
        it is given.
        """
        path = self._git.cwd / file
        if new is None and self._is_working_tree and os.path.lexists(path):
            if path.is_symlink() or not path.is_file():
                self._leave_out(file, "a link, or another repository")
                return ""
            try:
                with path.open("rb") as opened:
                    new = opened.read(MOST_FILE_BYTES + 1)
            except OSError as error:
                self._found.unread[self._path_from_root(file)] = error.strerror or "unreadable"
                return ""
        if old == new and new is not None:
            return ""
        text = diffs.as_text(new or old or b"")
        if text is None and not (new and file.endswith(_CODE)):
            self._leave_out(file, "binary")
        elif text is None or len(new or b"") > MOST_FILE_BYTES:
            self._found.unread[self._path_from_root(file)] = (
                "code with NUL bytes in it" if text is None else "too large"
            )
        else:
            before = None if old is None else diffs.as_text(old) or ""
            return diffs.diff_of(self._path_from_root(file), before, None if new is None else text)
        return ""

    async def _blobs(self, version: str, files: list[str]) -> dict[str, bytes]:
        """Return the files' contents in the commit `version`, or in the index if that is empty.

        Only the start of a file that is too large is returned, which is enough to tell that it is.
        """
        names = {f"{version or ':0'}:{file}": file for file in files}
        try:
            return {names[name]: blob for name, blob in (await self._git.blobs(names)).items()}
        except ParleyError:
            if len(files) == 1:
                return {files[0]: await self._git.start_of_blob(next(iter(names)), MOST_FILE_BYTES + 1)}
        half = len(files) // 2
        return await self._blobs(version, files[:half]) | await self._blobs(version, files[half:])

    async def _gather_submodules(self) -> None:
        """Add the changes inside each submodule.

        A new submodule is someone else's code, so only what is uncommitted in it counts.
        """
        listing = (
            ("ls-tree", "-r", "-z", self._subject.commit) if self._subject.commit else ("ls-files", "-z", "--stage")
        )
        for path, commit in submodules(await self._git.read(*listing)).items():
            base = await self._git.line("rev-parse", "--verify", "--quiet", f"{self._subject.base}:{path}") or commit
            if base == commit and not self._is_working_tree:
                continue
            inner = self._git.at(self._git.cwd / path)
            is_there = (inner.cwd / ".git").exists() and not inner.cwd.is_symlink()
            if is_there and not (await inner.run("rev-list", "--no-walk", base, commit, "--")).exit_code:
                if self._is_working_tree:
                    subject = Subject(words="", base=base, target="working tree")
                else:
                    subject = Subject(words="", base=base, target="commit", commit=commit)
                await Gatherer(inner, subject, self._runner, self._found, f"{self._prefix}{path}/").gather()
            elif is_there and self._is_working_tree:
                self._found.unread[self._path_from_root(f"{path}/")] = "a submodule whose recorded commit is not here"
            elif base != commit:
                self._leave_out(f"{path}/", "the commits of a submodule that is not checked out")

    def _exists(self, file: str) -> bool:
        return Path(self._git.cwd, file).is_file()

    def _path_from_root(self, file: str) -> str:
        return repair(self._prefix + file)

    def _leave_out(self, file: str, reason: str) -> None:
        self._found.left_out[self._path_from_root(file)] = reason

    def _is_left_out(self, file: str) -> bool:
        return self._path_from_root(file) in self._found.left_out


def from_patch(given: GivenPatch) -> Gathered:
    """Return the changes in a patch."""
    found = Gathered()
    for file in re.findall(r"^diff --(?:cc|combined) (.*)", repair(given.text), re.M):
        found.unread[file] = "a merge's combined diff; make the patch with `git diff`, against one parent"
    for patch in map(repair, given.parts):
        file = diffs.file_of(patch)
        if not diffs.is_binary(patch):
            found.patches[file] = found.patches.get(file, "") + patch
        elif file.endswith(_CODE):
            found.unread[file] = "code that the patch has as binary"
        else:
            found.left_out[file] = "binary"
    return found
