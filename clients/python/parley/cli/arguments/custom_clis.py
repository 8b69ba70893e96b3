"""other-agents-mcp's custom_clis.json: an object of agents by name, or a list of agents that each have a `name`."""

from pathlib import Path
from typing import Any

from parley_common.config import START_KEYS
from parley_common.config_reading import read_values
from parley_common.documents import read_json, unreadable
from parley_protocol.agents import AgentConfig
from parley_protocol.errors import Code, ParleyError


def read_custom_clis(path: Path) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the parameters of `agents.add` for each agent in the file, and a warning for each ignored field."""
    document = read_json(path.read_bytes(), str(path))
    if isinstance(document, dict):
        named = [(name, entry) for name, entry in document.items() if not name.startswith("_")]
    elif isinstance(document, list):
        named = [(entry.get("name") if isinstance(entry, dict) else None, entry) for entry in document]
    else:
        raise unreadable(str(path), "expected an object or a list of agents", "Correct the file.")

    entries = []
    warnings = list[str]()
    for number, (name, entry) in enumerate(named, 1):
        if not (isinstance(name, str) and isinstance(entry, dict) and isinstance(entry.get("command"), str)):
            raise unreadable(str(path), f"agent {name or number!r} needs a `name` and a `command`", "Correct the file.")
        fields = {key: value for key, value in entry.items() if key != "name" and not key.startswith("_")}
        read = read_values(AgentConfig, fields, f"{path} ({name})")
        for key in filter(read.broken.__contains__, START_KEYS):
            raise ParleyError.failure(Code.CONFIGURATION, read.broken[key], "Correct the file.")
        entries.append({"name": name.strip(), **read.good})
        warnings += read.warnings
    return entries, warnings
