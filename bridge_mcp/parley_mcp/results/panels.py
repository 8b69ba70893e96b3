"""A panel's result for a model. The agents share one page, and each cut text says where its rest is."""

from typing import Any

import msgspec

from parley_mcp.results.pages import first_page
from parley_mcp.tool import Json, legacy_type
from parley_protocol import codec
from parley_protocol.limits import LIMITS
from parley_protocol.panels import Meeting, Panel, PanelAnswers
from parley_protocol.reviews import Review

_MORE = "Where an entry has next_offset, get_task_status with its task_id and that offset gives the rest."
_LISTED_FILES = 30
_OUTPUT_CHARACTERS = 800


def of_panel(panel: Panel) -> Json | None:
    """Return the result of a panel, a meeting or a review, whichever `panel` holds."""
    if panel.answers:
        return of_answers(panel.answers)
    if panel.meeting:
        return of_meeting(panel.meeting)
    return of_review(panel.review) if panel.review else None


def of_answers(result: PanelAnswers) -> Json:
    """Return each agent's answer. The whole is a failure only if no agent answered."""
    responses = msgspec.to_builtins(result.responses)
    content = {"task_id": result.job_id, "responses": responses, **_share_a_page(list(responses.values()))}
    for entry in responses.values():
        if not entry["success"]:
            entry["type"] = legacy_type(entry["error_type"])
    if not any(entry["success"] for entry in responses.values()):
        content |= _failure("No agent answered.")
    return content


def of_meeting(meeting: Meeting) -> Json:
    """Return a meeting, with all its statements cut to share one page."""
    content: Json = msgspec.to_builtins(meeting)
    for key in ("topic", "final_consensus"):
        content[key] = content[key] and first_page(content[key], 2000)
    statements = [statement for each in content["rounds"] for statement in each["responses"]]
    return content | _share_a_page([*statements, *content["dissent"]])


def of_review(review: Review) -> Json:
    """Return a review with as many findings as fit. It is a failure if too few agents have read some file."""
    findings = []
    room = LIMITS.page_bytes * 3 // 4
    for finding in msgspec.to_builtins(review.findings):
        del finding["excerpt"]
        finding = {key: value for key, value in finding.items() if value is not None or key == "line"}
        if proof := finding.get("proof"):
            proof["output"] = proof.get("output", "")[-_OUTPUT_CHARACTERS:]
        room -= len(codec.encode(finding))
        if room < 0:
            break
        findings.append(finding)
    reviewers = msgspec.to_builtins(review.reviewers)
    for reviewer in reviewers:
        reviewer["files"] = len(reviewer["files"])
        reviewer["session_id"] = reviewer.pop("conversation", None)
    _share_a_page(reviewers, LIMITS.page_bytes // 4)
    left_out = dict(list(review.left_out.items())[:_LISTED_FILES])
    content = {
        "task_id": review.job_id,
        "message": review.message,
        "findings": findings,
        "reviewers": reviewers,
        "left_out": left_out,
        **({"gone": review.gone[:_LISTED_FILES]} if review.gone else {}),
        **({"warnings": review.warnings} if review.warnings else {}),
    }
    if len(findings) < len(review.findings) or len(left_out) < len(review.left_out):
        content["message"] = f"{review.message} Not all is shown: get_task_status with offset=0 has the whole report."
    return content | (_failure(review.message) if review.unreviewed else {})


def _share_a_page(entries: list[dict[str, Any]], size: int = LIMITS.page_bytes) -> Json:
    """Cut the entries' texts, in place, to equal shares of `size`, and rename each `job_id` to `task_id`.

    Return a `message` on how to get the rest, if any text was cut.
    """
    for entry in entries:
        entry["task_id"] = entry.pop("job_id", None)
        for key in entry.keys() & {"response", "partial_text", "reply"}:
            page = first_page(entry[key], max(size // len(entries), 10))
            if len(page) < len(entry[key]):
                entry.pop("data", None)
                entry[key] = page
                entry["next_offset"] = len(page)
    return {"message": _MORE} if any("next_offset" in entry for entry in entries) else {}


def _failure(message: str) -> Json:
    return {"error": message, "error_type": "execution", "suggestion": "See each agent's own error."}
