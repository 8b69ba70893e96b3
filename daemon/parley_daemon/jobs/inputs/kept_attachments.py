"""Keeps a conversation's images and long texts, which are no part of its prompts, for its later turns."""

import asyncio
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from parley_daemon.agents.attached import Attached
from parley_daemon.agents.base import Agent
from parley_daemon.agents.turn import Turn
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.limits import LIMITS

_KIND = "attached"


class KeptAttachments:
    """Stores attachments among their job's files, so that they expire and are deleted with the job."""

    def __init__(self, files: PatchStore) -> None:
        self._files = files

    async def keep(self, job: ActiveJob, turn: Turn, *, may_store: bool) -> None:
        """Store a turn's attachments if it is part of a conversation. If prompts may not be stored, warn instead."""
        if not (turn.attached and job.record.conversation):
            return
        if may_store:
            await asyncio.to_thread(lambda: self._files.write(job.id, _KIND, msgspec.msgpack.encode(turn.attached)))
        else:
            job.warn("`store_prompts` is off, so a later turn has to attach images and long files again.")

    async def with_earlier(self, job: ActiveJob, agent: Agent, turn: Turn, earlier: Sequence[JobRecord]) -> Turn:
        """Return the turn with the attachments of earlier turns added, and warn of any that the agent cannot be given.

        A CLI that resumes its own session has the images already. Texts are given again, since it has only their old
        paths.
        """
        kept = await asyncio.to_thread(self._newest_first, earlier) if earlier else []
        attached = list(turn.attached)
        for each in kept:
            if any(each.name == later.name for later in attached) or (each.image_type and turn.resume):
                continue
            has_room = sum(len(other.data) for other in (each, *attached)) <= LIMITS.attached_bytes
            if has_room and (agent.takes_images if each.image_type else agent.reads_files):
                attached.append(each)
            else:
                job.warn(f"{agent.name} was not given {each.name}, from an earlier turn.")
        return replace(turn, attached=attached)

    def _newest_first(self, records: Sequence[JobRecord]) -> list[Attached]:
        """Return the stored attachments of these jobs, newest first, and stop once they exceed the size limit."""
        found: list[Attached] = []
        for path in (self._files.path(record.job_id, _KIND) for record in reversed(records)):
            if path.exists() and sum(len(each.data) for each in found) <= LIMITS.attached_bytes:
                found += msgspec.msgpack.decode(path.read_bytes(), type=list[Attached])
        return found
