"""Remembers what earlier reviews of a repository found, and what the user has dismissed.

A finding thus keeps its id from one review to the next, and a dismissed one stays dismissed.
"""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Sequence

import msgspec
from msgspec import Struct

from parley_daemon.features.review.findings.merging import similarity
from parley_daemon.features.review.findings.quotes import LocatedFinding
from parley_daemon.storage.database import Database
from parley_daemon.system.wording import refusal
from parley_protocol import codec
from parley_protocol.reviews import SEVERITIES, KnownFinding, Severity

_SIMILAR = 0.25
_MOST_KNOWN = 5000


class _Entry(Struct):
    """A finding as it is stored. `words` is its title and detail, and `reason` is set once it is dismissed."""

    id: str
    file: str
    severity: Severity
    title: str
    words: str
    code: tuple[str, ...]
    neighbours: str
    reason: str | None = None

    def known(self) -> KnownFinding:
        return KnownFinding(self.id, self.file, self.severity, self.title, self.reason)


class Memory:
    """The stored findings of one repository, as they are when this object is made.

    All its worktrees share them. Reviews with the same `series` are of the same work, and each is compared with the one
    before it.
    """

    def __init__(self, database: Database, repository: str, series: str | None = None) -> None:
        self._database = database
        self._key = codec.repair(repository)
        self._series = series and codec.repair(series)
        self._entries: dict[str, _Entry] = {}
        query = "SELECT reason, entry FROM findings WHERE repository = ? ORDER BY reason IS NULL, seen DESC LIMIT ?"
        for reason, data in database.read(query, self._key, _MOST_KNOWN):
            entry = msgspec.json.decode(data, type=_Entry)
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
                f"No review of this repository has a finding {finding_id[:40]!r}.", "Give the id in its report."
            )
        entry.reason = reason and codec.repair(reason)
        update = "UPDATE findings SET reason = ?, seen = ? WHERE repository = ? AND id = ?"
        values = entry.reason, time.time(), self._key, entry.id
        await self._database.write(lambda connection: connection.execute(update, values))

    def recognize(self, findings: Sequence[LocatedFinding]) -> None:
        """Set each finding's id, history and dismissal, from the stored findings.

        Each stored finding is matched with at most one new one: the most similar.
        """
        by_file: dict[str, list[_Entry]] = {}
        for entry in self._entries.values():
            by_file.setdefault(entry.file, []).append(entry)
        pairs = [
            (score, number, entry)
            for number, located in enumerate(findings)
            for entry in by_file.get(located.finding.file, ())
            if (score := _match_score(located, entry)) is not None
        ]
        matched: dict[int, _Entry] = {}
        taken: set[str] = set()
        for _, number, entry in sorted(pairs, key=lambda pair: -pair[0]):
            if number not in matched and entry.id not in taken:
                matched[number] = entry
                taken.add(entry.id)
        used = set(self._entries)
        for number, located in enumerate(findings):
            finding = located.finding
            known = matched.get(number)
            finding.id = known.id if known else _new_id(located, used)
            finding.dismissed = known is not None and known.reason is not None
            finding.dismissal_reason = known.reason if known else None
            if self.last_ids is not None:
                finding.history = "still_there" if finding.id in self.last_ids else "new"
            used.add(finding.id)

    def gone(self, findings: Sequence[LocatedFinding], was_read: Callable[[str], bool]) -> list[KnownFinding]:
        """Return the findings of the previous review that this one no longer has, though it read their files."""
        return [each.known() for each in self._missing(findings) if was_read(each.file) and each.reason is None]

    async def store(
        self, findings: Sequence[LocatedFinding], was_read: Callable[[str], bool], keep_days: float
    ) -> None:
        """Store this review's findings, and forget any that is not dismissed and was last seen over `keep_days` ago."""
        moment = time.time()
        rows = [(self._key, each.finding.id, moment, codec.encode(_entry(each))) for each in findings]
        open_ids = [
            *(row[1] for row in rows),
            *(each.id for each in self._missing(findings) if not was_read(each.file)),
        ]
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

    def _missing(self, findings: Sequence[LocatedFinding]) -> list[_Entry]:
        """Return the findings of the previous review that are not among `findings`."""
        present = {each.finding.id for each in findings}
        return [self._entries[each] for each in self.last_ids or () if each in self._entries and each not in present]


def _entry(located: LocatedFinding) -> _Entry:
    finding = located.finding
    words = f"{finding.title} {finding.detail}"[:1000]
    return _Entry(
        id=finding.id,
        file=finding.file,
        severity=finding.severity,
        title=finding.title,
        words=words,
        code=located.code,
        neighbours=located.neighbours,
    )


def _match_score(located: LocatedFinding, known: _Entry) -> float | None:
    """Return how similar a new finding is to a stored one, from 0 to 1, or None if they are not the same finding."""
    new = _entry(located)
    if not (new.code and known.code):
        score = similarity(new.title, known.title)
        return score if score >= 2 * _SIMILAR and new.code == known.code else None
    if set(new.code).isdisjoint(known.code) or (new.neighbours and known.neighbours not in ("", new.neighbours)):
        return None
    score = similarity(new.words, known.words)
    # A finding about the same code is the same one however it is worded, unless it is far more severe:
    # a dismissed remark on style must not hide a security hole.
    is_far_more_severe = SEVERITIES.index(known.severity) - SEVERITIES.index(new.severity) > 1
    return None if is_far_more_severe and score < 2 * _SIMILAR else score


def _new_id(located: LocatedFinding, used: set[str]) -> str:
    """Return an id that is not in `used`.

    It is derived from the file and the quoted code where there is any, so that another machine gives the same id.
    """
    finding = located.finding
    facts = [finding.file, located.code[0] if located.code else finding.title, located.neighbours]
    while (digest := hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]) in used:
        facts.append("another")
    return digest
