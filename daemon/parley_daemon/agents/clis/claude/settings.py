"""The settings that claude is given: the user's own without their permissions, and every layer's restrictions.

With `--restricted` claude reads no settings file but the administrator's, which it cannot be kept from.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from parley_daemon.agents.launch.cli_settings import Document, cannot_confine, read_settings, strings_at, table_at
from parley_daemon.agents.turn import Turn
from parley_daemon.system.platforms import system_settings_folder
from parley_daemon.system.repository import folders_to_root

PINNED = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
"""Without this, an @path in the prompt attaches that file."""

_MANAGED = system_settings_folder(linux="claude-code", macos="ClaudeCode")
_DROPPED = ("permissions", "hooks", "sandbox", "enabledPlugins")
_PATH_RULE = re.compile(r"(Read|Edit|Write|Grep|Glob|NotebookEdit)\((.+)\)", re.S)


def own_folder(turn: Turn) -> Path:
    return Path(turn.env.get("CLAUDE_CONFIG_DIR") or turn.home / ".claude")


def settings_for(turn: Turn, pinned: Mapping[str, str]) -> Document:
    """Return the settings that claude is given for a turn.

    A settings file's `env` outranks the real environment, so the `pinned` variables go there too.
    """
    users = read_settings(own_folder(turn) / "settings.json")  # their key, endpoint and model may be there
    denied = list(_restrictions(users, own_folder(turn), turn.cwd))
    for folder in folders_to_root(turn.cwd):
        for name in ("settings.json", "settings.local.json"):
            denied += _restrictions(read_settings(turn.in_checkout(folder) / ".claude" / name), folder, folder)
    for path in (_MANAGED / "managed-settings.json", *sorted(_MANAGED.glob("managed-settings.d/*.json"))):
        denied += _against_managed(read_settings(path), path, turn, pinned)
    settings = {key: value for key, value in users.items() if key not in _DROPPED}
    settings["env"] = table_at(users, "env") | dict(pinned)
    settings["permissions"] = {"deny": list(dict.fromkeys(denied))}
    return settings


def _restrictions(settings: Document, anchor: Path, cwd: Path) -> Iterator[str]:
    """Yield the "deny" and "ask" rules of one settings file, with absolute paths.

    With nobody to ask, "ask" means no. In a rule, `/x` starts at its file's `anchor`, and `./x` at `cwd`.
    """
    for rule in strings_at(settings, "permissions.deny", "permissions.ask"):
        found = _PATH_RULE.fullmatch(rule)
        if found is None or found[2].startswith(("//", "~")):
            yield rule
        elif found[2].startswith("/"):
            yield f"{found[1]}({_absolute(anchor)}{found[2]})"
        else:
            yield rule
            yield f"{found[1]}({_absolute(cwd)}/{found[2].removeprefix('./')})"


def _against_managed(managed: Document, path: Path, turn: Turn, pinned: Mapping[str, str]) -> Iterator[str]:
    """Yield rules that take back the folders which an administrator has added. Raises where no rule can."""
    for name, value in pinned.items():
        matters = name not in PINNED or "@" in turn.prompt
        if matters and table_at(managed, "env").get(name, value) != value:
            raise cannot_confine("claude", f"{path} overrides {name}, which this job's safety rests on")
    if turn.access != "write":
        return
    for added in strings_at(managed, "permissions.additionalDirectories"):
        folder = Path(os.path.realpath(turn.cwd / re.sub("^~", lambda _: str(turn.home), added)))
        if folder.is_relative_to(turn.cwd):
            continue
        if turn.cwd.is_relative_to(folder) or managed.get("allowManagedPermissionRulesOnly"):
            raise cannot_confine("claude", f"{path} would let it edit all of {folder}")
        yield f"Edit({_absolute(folder)}/**)"


def _absolute(folder: Path) -> str:
    """Spell a folder as a rule does: with a second slash, and as a pattern of .gitignore."""
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", str(folder)).removesuffix("/")
