"""Finds the files that a job with write access has changed, by its tools or by its commands."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path

from parley_daemon.agents.turn import Turn
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.system.disk.stamps import MOST_FILES, changed_between, take_stamps
from parley_daemon.system.tasks import uninterrupted
from parley_daemon.workspaces.git import Git
from parley_protocol.limits import LIMITS


@contextlib.asynccontextmanager
async def watching_for_changes(job: ActiveJob, turn: Turn, runs: Path) -> AsyncIterator[None]:
    """Note on the job which files change during the block, however the block ends.

    Folders that git ignores are left out. Nothing is watched for a turn that is read-only or works in a copy.
    """
    if turn.access != "write" or turn.workspace:
        yield
        return
    git = Git(turn.cwd, turn.env, runs)
    ignored = await git.ignored_folders()
    before = await asyncio.to_thread(take_stamps, turn.cwd, ignored)

    async def compare() -> None:
        after = await asyncio.to_thread(take_stamps, turn.cwd, ignored)
        changed = await asyncio.to_thread(after.changed_since, before)
        if changed - before.by_path.keys():  # the job may have made an ignored folder, such as __pycache__
            newly_ignored = tuple(f"{folder}/" for folder in await git.ignored_folders() - ignored)
            changed = {path for path in changed if path in before.by_path or not path.startswith(newly_ignored)}
        job.note_changed_files(changed)
        if not (before.whole and after.whole):
            job.warn(f"The folder has more than {MOST_FILES:,} files, so `changed_files` may lack some.")

    try:
        yield
    finally:
        await uninterrupted(compare())


async def estimate_changes(job: ActiveJob, runs: Path) -> None:
    """Note on the job the files whose times fall within its run.

    This is for a job whose daemon was killed, since the record of the folder's earlier state was lost with it.
    """
    record = job.record
    if record.access != "write" or record.started_at is None:
        return
    folder = Path(record.cwd)
    start = datetime.fromisoformat(record.started_at).timestamp()
    end = start + record.duration + LIMITS.kill_seconds + 2  # its processes outlived the last save by a moment
    ignored = await Git(folder, os.environ, runs).ignored_folders()
    job.note_changed_files(await asyncio.to_thread(changed_between, folder, ignored, start, end))
    job.warn("The daemon was killed, so `changed_files` goes by the files' times, and lacks any that were removed.")
