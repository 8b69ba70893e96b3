"""Remembers what earlier reviews of a repository found, and what the user has dismissed.

A finding thus keeps its id from one review to the next, and a dismissed one stays dismissed.
"""

import sqlite3
import time
from collections.abc import Collection, Sequence

import msgspec

from parley_daemon.features.review.findings.quotes import LocatedFinding
from parley_daemon.features.review.findings.stored import StoredFinding, new_id
from parley_daemon.storage.database import Database
from parley_daemon.system.wording import refusal
from parley_protocol import codec
from parley_protocol.reviews import KnownFinding

_MOST_KNOWN = 5000


class Memory:
    """The stored findings of one repository, as they are when this object is made.

    All its worktrees share them. Reviews with the same `series` are of the same work, and each is compared with the one
    before it.
    """

    def __init__(self, database: Database, repository: str, series: str | None = None) -> None:
        self._database = database
        self._key = codec.repair(repository)
        self._series = series and codec.repair(series)
        self._entries: dict[str, StoredFinding] = {}
        query = "SELECT reason, entry FROM findings WHERE repository = ? ORDER BY reason IS NULL, seen DESC LIMIT ?"
        for reason, data in database.read(query, self._key, _MOST_KNOWN):
            entry = msgspec.json.decode(data, type=StoredFinding)
            entry.reason = reason
            self._entries[entry.id] = entry
        query = "SELECT ids FROM last_reviews WHERE repository = ? AND subject = ?"
        last = database.value(query, self._key, self._series)
        self.last_ids: list[str] | None = last and msgspec.json.decode(last)
        """The findings that were open after the previous review of the series, if there was one."""

    def dismissed(self) -> list[KnownFinding]:
        return [entry.known() for entry in self._entries.values() if entry.reason is not None]

    async def set_dismissal(self, finding_id: str, reason: str | None) -> None:
        """Dismiss a finding for `reason`, or with None take its dismissal back."""
        entry = self._entries.get(finding_id.strip().lower())
        if entry is None:
            raise refusal(
                f"No review of this repository has a finding {finding_id[:40]!r}.",
                "Give the id in its report.",
                "not_found",
            )
        entry.reason = reason and codec.repair(reason)
        update = "UPDATE findings SET reason = ?, seen = ? WHERE repository = ? AND id = ?"
        values = entry.reason, time.time(), self._key, entry.id
        await self._database.write(lambda connection: connection.execute(update, values))

    def recognize(self, findings: Sequence[LocatedFinding], in_use: Collection[str] = ()) -> None:
        """Set each finding's id, history and dismissal, from the stored findings.

        Each stored finding is matched with at most one new one: the most similar. Other findings of this review have
        the ids `in_use`.
        """
        by_file: dict[str, list[StoredFinding]] = {}
        for entry in self._entries.values():
            if entry.id not in in_use or entry.reason is not None:
                by_file.setdefault(entry.file, []).append(entry)
        pairs = [
            (score, number, entry)
            for number, located in enumerate(findings)
            for entry in by_file.get(located.finding.file, ())
            if (score := entry.match_score(located)) is not None
        ]
        matched: dict[int, StoredFinding] = {}
        taken: set[str] = set()
        for _, number, entry in sorted(pairs, key=lambda pair: -pair[0]):
            if number not in matched and entry.id not in taken:
                matched[number] = entry
                taken.add(entry.id)
        used = {*self._entries, *in_use}
        for number, located in enumerate(findings):
            finding = located.finding
            known = matched.get(number)
            finding.id = known.id if known else new_id(located, used)
            finding.dismissed = known is not None and known.reason is not None
            finding.dismissal_reason = known.reason if known else None
            if self.last_ids is not None:
                finding.history = "still_there" if finding.id in self.last_ids else "new"
            used.add(finding.id)

    def missing(self, findings: Sequence[LocatedFinding]) -> list[StoredFinding]:
        """Return the findings of the previous review that are not among `findings`, and are not dismissed."""
        present = {each.finding.id for each in findings}
        last = (self._entries.get(each) for each in self.last_ids or () if each not in present)
        return [entry for entry in last if entry and entry.reason is None]

    async def store(self, findings: Sequence[LocatedFinding], open_ids: Sequence[str], keep_days: float) -> None:
        """Store findings, and forget any that is not dismissed and was last seen over `keep_days` ago.

        The next review of the series is compared with the findings that have the `open_ids`.
        """
        moment = time.time()
        rows = [(self._key, each.finding.id, moment, codec.encode(StoredFinding.of(each))) for each in findings]
        last = self._key, self._series, codec.encode(open_ids)

        def transaction(connection: sqlite3.Connection) -> None:
            # A dismissed finding's entry is never updated, or by small steps it could come to match another finding.
            connection.executemany(
                "INSERT INTO findings (repository, id, seen, entry) VALUES (?, ?, ?, ?) ON CONFLICT (repository, id)"
                " DO UPDATE SET seen = excluded.seen, entry = excluded.entry WHERE reason IS NULL",
                rows,
            )
            connection.execute("DELETE FROM findings WHERE reason IS NULL AND seen < ?", (moment - keep_days * 86400,))
            if last[1]:
                connection.execute("REPLACE INTO last_reviews VALUES (?, ?, ?)", last)

        await self._database.wait_unless_locked(self._database.submit(transaction))
