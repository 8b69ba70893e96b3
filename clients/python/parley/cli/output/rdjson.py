"""A review in reviewdog's diagnostic format, which reviewdog posts to any forge."""

from typing import Any

from parley.cli.output.findings import counts_against_the_change, reviewed_place
from parley.cli.output.pull_request import finding_comment
from parley_protocol.reviews import Finding, Review

_SEVERITIES = {"critical": "ERROR", "high": "ERROR", "medium": "WARNING", "low": "INFO", "info": "INFO"}


def to_rdjson(review: Review) -> dict[str, Any]:
    """Return the findings that are not dismissed, as a `DiagnosticResult`."""
    diagnostics = [_diagnostic(finding, review) for finding in review.findings if not finding.dismissed]
    return {"source": {"name": "Parley"}, "diagnostics": diagnostics}


def _diagnostic(finding: Finding, review: Review) -> dict[str, Any]:
    file, line = reviewed_place(finding, review)
    return {
        "message": finding_comment(finding),  # reviewdog posts it as Markdown
        "location": {"path": file, "range": {"start": {"line": line}}},
        "severity": _SEVERITIES[finding.severity] if counts_against_the_change(finding) else "INFO",
        "code": {"value": finding.id},
    }
