"""Decides whether a review passes. It fails while any change is unreviewed, or a severe enough finding remains."""

from parley_daemon.features.review.findings.merging import is_reproduced
from parley_daemon.system.wording import some_of
from parley_protocol.errors import ParleyError
from parley_protocol.reviews import SEVERITIES, Finding, Review, ReviewParams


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
    failing = SEVERITIES[: SEVERITIES.index(request.fail_on) + 1] if request.fail_on else ()
    severe = [each for each in review.findings if each.severity in failing and not each.dismissed]
    severe = [each for each in severe if each.verified or is_reproduced(each)]
    if blocking := [each.id for each in severe if is_reproduced(each) or not request.reproduced_only]:
        failures.append(f"At least {request.fail_on}: {', '.join(blocking)}.")
    if request.reproduced_only and (untested := [each.id for each in severe if _was_never_tested(each)]):
        failures.append(f"At least {request.fail_on}, and never put to the test: {', '.join(untested)}.")
    return failures


def _was_never_tested(finding: Finding) -> bool:
    return finding.proof is None or finding.proof.status == "not_tried" or finding.proof.error_type is not None
