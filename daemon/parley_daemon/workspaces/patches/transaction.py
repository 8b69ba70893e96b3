"""Changes several files of a checkout, all or none, even if the disk fills or the process is killed.

    write       Each new file is written as a draft. Then the old file is renamed aside, and the draft takes its place.
    roll_back   The old files are renamed back. That needs no free space, and restores them with all that they had.
    finish      The old files are removed.

The last two go by what is on the disk, so a later process can run them, or repeat them, from a stored `Transaction`.
"""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from parley_daemon.system.disk.files import identity_of
from parley_daemon.system.disk.folder_trees import entries_below, make_folders
from parley_daemon.system.disk.ownership import give_attributes
from parley_daemon.system.disk.spelling import is_spelt_as_on_disk, name_on_disk, twins_among
from parley_daemon.workspaces.patches.checkout_files import (
    FileUpdate,
    is_forbidden,
    mode_of,
    names_of,
    obstacle,
    parents_of,
    read,
    real_folders,
    remove_if_empty,
)
from parley_daemon.workspaces.patches.patch import Content


class EditedMeanwhile(Exception):
    """A file is no longer as it was when the changes were planned. The argument is its path."""


class _Files(NamedTuple):
    """One change, and the places of its temporary files."""

    step: FileUpdate
    draft: Path
    old: Path
    """The user's file, once it is set aside."""
    replaced_folder: Path
    marker: Path
    """Exists if the old file has something that the draft cannot be given."""


class Transaction(Struct, frozen=True, kw_only=True):
    """A set of changes to the files under one root. It is stored under these field names."""

    root: bytes
    steps: list[FileUpdate]
    token: str
    lasting_folders: list[bytes]
    """The folders above the files that are there before and after. The temporary files lie in these."""
    new_folders: list[bytes]
    folder_modes: dict[bytes, int]
    """The permissions for new folders, where those are not the usual ones."""
    spare_folders: list[bytes]
    """The folders that are removed in the end, if they are empty."""

    @classmethod
    def of(
        cls,
        root: Path,
        steps: Sequence[FileUpdate],
        spare_folders: Sequence[bytes] = (),
        folder_modes: Mapping[bytes, int] | None = None,
    ) -> "Transaction":
        """Return a transaction for the checkout as it is now. Nothing is written yet."""
        names = names_of(steps)
        existing = real_folders(root, parents_of(names))
        replaced = tuple(f"{name}/" for name in existing & names)
        new = list(map(os.fsencode, parents_of(step.name for step in steps if step.after) - existing))
        return cls(
            root=bytes(root),
            steps=list(steps),
            token=secrets.token_hex(4),
            lasting_folders=[os.fsencode(folder) for folder in existing if not f"{folder}/".startswith(replaced)],
            new_folders=new,
            folder_modes={name: folder_modes[name] for name in new if folder_modes and name in folder_modes},
            spare_folders=list(spare_folders),
        )

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(self.root))

    def write(self, *, is_durable: bool = True) -> None:
        """Make the changes. After an OSError or `EditedMeanwhile`, call `roll_back`, and otherwise `finish`.

        If it `is_durable`, a draft is on the disk before it replaces a file, so that a power cut leaves one of them.
        """
        all_files = list(self._files())
        for files in all_files:
            with _blaming(self.folder, files.step.name):
                _write_draft(files, is_durable=is_durable)
        for files in all_files:  # a removal may make room for a folder, or for another file
            if files.step.after is None or files.step.moved_from:
                with _blaming(self.folder, files.step.old_name):
                    self._set_aside(files)
        for files in all_files:
            if files.step.after:
                with _blaming(self.folder, files.step.name):
                    self._put_in_place(files)
        self._respell_folders(step.name for step in self.steps if step.after)
        for folder in real_folders(self.folder, map(os.fsdecode, self.folder_modes)):
            (self.folder / folder).chmod(self.folder_modes[os.fsencode(folder)])

    def roll_back(self) -> list[str]:
        """Put back what `write` has changed, and return the files that stay because someone has edited them since."""
        root = self.folder
        all_files = list(self._files())
        for files in all_files:
            self._take_out(files)
        remove_if_empty(root, self.new_folders)
        for step, _, _, replaced_folder, _ in all_files:
            if replaced_folder.exists() and not os.path.lexists(root / step.name):
                replaced_folder.rename(root / step.name)
        left_alone = []
        for step, _, old, _, _ in all_files:
            if not os.path.lexists(old):
                continue
            if not obstacle(root, step.old_name) and not os.path.lexists(root / step.old_name):
                make_folders((root / step.old_name).parent)
                old.rename(root / step.old_name)
                _set_mode(root / step.old_name, step.before)
            else:  # both versions are kept
                left_alone.append(f"{step.old_name} (its earlier version is {old.relative_to(root)})")
        self._respell_folders(step.old_name for step in self.steps if step.before)
        return left_alone

    def finish(self) -> list[str]:
        """Remove the old files, and return those whose hard links or attributes could not be kept."""
        all_files = list(self._files())
        in_place = {identity_of(self.folder / step.name) for step in self.steps if step.before and step.after}
        lost = [files.step.name for files in all_files if not self._reuse_old_file(files, in_place)]
        for files in all_files:
            files.old.unlink(missing_ok=True)
            files.marker.unlink(missing_ok=True)
            if files.replaced_folder.exists():
                for folder in reversed([files.replaced_folder, *map(Path, entries_below(files.replaced_folder))]):
                    folder.rmdir()
        remove_if_empty(self.folder, self.spare_folders)
        return lost

    def _files(self) -> Iterator[_Files]:
        lasting = real_folders(self.folder, map(os.fsdecode, self.lasting_folders))

        def beside(name: str, number: int, kind: str) -> Path:
            while name and name not in lasting:
                name = name.rpartition("/")[0]
            return self.folder / name / f".parley-{self.token}-{number}.{kind}"

        for number, step in enumerate(self.steps):
            yield _Files(
                step,
                draft=beside(step.name, number, "new"),
                old=beside(step.old_name, number, "old"),
                replaced_folder=beside(step.name, number, "folder"),
                marker=beside(step.name, number, "reuse"),
            )

    def _respell_folders(self, names: Iterable[str]) -> None:
        """Where the changes rename a folder in case alone and the disk ignores case, spell it as those names do."""
        for folder in sorted(parents_of(names) & twins_among(parents_of(names_of(self.steps)))):
            path = self.folder / folder
            if (name := name_on_disk(path)) != path.name and not obstacle(self.folder, f"{folder}/"):
                path.with_name(name).rename(path)

    def _set_aside(self, files: _Files) -> None:
        step = files.step
        if not self._holds(step.old_name, step.before, step):
            raise EditedMeanwhile(step.old_name)
        (self.folder / step.old_name).rename(files.old)

    def _put_in_place(self, files: _Files) -> None:
        step = files.step
        path = self.folder / step.name
        if step.before and not step.moved_from:
            self._set_aside(files)
        if obstacle(self.folder, step.name):
            raise EditedMeanwhile(step.name)
        make_folders(path.parent)
        is_folder = path.is_dir() and not path.is_symlink()
        if is_folder and all(entry.is_dir(follow_symlinks=False) for entry in entries_below(path)):
            path.rename(files.replaced_folder)
        if os.path.lexists(path):
            raise EditedMeanwhile(step.name)
        if step.keeps_data:
            _set_mode(files.old, step.after)
        (files.old if step.keeps_data else files.draft).rename(path)

    def _take_out(self, files: _Files) -> None:
        """Remove a change's draft, or the new file if that is in place and has not been edited."""
        step = files.step
        path = self.folder / step.name
        files.marker.unlink(missing_ok=True)
        is_set_aside = os.path.lexists(files.old)
        if os.path.lexists(files.draft):
            files.draft.unlink()
        elif step.after is None or not self._holds(step.name, step.after, step):
            return
        elif not step.keeps_data:
            if is_set_aside or step.before is None:
                path.unlink()
        elif not is_set_aside and (not step.moved_from or self._is_vacant(step.old_name)):
            path.rename(files.old)

    def _is_vacant(self, name: str) -> bool:
        return mode_of(self.folder, name) is None or not is_spelt_as_on_disk(self.folder, name)

    def _holds(self, name: str, content: Content | None, step: FileUpdate) -> bool:
        return mode_of(self.folder, name) is not None if step.keeps_data else read(self.folder, name) == content

    def _reuse_old_file(self, files: _Files, in_place: set[tuple[int, int] | None]) -> bool:
        """Where the old file has more than its successor, write the new contents into it, and put it back.

        Its other hard links then have the change too, as after saving in an editor. Return False if that failed.
        `in_place` has the identity of each changed file, since two of them may have been names of the same one.
        """
        step = files.step
        if not (step.before and step.after and os.path.lexists(files.old)):
            return True
        status = files.old.lstat()
        if not (stat.S_ISREG(status.st_mode) and stat.S_ISREG(step.after.mode)):
            return True
        if status.st_nlink == 1 and not files.marker.exists():
            return True
        if read(self.folder, step.name) != step.after:
            return False
        if read(files.old.parent, files.old.name) != step.after:
            if identity_of(files.old) in in_place:
                return False
            try:
                _overwrite(files.old, step.after)
            except OSError:
                with contextlib.suppress(OSError):
                    _overwrite(files.old, step.before)
                return False
        in_place.add(identity_of(files.old))
        files.old.replace(self.folder / step.name)
        return True


def carry_out(root: Path, steps: Sequence[FileUpdate]) -> None:
    """Make the changes in a private copy, which nobody else is using and which need not outlast a failure."""
    transaction = Transaction.of(root, steps)
    transaction.write(is_durable=False)
    transaction.finish()


@contextlib.contextmanager
def _blaming(root: Path, name: str) -> Iterator[None]:
    """Check that the path may be written, and put it in any error, in place of a temporary file's."""
    if is_forbidden(name):
        raise PermissionError(0, "it is not a plain path in the checkout", str(root / name))
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(root / name)) from None


def _write_draft(files: _Files, *, is_durable: bool) -> None:
    step = files.step
    if step.after is None or step.keeps_data:
        return
    if stat.S_ISLNK(step.after.mode):
        files.draft.symlink_to(os.fsdecode(step.after.data))
    else:
        with os.fdopen(os.open(files.draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(step.after.data)
            if is_durable and step.before:
                file.flush()
                os.fsync(file.fileno())
    if step.attributes and not give_attributes(files.draft, step.attributes):
        files.marker.touch(exist_ok=False)
    _set_mode(files.draft, step.after)


def _set_mode(path: Path, content: Content | None) -> None:
    mode = path.lstat().st_mode
    if content and stat.S_ISREG(mode) and mode != content.mode:
        path.chmod(stat.S_IMODE(content.mode))


def _overwrite(path: Path, content: Content) -> None:
    if not os.access(path, os.W_OK):
        path.chmod(path.lstat().st_mode | stat.S_IWUSR)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
        file.write(content.data)
        file.truncate()
        os.fsync(file.fileno())
    _set_mode(path, content)
