"""gemini's layers of settings: what they restrict, and what in them must be kept from a job."""

import copy
import os
import re
from pathlib import Path
from typing import Any

from parley_daemon.agents.clis.gemini.dotenv import own_folder, pinned_account
from parley_daemon.agents.launch.cli_settings import (
    Document,
    cannot_confine,
    read_settings,
    strings_at,
    table_at,
    value_at,
)
from parley_daemon.agents.turn import Turn
from parley_daemon.system.platforms import system_settings_folder
from parley_daemon.system.repository import folders_to_root

_SYSTEM = system_settings_folder(linux="gemini-cli", macos="GeminiCli")
_READ_TOOLS = ["read_file", "list_directory", "glob", "grep_search"]
_SHELL = "run_shell_command"
_EDIT_TOOLS = ["write_file", "replace"]
_OTHER_TOOLS = [
    *("run_shell_command", "save_memory", "web_fetch", "google_web_search", "enter_plan_mode", "exit_plan_mode"),
    *("invoke_agent", "activate_skill"),
]
_OLD_NAMES = {
    "search_file_content": "grep_search",
    "ReadFileTool": "read_file",
    "LSTool": "list_directory",
    "GlobTool": "glob",
    "GrepTool": "grep_search",
    "WriteFileTool": "write_file",
    "EditTool": "replace",
    "ShellTool": _SHELL,
}
# These run a command, or reach beyond the folder, and no flag turns them off.
_WIDENING = (
    "hooks",
    "tools.discoveryCommand",
    "tools.callCommand",
    "context.includeDirectories",
    "adminPolicyPaths",
    "mcp.serverCommand",
)
_AUTH_TYPE = "security.auth.selectedType"
_OVERRIDES = "modelConfigs.customOverrides"
_IGNORE_FILES = "context.fileFiltering.customIgnoreFilePaths"


class Layers:
    """The settings that bear on one turn. Only the administrator's and the user's are trusted."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.env = {**turn.env, **pinned_account(turn)}
        self._system_file = Path(self.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM / "settings.json")
        defaults = self.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or self._system_file.with_name(
            "system-defaults.json"
        )
        self._users = read_settings(own_folder(turn) / "settings.json")
        self._administrators = [read_settings(self._system_file), read_settings(Path(defaults))]
        self._trusted = [self._administrators[0], self._users, self._administrators[1]]
        folders = folders_to_root(turn.in_checkout(turn.cwd))
        self._projects = [read_settings(folder / ".gemini/settings.json") for folder in folders]

    def value(self, path: str) -> Any:
        """Return a setting from the strongest trusted layer that has it."""
        return next((value for layer in self._trusted if (value := value_at(layer, path)) is not None), None)

    @property
    def asks_for_container(self) -> bool:
        """Whether the user has turned gemini's container sandbox on for all its runs."""
        chosen = self.env.get("GEMINI_SANDBOX", "").strip() or self.value("tools.sandbox")
        if isinstance(chosen, dict):
            chosen = chosen.get("enabled")
        return bool(chosen) and str(chosen).lower() not in ("0", "false")

    @property
    def auth_type(self) -> str | None:
        """The kind of log-in that gemini will choose: by its settings, and else by its variables."""
        by_variable = {
            "oauth-personal": self.env.get("GOOGLE_GENAI_USE_GCA") == "true",
            "vertex-ai": self.env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true",
            "gemini-api-key": self.env.get("GEMINI_API_KEY"),
        }
        return self.value(_AUTH_TYPE) or next(filter(by_variable.get, by_variable), None)

    @property
    def uses_google_login(self) -> bool:
        return self.auth_type not in ("gemini-api-key", "vertex-ai", "gateway")

    def tools(self) -> list[str]:
        """Return the tools that the turn's access allows, and that no layer takes away."""
        tools = [*_READ_TOOLS, *(_EDIT_TOOLS if self.turn.access == "write" else ())]
        tools += [_SHELL] if self.turn.shell else []
        for layer in (*self._trusted, *self._projects):
            excluded = _tool_names(strings_at(layer, "tools.exclude", "tools.confirmationRequired"))
            core = _tool_names(strings_at(layer, "tools.core"))
            tools = [tool for tool in tools if tool not in excluded and (not core or tool in core)]
        return tools

    def policy_files(self) -> list[Path]:
        """Return the user's own policy files, which `--policy` takes the place of."""
        named = self._paths(strings_at(self._users, "adminPolicyPaths"))
        listed = [path for layer in self._trusted for path in strings_at(layer, "policyPaths")]
        named += self._paths(listed) or [own_folder(self.turn) / "policies"]
        return [file for path in named for file in (sorted(path.glob("*.toml")) if path.is_dir() else [path])]

    def check_folders(self) -> None:
        """Raise if an administrator's settings would let gemini edit outside the turn's folder."""
        for layer in self._administrators if self.turn.access == "write" else ():
            for folder in self._paths(strings_at(layer, "context.includeDirectories")):
                if not Path(os.path.realpath(folder)).is_relative_to(self.turn.cwd):
                    raise cannot_confine(
                        "gemini", f"the settings in {self._system_file.parent} would let it edit {folder}"
                    )

    def replacement(self, *, for_acp: bool = False) -> Document | None:
        """Return what gemini is to read in place of the user's settings, or None if they can stay as they are."""
        settings = copy.deepcopy(self._users)
        for path in _WIDENING:
            parent, _, key = path.rpartition(".")
            if value_at(settings, path):
                del (table_at(settings, parent) if parent else settings)[key]
        if ignore_files := [name for layer in self._projects for name in strings_at(layer, _IGNORE_FILES)]:
            _extend(settings, _IGNORE_FILES, ignore_files)
        if for_acp and not self.value(_AUTH_TYPE) and self.auth_type in ("oauth-personal", "vertex-ai"):
            _put(settings, _AUTH_TYPE, self.auth_type)  # there it would not look at the variables
        if effort := self.turn.options.effort:
            thinking = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": effort.upper()}}}
            matches = [{"isChatModel": True}, *([{"model": self.turn.model}] if self.turn.model else [])]
            own = value_at(settings, _OVERRIDES)
            added = [{"match": match, "modelConfig": thinking} for match in matches]
            _put(settings, _OVERRIDES, [*(own if isinstance(own, list) else ()), *added])
        has_admin_policy = any(_SYSTEM.glob("policies/*.toml")) or any(
            value_at(each, "adminPolicyPaths") for each in self._administrators
        )
        if has_admin_policy:  # it outranks Parley's, but cannot allow a tool that is not there
            _extend(
                settings, "tools.exclude", [tool for tool in (*_EDIT_TOOLS, *_OTHER_TOOLS) if tool not in self.tools()]
            )
        return None if settings == self._users else settings

    def _paths(self, names: list[str]) -> list[Path]:
        return [self.turn.cwd / re.sub("^~", lambda _: str(self.turn.home), name) for name in names]


def _tool_names(entries: list[str]) -> set[str]:
    names = (entry.partition("(")[0] for entry in entries)
    return {_OLD_NAMES.get(name, name) for name in names}


def _extend(settings: Document, path: str, items: list[str]) -> None:
    _put(settings, path, list(dict.fromkeys((*strings_at(settings, path), *items))))


def _put(settings: Document, path: str, value: object) -> None:
    *parents, key = path.split(".")
    for parent in parents:
        settings[parent] = table_at(settings, parent)
        settings = settings[parent]
    settings[key] = value
