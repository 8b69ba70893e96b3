"""The environment that an agent's process starts with."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from parley_daemon.repository import folders_to_root
from parley_protocol.home import DEPTH_VARIABLE

# What a host sets for its own children. With these, a child would pose as part of the host's session.
_HOSTS_OWN = re.compile(
    r"CLAUDECODE|AI_AGENT|CLAUDE_(PROJECT_DIR|PID|ENV_FILE|EFFORT)"
    r"|CLAUDE_CODE_(\w*SESSION\w*|MESSAGING_\w+|CHILD_\w+|PERSONS_\w+|ENTRYPOINT|EXECPATH|SSE_PORT)"
    r"|CODEX_(THREAD_ID|SESSION_ID|SANDBOX\w*|CI)"
    r"|GEMINI_CLI(_IDE_\w+)?|QWEN_CODE(_IDE_\w+|_SESSION_ID|_PROJECT_DIR|_CLI)?"
)
_WINDOWS_OWN = re.compile(
    r"_|PWD|OLDPWD|SHLVL|TMPDIR|COLUMNS|LINES|COLORTERM|COLORFGBG|TERM(_\w+)?|LC_TERMINAL\w*|WINDOW(ID)?|STY|GPG_TTY"
    r"|SSH_(TTY|CLIENT|CONNECTION)|XDG_SESSION_ID|SECURITYSESSIONID|WSL_INTEROP|(STARSHIP|ATUIN|POSH|SHELL)_SESSION\w*"
    r"|(TMUX|ZELLIJ|ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL|TERMINATOR|TILIX|VSCODE|WT|DIRENV)(_\w+)?"
)
_ACCOUNT = re.compile(
    r"API_?KEY|ACCESS_KEY|TOKEN|CREDENTIAL|ACCOUNT|PROFILE|PROJECT|BASE_URL|ENDPOINT|HOME$|CONFIG_DIR$"
)
# An empty or relative entry would find a `node`, or a Python module, in the project's folder.
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


def child_environment(
    callers: Mapping[str, str], env_vars: Mapping[str, str], depth: int, cwd: Path | None = None
) -> dict[str, str]:
    # `npm run` puts these on PATH, and a project's dependency may call itself `gemini`.
    projects = {f"{folder}/node_modules/.bin" for folder in folders_to_root(cwd)} if cwd else ()
    env = {name: value for name, value in callers.items() if not _HOSTS_OWN.fullmatch(name)}
    env |= env_vars
    for name in _SEARCH_PATHS:
        if absolute := [
            entry for entry in env.pop(name, "").split(os.pathsep) if entry.startswith("/") and entry not in projects
        ]:
            env[name] = os.pathsep.join(absolute)
    env[DEPTH_VARIABLE] = str(depth)
    return env


def without_window(env: Mapping[str, str]) -> dict[str, str]:
    """Less what only identifies a window or a terminal, so that two windows can share a process."""
    return {name: value for name, value in env.items() if not _WINDOWS_OWN.fullmatch(name)}


def account_of(env: Mapping[str, str]) -> bytes:
    """The same for two environments that lead to the same log-in."""
    telling = sorted(item for item in without_window(env).items() if _ACCOUNT.search(item[0]))
    return hashlib.sha256(ascii(telling).encode()).digest()
