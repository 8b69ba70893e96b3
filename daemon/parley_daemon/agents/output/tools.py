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
    """Return the event for a tool call. A tool that is not in `actions`, the CLI's own table, counts as "other"."""
    action = actions.get(tool, "other")
    return ToolCall(call_id, tool, action, target_of(action, arguments))


def target_of(action: Action, arguments: Any) -> str | None:
    """Return the path, pattern or command that a tool call is about, if its arguments have one."""
    if not isinstance(arguments, dict):
        return None
    values = (arguments.get(key) for key in _TARGET_KEYS[action])
    return next((value for value in values if value and isinstance(value, str)), None)
