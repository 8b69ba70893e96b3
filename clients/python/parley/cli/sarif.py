"""A review as SARIF 2.1.0, for code scanning in CI."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from parley_protocol.panels import Finding, Review
from parley_protocol.release import VERSION

_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note", "info": "note"}


def to_sarif(review: Review) -> dict[str, Any]:
    problems = [
        f"{each.agent}: {each.error or 'its reply could not be read'}"
        for each in review.reviewers
        if each.status != "ok"
    ]
    problems += [f"{file} was left out: {reason}" for file, reason in review.left_out.items()]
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
        "results": list(map(_result, review.findings)),
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    title = finding.title if finding.verified else f"Unverified: {finding.title}"
    result: dict[str, Any] = {
        "ruleId": finding.severity,
        "level": _LEVELS[finding.severity] if finding.verified else "note",
        "message": {"text": "\n\n".join(filter(None, (title, finding.detail, *finding.also)))},
        "properties": {"verified": finding.verified, "agents": finding.agents},
    }
    if file := finding.file.lstrip("/"):
        place: dict[str, Any] = {"artifactLocation": {"uri": quote(file), "uriBaseId": "SRCROOT"}}
        if finding.line:
            place["region"] = {"startLine": finding.line}
        result["locations"] = [{"physicalLocation": place}]
    return result
