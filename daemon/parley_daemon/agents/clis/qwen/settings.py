"""qwen's layers of settings. Safe mode drops their restrictions with their permissions, so those go as flags."""

import re
from pathlib import Path

from parley_common.documents import read_json, unreadable
from parley_daemon.agents.launch.cli_settings import Document, read_settings, strings_at
from parley_daemon.agents.turn import Turn
from parley_daemon.system.platforms import system_settings_folder
from parley_daemon.system.repository import folders_to_root

_SYSTEM_FOLDER = system_settings_folder(linux="qwen-code", macos="QwenCode")
_RESTRICTIONS = ("permissions.deny", "permissions.ask", "tools.exclude", "tools.disabled", "excludeTools")
_RELATIVE_RULE = re.compile(r"(\w+)\((?:\./|/(?!/))(.*)\)")
# The tools that a job can have, and what else a list of core tools may call each.
_TOOLS = {
    "read_file": ("ReadFile", "ReadFileTool", "Read"),
    "grep_search": ("Grep", "GrepTool", "search_file_content"),
    "glob": ("Glob", "GlobTool", "FindFiles"),
    "list_directory": ("ListFiles", "LSTool", "ReadFolder"),
    "edit": ("Edit", "EditTool", "replace"),
    "run_shell_command": ("Shell", "ShellTool", "Bash"),
    "write_file": ("WriteFile", "WriteFileTool", "Write"),
}


def own_folder(turn: Turn) -> Path:
    return Path(turn.env.get("QWEN_HOME") or turn.home / ".qwen")


def system_file(turn: Turn) -> Path:
    return Path(turn.env.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or _SYSTEM_FOLDER / "settings.json")


def system_defaults_file(turn: Turn) -> Path:
    return Path(turn.env.get("QWEN_CODE_SYSTEM_DEFAULTS_PATH") or system_file(turn).with_name("system-defaults.json"))


def system_settings(turn: Turn) -> Document:
    """Return the administrator's settings, with folder trust turned on and what the turn needs added."""
    path = system_file(turn)
    settings: Document = read_json(path.read_bytes(), str(path)) if path.is_file() else {}
    try:
        settings.setdefault("security", {})["folderTrust"] = {"enabled": True}
        if turn.options.effort:
            settings.setdefault("model", {})["reasoningEffort"] = turn.options.effort
        if turn.images:  # or it would leave them out for a model that it does not know
            settings.setdefault("model", {}).setdefault("generationConfig", {})["modalities"] = {"image": True}
    except (AttributeError, TypeError):
        raise unreadable(str(path), "these are not qwen's settings") from None
    return settings


def denied(turn: Turn) -> list[str]:
    """Return every layer's restrictions as rules for `--exclude-tools`. With nobody to ask, "ask" means no."""
    rules = []
    for path in (system_file(turn), system_defaults_file(turn), own_folder(turn) / "settings.json"):
        rules += _restrictions(read_settings(path))
    for folder in folders_to_root(turn.cwd):
        own = _restrictions(read_settings(turn.in_checkout(folder) / ".qwen/settings.json"))
        rules += own
        if folder != turn.cwd:  # its paths start from there
            rules += [f"{found[1]}(/{folder}/{found[2]})" for found in map(_RELATIVE_RULE.fullmatch, own) if found]
    # qwen splits the flag's value at commas, so a rule that has one is widened.
    return list(dict.fromkeys(re.sub(r"\{[^{}]*,[^{}]*\}|,", "*", rule) for rule in rules))


def _restrictions(settings: Document) -> list[str]:
    rules = strings_at(settings, *_RESTRICTIONS)
    if core := {entry.partition("(")[0] for entry in strings_at(settings, "tools.core", "coreTools")}:
        rules += [tool for tool, aliases in _TOOLS.items() if core.isdisjoint((tool, *aliases))]
    return rules
