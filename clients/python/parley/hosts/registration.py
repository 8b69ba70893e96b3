"""Where each host keeps its MCP servers, and what Parley puts there."""

import contextlib
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from parley.hosts.settings_file import SettingsFile
from parley.hosts.skill import SkillFile
from parley_common import forwarding, operating_system
from parley_common.home import Home
from parley_protocol.errors import Code, ParleyError

HOSTS = ("claude-code", "claude-desktop", "codex", "gemini", "cursor")
NAME = "parley"
# Each of Parley's Stop hooks, and when Claude Code ends it. A hook gives up by itself before that.
_HOOK_SECONDS = {"stop": 150, "verify": 600}


def install(host: str, hooks: Sequence[str]) -> list[SettingsFile]:
    """Add Parley to a host's settings, and return the edited files, not yet saved.

    `hooks` are the subcommands of `parley hook` to add. Whatever else the user has put in Parley's own entry stays.
    """
    file = SettingsFile(_servers_file(host))
    entry = (_servers_key(host), NAME)
    wanted: dict[str, Any] = {"command": _installed_program("parley-mcp")}
    if file.get(*entry, "args", kind=list):  # those of a launcher such as uvx, which `command` replaces
        wanted["args"] = []
    if host == "codex":
        providers = file.get("model_providers", kind=dict).values()
        keys = [each["env_key"] for each in providers if isinstance(each, dict) and "env_key" in each]
        listed = file.get(*entry, "env_vars", kind=list)
        needed = dict.fromkeys((*forwarding.NEEDED, *keys))
        wanted["env_vars"] = [*listed, *(name for name in needed if name not in listed)]
    env = {"PARLEY_HOME": str(Home().path)} if os.environ.get("PARLEY_HOME") else {}
    if host == "gemini":  # it fills these in from its own environment
        own = file.get(*entry, "env", kind=dict)
        env |= {name: f"${{{name}}}" for name in forwarding.withheld_by(host) if name not in own}
    if file.get(*entry, kind=dict):
        file.get(*entry, "env", kind=dict)
        for key, value in wanted.items():
            file.put((*entry, key), value)
        for key, value in env.items():
            file.put((*entry, "env", key), value)
    else:
        file.put(entry, wanted | ({"env": env} if env else {}))
    return [file, _settings_with_hooks(hooks)] if hooks else [file]


def uninstall(host: str) -> list[SettingsFile]:
    """Take Parley and its hooks out of a host's settings, and return the edited files, not yet saved."""
    file = SettingsFile(_servers_file(host))
    if NAME in file.get(_servers_key(host), kind=dict):
        file.remove((_servers_key(host), NAME))
    if host != "claude-code":
        return [file]
    settings = _claude_settings()
    for group, place in reversed(list(_our_hooks(settings, *_HOOK_SECONDS))):
        alone = len(settings.values["hooks"]["Stop"][group]["hooks"]) == 1
        settings.remove(("hooks", "Stop", group) if alone else ("hooks", "Stop", group, "hooks", place))
    return [file, settings]


def skill_to_install(host: str) -> list[SkillFile]:
    """Return the skill's file for a host that reads skills, not yet saved."""
    files = [SkillFile(folder) for folder in filter(None, [_skills_folder(host)])]
    for file in files:
        file.put()
    return files


def skills_to_remove(hosts: Sequence[str]) -> list[SkillFile]:
    """Return the skill files that saving will delete. One is spared if a host that keeps Parley reads it too."""
    still_read = set()
    for other in set(HOSTS).difference(hosts):
        with contextlib.suppress(ParleyError):
            still_read |= {_skills_folder(other)} if registered_command(other) else set()
    files = [SkillFile(folder) for folder in set(map(_skills_folder, hosts)) - still_read if folder]
    for file in files:
        file.remove()
    return files


def registered_command(host: str) -> str | None:
    """Return the command with which a host starts Parley, or None if Parley is not registered there."""
    return SettingsFile(_servers_file(host)).get(_servers_key(host), NAME, "command", kind=str) or None


def missing_variables(host: str) -> list[str]:
    """Return the variables that agents need and that are set here, but would not reach Parley under this host."""
    entry = SettingsFile(_servers_file(host)).get(_servers_key(host), NAME, kind=dict)
    named = {
        name for key in ("env", "env_vars") if isinstance(entry.get(key), (dict, list)) for name in map(str, entry[key])
    }
    return [name for name in forwarding.withheld_by(host) if os.environ.get(name) and name not in named]


def can_forward(host: str) -> bool:
    """Return whether a host's settings can name the variables that it is to pass on."""
    return host in ("codex", "gemini")


def has_hook(name: str) -> bool:
    return bool(list(_our_hooks(_claude_settings(), name)))


def _settings_with_hooks(names: Sequence[str]) -> SettingsFile:
    settings = _claude_settings()
    home = f"PARLEY_HOME={shlex.quote(str(Home().path))} " if os.environ.get("PARLEY_HOME") else ""
    for name in names:
        command = f"{home}{shlex.quote(_installed_program('parley'))} hook {name}"
        if found := next(_our_hooks(settings, name), None):
            group, place = found
            settings.put(("hooks", "Stop", group, "hooks", place, "command"), command)
        else:
            hook = {"hooks": [{"type": "command", "command": command, "timeout": _HOOK_SECONDS[name]}]}
            settings.put(("hooks", "Stop", len(settings.get("hooks", "Stop", kind=list))), hook)
    return settings


def _our_hooks(settings: SettingsFile, *names: str) -> Iterator[tuple[int, int]]:
    """Yield the place of each of those Stop hooks: the index of its group, and its index in that group."""
    endings = tuple(f"parley hook {name}" for name in names)
    for group, entry in enumerate(settings.get("hooks", "Stop", kind=list)):
        hooks = entry.get("hooks") if isinstance(entry, dict) else None
        for place, hook in enumerate(hooks if isinstance(hooks, list) else ()):
            if isinstance(hook, dict) and str(hook.get("command")).replace("'", "").endswith(endings):
                yield group, place


def _servers_key(host: str) -> str:
    return "mcp_servers" if host == "codex" else "mcpServers"


def _servers_file(host: str) -> Path:
    home = Path.home()
    return {
        "claude-code": _folder_from_variable("CLAUDE_CONFIG_DIR", home) / ".claude.json",
        "claude-desktop": operating_system.desktop_settings_folder() / "Claude/claude_desktop_config.json",
        "codex": _folder_from_variable("CODEX_HOME", home / ".codex") / "config.toml",
        "gemini": _folder_from_variable("GEMINI_CLI_HOME", home) / ".gemini/settings.json",
        "cursor": home / ".cursor/mcp.json",
    }[host]


def _skills_folder(host: str) -> Path | None:
    if host == "claude-code":
        return _folder_from_variable("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "skills"
    return None if host == "claude-desktop" else Path.home() / ".agents/skills"


def _claude_settings() -> SettingsFile:
    return SettingsFile(_folder_from_variable("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "settings.json")


def _folder_from_variable(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def _installed_program(name: str) -> str:
    """Return the absolute path of one of Parley's programs. A desktop app's PATH would not find it by name."""
    beside = os.pathsep.join(str(Path(each).absolute().parent) for each in (sys.executable, sys.argv[0]))
    if found := shutil.which(name, path=beside):
        return found
    raise ParleyError.failure(Code.CLI_NOT_FOUND, f"{name} is not installed beside this command.", "Reinstall Parley.")
