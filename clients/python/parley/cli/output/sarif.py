"""A review as SARIF 2.1.0, for code scanning in CI."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from parley_protocol.release import VERSION
from parley_protocol.reviews import Finding, Review

_OUTPUT_CHARACTERS = 2000
_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note", "info": "note"}


def to_sarif(review: Review) -> dict[str, Any]:
    """Return a review as a SARIF log with one run.

    Reviewers that failed and files left out become its notifications.
    """
    problems = [
        f"{each.agent}: {each.error or 'its reply could not be read'}"
        for each in review.reviewers
        if each.status != "ok"
    ]
    problems += [f"{file} was left out: {reason}" for file, reason in review.left_out.items()]
    problems += review.warnings
    reviewed = [file for reviewer in review.reviewers for file in reviewer.files]
    rules = [
        {"id": severity, "shortDescription": {"text": f"A review finding of severity {severity}"}}
        for severity in _LEVELS
    ]
    invocation = {
        "executionSuccessful": not review.unreviewed,
        "toolExecutionNotifications": [{"level": "warning", "message": {"text": text}} for text in problems],
    }
    run = {
        "tool": {"driver": {"name": "Parley", "version": VERSION, "rules": rules}},
        "originalUriBaseIds": {"SRCROOT": {"uri": Path(review.root).as_uri().removesuffix("/") + "/"}},
        "invocations": [invocation],
        "results": [_result(finding, reviewed) for finding in review.findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, reviewed: list[str]) -> dict[str, Any]:
    """Return a finding as a SARIF result. One that is dismissed, or neither verified nor reproduced, is only a note."""
    proof = finding.proof
    is_reproduced = proof is not None and proof.status == "reproduced"
    counts = (finding.verified or is_reproduced) and not finding.dismissed
    label = "Reproduced: " if is_reproduced else "" if finding.verified else "Unverified: "
    paragraphs = [label + finding.title, finding.detail, *finding.also]
    if proof:
        ran = f"\n$ {proof.command}\n{(proof.output or '')[-_OUTPUT_CHARACTERS:]}" if proof.command else ""
        paragraphs.append(f"Proof: {proof.status}. {proof.reason}{ran}")
    result: dict[str, Any] = {
        "ruleId": finding.severity,
        "level": _LEVELS[finding.severity] if counts else "note",
        "message": {"text": "\n\n".join(filter(None, paragraphs))},
        "locations": [{"physicalLocation": _location(finding, reviewed)}],
        "partialFingerprints": {"primaryLocationLineHash": f"{finding.id}:1"},
        "properties": {"verified": finding.verified, "agents": finding.agents, "id": finding.id},
    }
    result["properties"] |= {"in_diff": finding.in_diff, **({"proof": proof} if proof else {})}
    if finding.history:
        result["baselineState"] = "new" if finding.history == "new" else "unchanged"
    if finding.dismissed:
        result["suppressions"] = [{"kind": "external", "justification": finding.dismissal_reason or ""}]
    return result


def _location(finding: Finding, reviewed: list[str]) -> dict[str, Any]:
    """Return a finding's file and line, or the first reviewed file if its own is unknown.

    GitHub refuses a whole upload if one result has no location.
    """
    has_place = finding.verified or finding.file in reviewed
    return {
        "artifactLocation": {"uri": quote(finding.file if has_place else reviewed[0]), "uriBaseId": "SRCROOT"},
        "region": {"startLine": (has_place and finding.line) or 1},
    }
