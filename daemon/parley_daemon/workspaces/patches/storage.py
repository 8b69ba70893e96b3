"""Candidates' patches, as files beside the database: they may be large, and must be stored even while it is locked."""

import contextlib
import os
import time
from datetime import datetime
from pathlib import Path

import msgspec

from parley_daemon.system.disk.files import remove_folder, replace_file
from parley_daemon.workspaces.patches.patch import Edit, Patch
from parley_protocol.errors import Code, ParleyError

_GRACE_SECONDS = 7 * 24 * 3600


class PatchStore:
    """The folder of patches. Each file is named after its job, and goes when that expires.

    JOB.diff       the patch
    JOB.edits      the whole files on both sides, for a merge
    JOB.sofar      the patch that was last shown of a running candidate
    JOB.base       the commit and the uncommitted work on which the patches of the job's members stand
    JOB.wanted     marks a best candidate that has not been applied, and its delegation; it names the candidate
    JOB.expiring   the same, once the job's time is up
    JOB.attached   the images and long texts of a conversation's turn
    JOB.snapshot   a folder, with the snapshot of a job that can be resumed

    `journal.py` describes the files of a patch that is applied.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, job_id: str, kind: str) -> Path:
        return self.folder / f"{job_id}.{kind}"

    def write(self, job_id: str, kind: str, data: bytes, *, is_durable: bool = False) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        replace_file(self.path(job_id, kind), data, mode=0o600, is_durable=is_durable)

    def save(self, job_id: str, root: Path, patch: Patch) -> None:
        self.write(job_id, "edits", msgspec.msgpack.encode((bytes(root), patch.edits)))
        self.write(job_id, "diff", patch.text)

    def edits(self, job_id: str) -> tuple[Path, list[Edit]]:
        """Return the root of the checkout that a job's patch was made for, and the patch's edits."""
        try:
            root, edits = msgspec.msgpack.decode(self.path(job_id, "edits").read_bytes(), type=tuple[bytes, list[Edit]])
        except (FileNotFoundError, msgspec.MsgspecError):
            raise self._missing(job_id) from None
        return Path(os.fsdecode(root)), edits

    def page(self, job_id: str, offset: int, limit: int, kind: str = "diff") -> tuple[str, int | None]:
        """Return at most `limit` bytes of a patch's text, in whole characters, and the offset of the next page."""
        try:
            with self.path(job_id, kind).open("rb") as file:
                data = os.pread(file.fileno(), limit + 1, offset)
        except FileNotFoundError:
            raise self._missing(job_id) from None
        if len(data) <= limit:
            return data.decode(errors="replace"), None
        end = limit
        while end > limit - 3 and data[end] & 0xC0 == 0x80:
            end -= 1
        return data[:end].decode(errors="replace"), offset + end

    def mark_wanted(self, candidate: str, delegation: str) -> None:
        """Mark a best candidate and its delegation, so that they do not expire without a warning."""
        for job_id in (candidate, delegation):
            self.write(job_id, "wanted", candidate.encode())

    def unmark(self, *job_ids: str) -> None:
        for path in (self.path(job_id, kind) for job_id in job_ids for kind in ("wanted", "expiring")):
            path.unlink(missing_ok=True)

    def is_wanted(self, job_id: str) -> bool:
        """Return whether the job is marked by `mark_wanted`, also in its week of warning."""
        return any(self.path(job_id, kind).exists() for kind in ("wanted", "expiring"))

    def spares(self, job_id: str) -> bool:
        """Return whether a job that is due to expire must stay for now. The first call begins its week of warning."""
        expiring = self.path(job_id, "expiring")
        with contextlib.suppress(FileNotFoundError):
            self.path(job_id, "wanted").rename(expiring).touch()
        return expiring.exists() and time.time() < expiring.stat().st_mtime + _GRACE_SECONDS

    def warnings(self) -> list[str]:
        """Return a warning for each patch that was never applied and is about to expire."""
        warnings = []
        for path in sorted(self.folder.glob("*.expiring")):
            with contextlib.suppress(OSError):
                if path.read_text() == path.stem:
                    day = datetime.fromtimestamp(path.stat().st_mtime + _GRACE_SECONDS)
                    warnings.append(
                        f"The patch of {path.stem} was never applied, and will be deleted on {day:%b %d}. "
                        f"`parley jobs diff {path.stem}` prints it."
                    )
        return warnings

    def sizes(self) -> dict[str, int]:
        """Return how many bytes each job's files take."""
        sizes: dict[str, int] = {}
        for path in self.folder.glob("job_*"):
            with contextlib.suppress(OSError):
                files = path.rglob("*") if path.is_dir() else [path]
                sizes[path.stem] = sizes.get(path.stem, 0) + sum(file.stat().st_size for file in files)
        return sizes

    def remove(self, job_id: str) -> None:
        for path in self.folder.glob(f"{job_id}.*"):
            if path.is_dir():
                remove_folder(path)
            else:
                path.unlink(missing_ok=True)

    def _missing(self, job_id: str) -> ParleyError:
        return ParleyError.failure(
            Code.STORAGE, f"The patch of {job_id} is not in {self.folder}.", "Delegate it again."
        )
