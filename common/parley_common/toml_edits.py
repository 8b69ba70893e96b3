"""Edits one table in TOML text by whole lines, so that every other line, and each comment, stays where it was."""

import contextlib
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
    return rest if values is None else _with_table(rest, parent, name, values)


def set_keys(text: str, parent: str, name: str, values: Mapping[str, Any]) -> str:
    """Return TOML text with those keys set in [parent.name], which is added at the end if it is not there.

    As with `replace_table`, the caller must check the result.
    """
    import tomlkit

    parts = _BEFORE_HEADER.split(text)
    for number, part in enumerate(parts):
        header, _, body = part.partition("\n")
        with contextlib.suppress(ValueError, tomlkit.exceptions.TOMLKitError):
            if tomlkit.parse(header).unwrap() == {parent: {name: {}}}:
                table = tomlkit.parse(body)
                new = {key: value for key, value in values.items() if key not in table}
                table.update({key: value for key, value in values.items() if key not in new})
                # New keys go first, since comments at the end are about the next table.
                parts[number] = f"{header}\n{tomlkit.dumps(new)}{table.as_string()}"
                return "".join(parts)
    return _with_table(text, parent, name, values)


def table_text(parent: str, name: str, values: Mapping[str, Any]) -> str:
    """Return the table [parent.name] as TOML."""
    import tomlkit

    table = tomlkit.table()
    table.update(values)
    return tomlkit.dumps({parent: {name: table}})


def _with_table(text: str, parent: str, name: str, values: Mapping[str, Any]) -> str:
    return f"{text.rstrip()}\n\n{table_text(parent, name, values)}".lstrip("\n")


def _closing_comments(table: str) -> str:
    """Return the comments and blank lines at the end of a table's text, which are about the next table."""
    lines = table.splitlines(keepends=True)
    last = max(number for number, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#"))
    return "".join(lines[last + 1 :])
