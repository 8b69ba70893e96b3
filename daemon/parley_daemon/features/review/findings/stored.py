"""A finding as it is stored, and how it is recognized in a later review."""

import hashlib

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.features.review.findings.merging import similarity
from parley_daemon.features.review.findings.quotes import LocatedFinding
from parley_protocol.reviews import SEVERITIES, Finding, KnownFinding, Proof, Severity

_SIMILAR = 0.25


class StoredFinding(Struct):
    """One row of the `findings` table. A new field needs a default, since older rows lack it."""

    id: str
    file: str
    severity: Severity
    title: str
    words: str
    """Its title and detail."""
    code: tuple[str, ...]
    neighbours: str
    reason: str | None = None
    """Set once it is dismissed."""
    inputs: tuple[str, ...] | None = None
    fingerprint: str | None = None
    line: int | None = None
    agents: list[str] = []
    proof: Proof | None = None

    @classmethod
    def of(cls, located: LocatedFinding) -> "StoredFinding":
        finding = located.finding
        return cls(
            id=finding.id,
            file=finding.file,
            severity=finding.severity,
            title=finding.title,
            words=f"{finding.title} {finding.detail}"[:1000],
            code=located.quoted.code,
            neighbours=located.quoted.neighbours,
            inputs=located.quoted.inputs,
            fingerprint=located.quoted.fingerprint,
            line=finding.line,
            agents=finding.agents,
            proof=finding.proof and replace(finding.proof, output=None, evidence=None, fix=None),
        )

    def known(self) -> KnownFinding:
        return KnownFinding(self.id, self.file, self.severity, self.title, self.reason)

    def as_report(self) -> Finding:
        """Return it as a reviewer would report it again, not verified yet."""
        return Finding(
            file=self.file,
            line=self.line,
            severity=self.severity,
            title=self.title,
            detail=self.words.removeprefix(self.title).strip(),
            quote="\n".join(self.code),
            agents=self.agents,
            is_carried_over=True,
        )

    def is_unchanged_in(self, located: LocatedFinding) -> bool:
        """Return whether its code, and the function around that, are as they were. `located` is from `as_report`."""
        return self._has_its_code(located) and self.fingerprint in (None, located.quoted.fingerprint)

    def match_score(self, located: LocatedFinding) -> float | None:
        """Return how similar a new finding is to this one, from 0 to 1, or None if they are not the same finding."""
        new = StoredFinding.of(located)
        if not (new.code and self.code):
            score = similarity(new.title, self.title)
            return score if score >= 2 * _SIMILAR and new.code == self.code else None
        if set(new.code).isdisjoint(self.code) or (new.neighbours and self.neighbours not in ("", new.neighbours)):
            return None
        if self.reason is not None and not self._has_its_code(located):
            return None
        score = similarity(new.words, self.words)
        # A finding about the same code is the same one however it is worded, unless it is far more severe:
        # a dismissed remark on style must not hide a security hole.
        is_far_more_severe = SEVERITIES.index(self.severity) - SEVERITIES.index(new.severity) > 1
        return None if is_far_more_severe and score < 2 * _SIMILAR else score

    def _has_its_code(self, located: LocatedFinding) -> bool:
        """Return whether the file of `located` has all the lines that this one quoted, with the same inputs."""
        source = located.source
        lines = source and source.find_code(self.code, near=located.lines[0])
        if not (source and lines):
            return False
        return located.finding.is_about_deleted_code or self.inputs in (None, source.inputs(lines))


def new_id(located: LocatedFinding, used: set[str]) -> str:
    """Return an id that is not in `used`.

    It is derived from the file and the quoted code where there is any, so that another machine gives the same id.
    """
    finding = located.finding
    quoted = located.quoted
    facts = [finding.file, quoted.code[0] if quoted.code else finding.title, quoted.neighbours]
    while (digest := hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]) in used:
        facts.append("another")
    return digest
