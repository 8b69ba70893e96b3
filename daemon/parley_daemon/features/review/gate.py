"""Decides whether a review passes. It fails while any change is unreviewed, or a severe enough finding remains."""

from parley_common.review_report import is_reproduced, was_already_there
from parley_daemon.system.wording import some_of
from parley_protocol.errors import ParleyError
from parley_protocol.reviews import SEVERITIES, Finding, Review, ReviewParams, Severity


def required_reviewers(request: ReviewParams, count: int) -> int:
    """Return how many of the `count` reviewers must answer.

    Unless the request says, that is half of them, rounded up, for a review with `fail_on`, and otherwise one.
    """
    if request.require is None:
        return (count + 1) // 2 if request.fail_on else 1
    if request.require != "all" and request.require > count:
        raise ParleyError.invalid_params(f"`require` is {request.require}, but there are only {count} reviewers.")
    return count if request.require == "all" else request.require


def gate_failures(review: Review, request: ReviewParams) -> list[str]:
    """Return a sentence for each reason why the review does not pass. There are none if it does."""
    failures = []
    if review.unreviewed:
        failures.append(f"Not reviewed: {some_of(review.unreviewed)}.")
    severe = [each for each in _severe(review, request) if each.verified or is_reproduced(each)]
    if blocking := [each.id for each in severe if is_reproduced(each) or not request.reproduced_only]:
        failures.append(f"At least {request.fail_on}: {', '.join(blocking)}.")
    if request.reproduced_only and (untested := [each.id for each in severe if not _was_put_to_the_test(each)]):
        failures.append(f"At least {request.fail_on}, and never put to the test: {', '.join(untested)}.")
    return failures


def gate_warnings(review: Review, request: ReviewParams) -> list[str]:
    """Return a warning for each finding that would fail the gate if its quote could be found."""
    return [
        f"The gate passes over {each.id}, [{each.severity}] {each.title}, because its quote is not in {each.file}. "
        "Its reviewer was asked again. Read it yourself."
        for each in _severe(review, request)
        if not (each.verified or is_reproduced(each))
    ]


def is_severe(finding: Finding, fail_on: Severity | None) -> bool:
    """Return whether a finding is at least as severe as `fail_on`. With None, no finding is."""
    return fail_on is not None and SEVERITIES.index(finding.severity) <= SEVERITIES.index(fail_on)


def _severe(review: Review, request: ReviewParams) -> list[Finding]:
    """Return the findings that are severe enough, and that the change has to answer for."""
    severe = (each for each in review.findings if is_severe(each, request.fail_on))
    return [each for each in severe if not (each.dismissed or was_already_there(each))]


def _was_put_to_the_test(finding: Finding) -> bool:
    """Return whether a test has run and spoken for or against the finding, or a prover has refuted it."""
    proof = finding.proof
    return proof is not None and (proof.status in ("reproduced", "disputed") or proof.test_passes)
