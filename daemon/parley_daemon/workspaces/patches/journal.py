"""What is stored of a patch that is applied, so that it can be taken back and is never left half applied.

    JOB.applied   the `Journal`: each file as it was and as it became
    JOB.undone    the part of it that an undo did not find in the files, and that may come back from a stash

An apply or an undo first stores its `Transaction` and the journal to come, and only then writes a file:

    JOB.next, JOB.writing --> the files are written --> JOB.written --> JOB.next is the journal --> gone

What is found at `writing` is rolled back, and what is found at `written` is finished.
"""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from parley_daemon.system.disk.space import is_out_of_space
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.patches.checkout_files import FileUpdate, obstacle, read
from parley_daemon.workspaces.patches.merging import conflict
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_daemon.workspaces.patches.transaction import EditedMeanwhile, Transaction
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError

State = Literal["applied", "undone"]

_STATES: tuple[State, ...] = ("applied", "undone")
_RELEASE_0_7_STAGES = ("applying", "undoing")
_STAGES = ("writing", "written", *_RELEASE_0_7_STAGES)
_RELEASE_0_7_DRAFT = ".parley-draft"


class Journal(Struct):
    """What applying one patch has done to a checkout, with enough to take it back. It is stored under these names."""

    root: bytes
    steps: list[FileUpdate]
    """In the order in which they were made. A patch that was applied in several goes can have a path more than once."""
    new_folders: list[bytes]
    folder_modes: dict[bytes, int]
    """The permissions of the folders that may be removed for being empty, so that an undo can restore them."""

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(self.root))


class _Work(Struct, frozen=True):
    """A transaction that is under way, and the state in which it leaves the patch."""

    transaction: Transaction
    state: State


class Journals:
    """The journals in the folder of patches. Its methods block, and only one may run at a time."""

    def __init__(self, patches: PatchStore) -> None:
        self._patches = patches

    def read(self, job_id: str, kind: str) -> Journal | None:
        try:
            return msgspec.msgpack.decode(self._patches.path(job_id, kind).read_bytes(), type=Journal)
        except FileNotFoundError:
            return None

    def is_applied(self, job_id: str) -> bool:
        return self._patches.path(job_id, "applied").exists()

    def is_half_done(self, job_id: str) -> bool:
        """Return whether an apply or an undo of that patch is waiting for `settle`."""
        return any(self._patches.path(job_id, stage).exists() for stage in _STAGES)

    def latest(self, job_ids: Sequence[str]) -> tuple[str, Journal] | None:
        """Return the one of those jobs that was applied last, or else one that is partly undone, with its journal."""
        for state in _STATES:
            if paths := [path for each in job_ids if (path := self._patches.path(each, state)).exists()]:
                path = max(paths, key=lambda each: each.stat().st_mtime_ns)
                return path.stem, msgspec.msgpack.decode(path.read_bytes(), type=Journal)
        return None

    def carry_out(self, job_id: str, transaction: Transaction, state: State, journal: Journal) -> list[str]:
        """Change the files and store `journal`, or raise with neither done. Return any warnings."""
        work = _Work(transaction, state)
        self._patches.write(job_id, "next", msgspec.msgpack.encode(journal) if journal.steps else b"", is_durable=True)
        self._patches.write(job_id, "writing", msgspec.msgpack.encode(work), is_durable=True)
        try:
            self._write(job_id, work)
        except (OSError, EditedMeanwhile) as error:
            self._patches.path(job_id, "next").unlink(missing_ok=True)
            raise _nothing_changed(error) from None
        return self._finish(job_id, work)

    def settle(self, root: Path | None = None) -> list[str]:
        """Roll back or finish all that was cut short, and return a warning for each.

        With a `root`, only that checkout is settled, and a failure is raised: nothing more may be written there.
        """
        warnings = []
        for stage in _STAGES:
            for path in sorted(self._patches.folder.glob(f"*.{stage}")):
                try:
                    warnings += self._settle(path.stem, stage, root)
                except (OSError, EditedMeanwhile, msgspec.MsgspecError, ParleyError) as error:
                    failure = error if isinstance(error, ParleyError) else _half_applied(path.stem, error)
                    if root and not isinstance(error, msgspec.MsgspecError):
                        raise failure from None
                    warnings.append(f"{failure.message} {failure.suggestion}")
        return warnings

    def _settle(self, job_id: str, stage: str, root: Path | None) -> list[str]:
        path = self._patches.path(job_id, stage)
        if stage in _RELEASE_0_7_STAGES:
            journal = msgspec.msgpack.decode(path.read_bytes(), type=Journal)
            return self._settle_release_0_7(path, journal) if root in (None, journal.folder) else []
        work = msgspec.msgpack.decode(path.read_bytes(), type=_Work)
        if root not in (None, work.transaction.folder):
            return []
        if not work.transaction.folder.is_dir():
            raise FileNotFoundError(0, "it is gone", str(work.transaction.folder))
        if stage == "written":
            return self._finish(job_id, work)
        edited = work.transaction.roll_back()
        if work.state == "applied":
            path.unlink()
            self._patches.path(job_id, "next").unlink(missing_ok=True)
            return [_cut_short(job_id, edited)]
        try:
            self._write(job_id, work)  # the user had asked to be rid of the patch
        except (OSError, EditedMeanwhile):
            return [f"An undo of {job_id} was cut short. The patch is still applied{_but_for(edited)}."]
        return [_cut_short(job_id, edited), *self._finish(job_id, work)]

    def _settle_release_0_7(self, path: Path, journal: Journal) -> list[str]:
        """Take back a patch that release 0.7.0 was applying or undoing. It replaced the files one by one."""
        root = journal.folder
        steps = []
        edited = []
        for step in journal.steps:
            if not obstacle(root, step.name):
                (root / step.name).with_name(_RELEASE_0_7_DRAFT).unlink(missing_ok=True)
            if (now := read(root, step.name)) == step.after:
                steps.append(FileUpdate(step.path, step.after, step.before))
            elif now != step.before:
                edited.append(step.name)
        if root.is_dir():
            transaction = Transaction.of(root, steps, journal.new_folders, journal.folder_modes)
            is_undo = path.suffix == ".undoing"
            earlier = None if is_undo else self.read(path.stem, "applied")
            self.carry_out(path.stem, transaction, "applied", earlier or Journal(journal.root, [], [], {}))
        path.unlink()
        return [_cut_short(path.stem, edited)]

    def _write(self, job_id: str, work: _Work) -> None:
        """Write the files, or else roll them back and raise. If even that fails, the stored transaction stays."""
        writing = self._patches.path(job_id, "writing")
        try:
            work.transaction.write()
            writing.rename(writing.with_suffix(".written"))
        except (OSError, EditedMeanwhile):
            try:
                work.transaction.roll_back()
            except OSError as error:
                raise _half_applied(job_id, error) from None
            writing.unlink()
            raise

    def _finish(self, job_id: str, work: _Work) -> list[str]:
        coming = self._patches.path(job_id, "next")
        with contextlib.suppress(FileNotFoundError):  # an earlier daemon has come further than this
            is_empty = coming.stat().st_size == 0
            for state in _STATES:
                if is_empty or state != work.state:
                    self._patches.path(job_id, state).unlink(missing_ok=True)
            if is_empty:
                coming.unlink()
            else:
                coming.replace(self._patches.path(job_id, work.state))
        try:
            lost = work.transaction.finish()
        except OSError as error:
            return [repair(f"{error.filename} could not be removed ({error.strerror}).")]
        self._patches.path(job_id, "written").unlink()
        return [f"The hard links, owner or attributes of {some_of(lost)} could not be kept."] if lost else []


def _cut_short(job_id: str, edited: list[str]) -> str:
    return f"A crash cut short work on the patch of {job_id}. The files are without it{_but_for(edited)}."


def _but_for(edited: list[str]) -> str:
    return f", but for {some_of(edited, 20)}, which had been edited since" if edited else ""


def _nothing_changed(error: OSError | EditedMeanwhile) -> ParleyError:
    if isinstance(error, EditedMeanwhile):
        return conflict("These were edited just now, so nothing was changed", error.args, "Try it again.")
    message = repair(f"{error.filename or 'A file'} could not be written ({error.strerror}), so nothing was changed.")
    cure = "Free some space on that disk" if is_out_of_space(error) else "Check its folder's permissions"
    return ParleyError.failure(Code.STORAGE, message, f"{cure}, and try it again.")


def _half_applied(job_id: str, error: Exception) -> ParleyError:
    cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else "its journal cannot be used"
    message = repair(f"The patch of {job_id} is half applied, and the files could not be put back ({cause}).")
    cure = f"Your versions are kept beside them, as .parley-*.old. Mend that, and run `parley jobs undo {job_id}`."
    return ParleyError.failure(Code.STORAGE, message, cure)
