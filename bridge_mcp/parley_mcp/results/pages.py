"""Hosts cut or refuse a long result, so long text goes out in pages that join to the exact text."""

from typing import Any

from parley_protocol import codec
from parley_protocol.limits import LIMITS

_TEXT_KEYS = ("response", "result", "partial_text")


def paged(content: dict[str, Any]) -> dict[str, Any]:
    """Return a tool's content with its text cut to one page, and with where to get the rest.

    `offset`, where the content has one, is where that text began.
    """
    key = next((key for key in _TEXT_KEYS if isinstance(content.get(key), str)), None)
    if key is None or not content.get("task_id"):
        return content
    page = first_page(content[key])
    if len(page) == len(content[key]):
        return content
    next_offset = content.get("offset", 0) + len(page)
    same = ", and with_remarks again" if content.get("with_remarks") else ""
    advice = f"There is more. Call get_task_status with this task_id and offset={next_offset}{same}."
    return {**content, key: page, "next_offset": next_offset, "message": advice}


def first_page(text: str, size: int = LIMITS.page_bytes) -> str:
    """Return the start of `text` that fits in `size` bytes of JSON, which is what the host counts."""
    page = text[:size]
    while (encoded := len(codec.encode(page))) > size:
        page = page[: len(page) * size // encoded]
    return page


def first_items(items: list[str], count: int = 50) -> list[str]:
    """Return the first `count` items, followed by one that says how many more there are."""
    return items if len(items) <= count else [*items[:count], f"and {len(items) - count:,} more"]
