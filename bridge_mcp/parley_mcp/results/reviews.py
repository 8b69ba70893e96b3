"""A review's result for a model, cut to fit in one page."""

import msgspec

from parley_common import review_report
from parley_mcp.results.evidence import in_brief
from parley_mcp.results.members import failure, share_a_page
from parley_mcp.results.pages import first_page
from parley_mcp.tool import Json
from parley_protocol import codec
from parley_protocol.limits import LIMITS
from parley_protocol.reviews import Finding, Fix, Review

_LISTED_FILES = 30
_LISTED_FINDINGS = 10
_PART_BYTES = 800


def of_review(review: Review) -> Json:
    """Return a review with as many findings as fit. It is a failure if too few agents have read some file."""
    findings = []
    room = LIMITS.page_bytes * (2 if review.fix else 3) // 4
    for finding in map(_finding, review.findings):
        room -= len(codec.encode(finding))
        if room < 0:
            break
        findings.append(finding)
    reviewers = msgspec.to_builtins(review.reviewers)
    for reviewer in reviewers:
        reviewer["files"] = len(reviewer["files"])
        reviewer["session_id"] = reviewer.pop("conversation", None)
    share_a_page(reviewers, LIMITS.page_bytes // 4)
    left_out = dict(list(review.left_out.items())[:_LISTED_FILES])
    content = {
        "task_id": review.job_id,
        "message": review.message,
        "findings": findings,
        "reviewers": reviewers,
        "left_out": left_out,
        **({"fix": of_fix(review.fix)} if review.fix else {}),
        **({"gone": review.gone[:_LISTED_FILES]} if review.gone else {}),
        **({"warnings": review.warnings} if review.warnings else {}),
    }
    if len(findings) < len(review.findings) or len(left_out) < len(review.left_out):
        content["message"] = f"{review.message} Not all is shown: get_task_status with offset=0 has the whole report."
    return content | (failure(review.message) if review.unreviewed else {})


def of_fix(fix: Fix) -> Json:
    """Return what the fix loop has done, with a line for each finding. `task_id` names its patch."""

    def line(finding: Finding) -> str:
        return first_page(f"{finding.id} [{finding.severity}] {review_report.place_of(finding)} {finding.title}", 150)

    return {
        "task_id": fix.job_id,
        "message": review_report.fix_summary(fix),
        "rounds": fix.rounds,
        "stopped": fix.stopped,
        "fixed": list(map(line, fix.fixed[:_LISTED_FINDINGS])),
        "open": list(map(line, fix.open[:_LISTED_FINDINGS])),
        "evidence": fix.evidence and in_brief(fix.evidence, _PART_BYTES),
    }


def _finding(finding: Finding) -> Json:
    content: Json = msgspec.to_builtins(finding)
    del content["excerpt"]
    if proof := finding.proof:
        content["proof"]["output"] = (proof.output or "")[-_PART_BYTES:]
        if proof.evidence:
            content["proof"]["evidence"] = in_brief(proof.evidence, _PART_BYTES)
        if proof.fix:
            content["proof"]["fix"] = first_page(proof.fix, _PART_BYTES)
    return {key: value for key, value in content.items() if value is not None or key == "line"}
