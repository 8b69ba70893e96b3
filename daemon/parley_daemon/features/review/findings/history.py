"""Decides what has become of an earlier finding that no reviewer repeats.

Reviewers forget. So a finding is gone only once its code has changed or its proof passes, and until then it is carried
over into each new review of its change.
"""

from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct

from parley_daemon.features.review.findings.memory import Memory
from parley_daemon.features.review.findings.merging import as_one
from parley_daemon.features.review.findings.quotes import LocatedFinding, QuoteVerifier
from parley_protocol.reviews import KnownFinding, Proof

PassesNow = Callable[[Proof], Awaitable[bool]]
"""Runs the test of an earlier review's proof."""


class Unrepeated(Struct):
    """The findings of the previous review that this one's reviewers have not reported."""

    gone: list[KnownFinding] = []
    carried_over: list[LocatedFinding] = []


async def follow_up(
    memory: Memory,
    findings: Sequence[LocatedFinding],
    verifier: QuoteVerifier,
    was_read: Callable[[str], bool],
    passes_now: PassesNow | None,
) -> Unrepeated:
    """Sort the earlier findings that are not among `findings`. One outside the present change is in neither list."""
    unrepeated = Unrepeated()
    for stored in memory.missing(findings):
        if not (stored.code and was_read(stored.file)):
            continue
        located = await verifier.verify(stored.as_report())
        proof = stored.proof
        is_gone = not stored.is_unchanged_in(located)
        if passes_now and proof and proof.status == "reproduced" and not is_gone:
            is_gone = await passes_now(proof)
        if is_gone:
            unrepeated.gone.append(stored.known())
        elif located.finding.in_diff:
            finding = located.finding
            finding.id = stored.id
            finding.history = "still_there"
            finding.proof = proof if proof and proof.status == "disputed" else None
            unrepeated.carried_over.append(as_one([located]))
    return unrepeated
