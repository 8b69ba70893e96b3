"""As much Markdown as it takes to read an agent's text, and to set it inside a panel's own."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")


def fenced_lines(text: str) -> Iterator[tuple[str, str]]:
    """Yield each line with the fence of the code block that is open after it, or an empty text if none is."""
    fence = ""
    for line in text.splitlines():
        if mark := _FENCE.match(line):
            closes = fence and mark[1].startswith(fence) and line.strip() == mark[1]
            fence = "" if closes else fence or mark[1]
        yield line, fence


def closed(text: str) -> str:
    """Return Markdown with its last code block closed. One that was left open would swallow all that follows it."""
    fences = [fence for _, fence in fenced_lines(text)]
    return f"{text.rstrip()}\n{fences[-1]}" if any(fences[-1:]) else text


def quoted(text: str) -> str:
    """Return text as a block quote, so that a reader can tell it from the words around it."""
    return "\n".join(f"> {line}" for line in text.splitlines())
