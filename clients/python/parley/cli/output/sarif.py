"""A review as SARIF 2.1.0, for code scanning in CI."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from parley.cli.output.findings import counts_against_the_change, plain_text, problems_of, reviewed_place
from parley_protocol.release import VERSION
from parley_protocol.reviews import Finding, Review

_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note", "info": "note"}


def to_sarif(review: Review) -> dict[str, Any]:
    """Return a review as a SARIF log with one run.

    Reviewers that failed and files left out become its notifications. Dismissed findings are left out, because GitHub
    keeps a suppressed result open.
    """
    rules = [
        {"id": severity, "shortDescription": {"text": f"A review finding of severity {severity}"}}
        for severity in _LEVELS
    ]
    invocation = {
        "executionSuccessful": not review.unreviewed,
        "toolExecutionNotifications": [{"level": "warning", "message": {"text": text}} for text in problems_of(review)],
    }
    run = {
        "tool": {"driver": {"name": "Parley", "version": VERSION, "rules": rules}},
        "originalUriBaseIds": {"SRCROOT": {"uri": Path(review.root).as_uri().removesuffix("/") + "/"}},
        "invocations": [invocation],
        "results": [_result(finding, review) for finding in review.findings if not finding.dismissed],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, review: Review) -> dict[str, Any]:
    """Return a finding as a SARIF result. Each has a location, or GitHub would refuse the whole upload."""
    file, line = reviewed_place(finding, review)
    location = {"artifactLocation": {"uri": quote(file), "uriBaseId": "SRCROOT"}, "region": {"startLine": line}}
    result: dict[str, Any] = {
        "ruleId": finding.severity,
        "level": _LEVELS[finding.severity] if counts_against_the_change(finding) else "note",
        "message": {"text": plain_text(finding)},
        "locations": [{"physicalLocation": location}],
        # Not `primaryLocationLineHash`: GitHub's uploader computes that one, and warns of any other value.
        "partialFingerprints": {"parleyFindingId/v1": finding.id},
        "properties": {"verified": finding.verified, "agents": finding.agents, "id": finding.id},
    }
    result["properties"] |= {"in_diff": finding.in_diff, **({"proof": finding.proof} if finding.proof else {})}
    if finding.history:
        result["baselineState"] = "new" if finding.history == "new" else "unchanged"
    return result
