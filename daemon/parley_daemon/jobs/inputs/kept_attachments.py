"""A conversation's images and long texts. They are no part of its prompts, and later turns need them too."""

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
    """Keeps them among their job's files, so they expire and are deleted with it."""

    def __init__(self, files: PatchStore) -> None:
        self._files = files

    async def keep(self, job: ActiveJob, turn: Turn, *, may_store: bool) -> None:
        if not (turn.attached and job.record.conversation):
            return
        if may_store:
            await asyncio.to_thread(lambda: self._files.write(job.id, _KIND, msgspec.msgpack.encode(turn.attached)))
        else:
            job.warn("`store_prompts` is off, so a later turn has to attach images and long files again.")

    async def with_earlier(self, job: ActiveJob, agent: Agent, turn: Turn, earlier: Sequence[JobRecord]) -> Turn:
        """A CLI's own session has the images, but only the old paths of the texts."""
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
        found: list[Attached] = []
        for path in (self._files.path(record.job_id, _KIND) for record in reversed(records)):
            if path.exists() and sum(len(each.data) for each in found) <= LIMITS.attached_bytes:
                found += msgspec.msgpack.decode(path.read_bytes(), type=list[Attached])
        return found
