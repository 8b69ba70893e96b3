"""Fits the texts of several agents into one result."""

from typing import Any

from parley_mcp.results.pages import first_page
from parley_mcp.tool import Json
from parley_protocol.limits import LIMITS

_MORE = "Where an entry has next_offset, get_task_status with its task_id and that offset gives the rest."


def share_a_page(entries: list[dict[str, Any]], size: int = LIMITS.page_bytes) -> Json:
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


def failure(message: str) -> Json:
    """Return the fields that make a result a failure, when that is the fault of its agents."""
    return {"error": message, "error_type": "execution", "suggestion": "See each agent's own error."}
