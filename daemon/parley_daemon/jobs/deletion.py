"""Deletes jobs at the user's wish, with all that Parley has stored of them. The CLIs keep transcripts of their own."""

import asyncio
import sqlite3
from collections.abc import Sequence

from parley_daemon.config.caller import Caller
from parley_daemon.jobs.conversations import Conversations
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.store import JobStore
from parley_daemon.system.wording import refusal
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.errors import ParleyError
from parley_protocol.jobs import Deleted


class Deleter:
    """Answers `jobs.delete` and `conversations.remove`."""

    def __init__(self, store: JobStore, conversations: Conversations, patches: PatchStore) -> None:
        self._store = store
        self._conversations = conversations
        self._patches = patches

    async def delete(self, caller: Caller, job_ids: Sequence[str]) -> Deleted:
        """Delete the jobs, and those that they started. If one has not ended, none is deleted."""
        caller.check_access("write")
        records = list(map(self._store.find, job_ids))
        for record in records:
            if not record.ended:
                raise refusal(
                    f"{record.job_id} is still {record.status}.",
                    f"Run `parley jobs cancel {record.job_id}` first.",
                    "still_running",
                )
            records += self._store.members(record)
        for record in records:
            self._check_is_not_needed(record, records)
        for record in records:
            await self._delete(record)
        return Deleted([record.job_id for record in records])

    def _check_is_not_needed(self, record: JobRecord, deleted_too: Sequence[JobRecord]) -> None:
        """Raise for a candidate whose parent runs or can be resumed. The parent would miss its patch, or pay again."""
        if record.kind != "candidate" or not record.parent:
            return
        try:
            parent = self._store.find(record.parent)
        except ParleyError:  # it has expired
            return
        if (parent.resumable or not parent.ended) and parent not in deleted_too:
            state = "can be resumed" if parent.ended else f"is still {parent.status}"
            message = f"{record.job_id} is a part of {parent.job_id}, which {state} and needs it."
            raise refusal(
                message,
                f"Delete it after that job has completed, or delete {parent.job_id} as a whole.",
                "still_running",
            )

    async def _delete(self, record: JobRecord) -> None:
        def transaction(connection: sqlite3.Connection) -> None:
            connection.execute("DELETE FROM jobs WHERE seq = ?", (record.seq,))
            connection.execute("DELETE FROM consultations WHERE instr(entry, ?)", (f'"id":"{record.job_id}"'.encode(),))

        if record.conversation:
            await self._conversations.leave_out(record)
        await self._store.database.write(transaction)
        await asyncio.to_thread(self._patches.remove, record.job_id)
