"""Reads from Claude Code's transcript how the turn began."""

import contextlib
import json
import os
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

_TAIL_BYTES = 8 * 1024 * 1024
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary")


class Prompt(NamedTuple):
    """What the user last typed, and when, in seconds since 1970. Either may be unknown."""

    text: str = ""
    time: float | None = None


def last_prompt(event: dict[str, Any]) -> Prompt:
    """Return the prompt of the turn that a Stop event ends.

    Tool results and Claude Code's own notes are stored as the user's too, and are passed over.
    """
    for line in reversed(last_lines(Path(event.get("transcript_path") or ""), _TAIL_BYTES)):
        if b'"user"' not in line or b'"tool_use_id"' in line:  # most of a transcript need not be parsed
            continue
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            entry = json.loads(line)
            if entry["type"] == "user" and not any(map(entry.get, _NOT_TYPED)):
                content = entry["message"]["content"]
                texts = [content] if isinstance(content, str) else [b["text"] for b in content if b["type"] == "text"]
                if text := "\n".join(texts):
                    stamp = entry.get("timestamp")
                    return Prompt(text, datetime.fromisoformat(stamp).timestamp() if stamp else None)
    return Prompt()


def last_lines(path: Path, size: int) -> list[bytes]:
    """Return the lines in the last `size` bytes of a file, or none if it cannot be read."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
                return file.readlines()
    return []
