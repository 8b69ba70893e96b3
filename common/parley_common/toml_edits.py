"""Replaces one table in TOML text by whole lines, so that every other line, and each comment, stays where it was."""

import re
from collections.abc import Mapping
from typing import Any

_BEFORE_HEADER = re.compile(r"^(?=[ \t]*\[\[?[^][,\n]+\]\]?[ \t]*(?:#.*)?$)", re.M)


def replace_table(text: str, parent: str, name: str, values: Mapping[str, Any] | None) -> str:
    """Return TOML text with [parent.name] cut out and, unless `values` is None, written anew at the end.

    TOML has other ways to write that table, which this does not find, so the caller must check the result.
    """
    header = re.compile(rf"""\s*\[\s*{parent}\s*\.\s*["']?{re.escape(name)}["']?\s*[.\]]""", re.I)
    rest = "".join(_closing_comments(each) if header.match(each) else each for each in _BEFORE_HEADER.split(text))
    if values is None:
        return rest

    import tomlkit

    table = tomlkit.table()
    table.update(values)
    return f"{rest.rstrip()}\n\n{tomlkit.dumps({parent: {name: table}})}".lstrip("\n")


def _closing_comments(table: str) -> str:
    """Return the comments and blank lines at the end of a table's text, which are about the next table."""
    lines = table.splitlines(keepends=True)
    last = max(number for number, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#"))
    return "".join(lines[last + 1 :])
