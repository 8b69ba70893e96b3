"""What a tool call does, and to what, from the tool's name and arguments."""

from collections.abc import Mapping
from typing import Any

from parley_daemon.agents.output.events import ToolCall
from parley_protocol.jobs import Action

PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "path", "dir_path", "directory")

_TARGET_KEYS: dict[Action, tuple[str, ...]] = {
    "read": PATH_KEYS,
    "edit": PATH_KEYS,
    "search": ("pattern", "query", *PATH_KEYS),
    "command": ("command", "cmd"),
    "other": ("url", "query"),
}


def tool_call(call_id: str, tool: str, arguments: Any, actions: Mapping[str, Action]) -> ToolCall:
    """`actions` is the CLI's table of its own tools. Any that is not in it is "other"."""
    action = actions.get(tool, "other")
    return ToolCall(call_id, tool, action, target_of(action, arguments))


def target_of(action: Action, arguments: Any) -> str | None:
    if not isinstance(arguments, dict):
        return None
    values = (arguments.get(key) for key in _TARGET_KEYS[action])
    return next((value for value in values if value and isinstance(value, str)), None)
