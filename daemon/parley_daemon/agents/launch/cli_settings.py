"""Reads a CLI's own settings, to find the restrictions that must carry over and the permissions that must not.

Some of these files come from a cloned repository, so each may be missing, enormous, a pipe or nonsense.
"""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from parley_common.documents import read_json, read_toml
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

Document = dict[str, Any]


def read_small_file(path: Path) -> bytes:
    """Return a file's contents, or nothing unless it is a plain file of at most 4 MiB."""
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= 4 * MIB:
            return path.read_bytes()
    return b""


def read_settings(path: Path) -> Document:
    """Parse a file as JSON or TOML, by its name. One that cannot be read is empty, as it is to the CLIs."""
    with contextlib.suppress(ParleyError):
        data = read_small_file(path)
        document = (read_toml if path.suffix == ".toml" else read_json)(data, str(path)) if data else {}
        if isinstance(document, dict):
            return document
    return {}


def value_at(document: Any, path: str) -> Any:
    """Return the value at a dotted path such as "permissions.deny", or None if that leads nowhere."""
    for key in path.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def table_at(document: Any, path: str) -> Document:
    """Return the table at a dotted path, or an empty one."""
    value = value_at(document, path)
    return value if isinstance(value, dict) else {}


def strings_at(document: Any, *paths: str) -> list[str]:
    """Return the strings in the lists at those dotted paths."""
    values = [value_at(document, path) for path in paths]
    items = [item for value in values if isinstance(value, list) for item in value]
    return [item for item in items if isinstance(item, str) and "\0" not in item]


def links_to_all_but(real: Path, stand_in: Path, *names: str) -> dict[Path, Path]:
    """Return the `Launch.links` that make `stand_in` a view of a CLI's folder, in which `names` can be replaced."""
    entries = sorted(os.listdir(real)) if real.is_dir() else []  # noqa: PTH208
    return {stand_in / name: real / name for name in entries if name not in names}


def toml_value(value: Any) -> str:
    """Format a value as TOML on one line. Every key is quoted, since a bare one would be split at its dots."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{toml_value(key)}={toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def cannot_confine(agent: str, cause: str, cure: str = "Ask another agent, or ask your administrator.") -> ParleyError:
    """Return the error for an agent that is not run because it could not be held to the turn's access."""
    return ParleyError.failure(Code.FORBIDDEN, f"{agent} is not run, because {cause}.", cure)
