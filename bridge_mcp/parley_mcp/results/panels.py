"""A panel's result for a model. The agents share one page, and each cut text says where its rest is."""

import msgspec

from parley_mcp.results.members import failure, share_a_page
from parley_mcp.results.pages import first_page
from parley_mcp.results.reviews import of_review
from parley_mcp.tool import Json, legacy_type
from parley_protocol.panels import Meeting, Panel, PanelAnswers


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
    content = {"task_id": result.job_id, "responses": responses, **share_a_page(list(responses.values()))}
    if result.warnings:
        content["warnings"] = result.warnings
    for entry in responses.values():
        if not entry["success"]:
            entry["type"] = legacy_type(entry["error_type"])
    if not any(entry["success"] for entry in responses.values()):
        content |= failure("No agent answered.")
    return content


def of_meeting(meeting: Meeting) -> Json:
    """Return a meeting, with all its statements cut to share one page."""
    content: Json = msgspec.to_builtins(meeting)
    for key in ("topic", "final_consensus"):
        content[key] = content[key] and first_page(content[key], 2000)
    statements = [statement for each in content["rounds"] for statement in each["responses"]]
    return content | share_a_page([*statements, *content["dissent"]])
