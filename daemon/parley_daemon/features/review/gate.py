"""Whether a review passes. It does not while any text is unread, or a grave finding stands."""

from parley_daemon.features.review.merging import is_reproduced
from parley_daemon.system.wording import some_of
from parley_protocol.errors import ParleyError
from parley_protocol.reviews import SEVERITIES, Finding, Review, ReviewParams


def required_reviewers(request: ReviewParams, count: int) -> int:
    """A gate needs half of them, unless it is told otherwise."""
    if request.require is None:
        return (count + 1) // 2 if request.fail_on else 1
    if request.require != "all" and request.require > count:
        raise ParleyError.invalid_params(f"`require` is {request.require}, but there are only {count} reviewers.")
    return count if request.require == "all" else request.require


def gate_failures(review: Review, request: ReviewParams) -> list[str]:
    failures = []
    if review.unreviewed:
        failures.append(f"Not reviewed: {some_of(review.unreviewed)}.")
    failing = SEVERITIES[: SEVERITIES.index(request.fail_on) + 1] if request.fail_on else ()
    grave = [each for each in review.findings if each.severity in failing and not each.dismissed]
    grave = [each for each in grave if each.verified or is_reproduced(each)]
    if standing := [each.id for each in grave if is_reproduced(each) or not request.reproduced_only]:
        failures.append(f"At least {request.fail_on}: {', '.join(standing)}.")
    if request.reproduced_only and (untested := [each.id for each in grave if _was_never_tested(each)]):
        failures.append(f"At least {request.fail_on}, and never put to the test: {', '.join(untested)}.")
    return failures


def _was_never_tested(finding: Finding) -> bool:
    return finding.proof is None or finding.proof.status == "not_tried" or finding.proof.error_type is not None
