"""When two environments are the same for an agent's purposes."""

import hashlib
import re
from collections.abc import Mapping

_TERMINAL_VARIABLES = re.compile(
    r"_|PWD|OLDPWD|SHLVL|TMPDIR|COLUMNS|LINES|COLORTERM|COLORFGBG|TERM(_\w+)?|LC_TERMINAL\w*|WINDOW(ID)?|STY|GPG_TTY"
    r"|SSH_(TTY|CLIENT|CONNECTION)|XDG_SESSION_ID|SECURITYSESSIONID|WSL_INTEROP|(STARSHIP|ATUIN|POSH|SHELL)_SESSION\w*"
    r"|(TMUX|ZELLIJ|ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL|TERMINATOR|TILIX|VSCODE|WT|DIRENV)(_\w+)?"
    r"|_?P9K_\w+|NVIM|CURSOR_TRACE_ID"
)
_ACCOUNT = re.compile(
    r"API_?KEY|ACCESS_KEY|TOKEN|CREDENTIAL|ACCOUNT|PROFILE|PROJECT|BASE_URL|ENDPOINT|CONFIG_DIR$"
    r"|^(CODEX_|GEMINI_CLI_|QWEN_|XDG_CONFIG_)?HOME$"
)


def without_terminal_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment without what only identifies a window or terminal, so that two can share a process."""
    return {name: value for name, value in env.items() if not _TERMINAL_VARIABLES.fullmatch(name)}


def account_of(env: Mapping[str, str]) -> bytes:
    """Return a digest that is the same for two environments that lead to the same log-in."""
    telling = sorted(item for item in without_terminal_variables(env).items() if _ACCOUNT.search(item[0]))
    return hashlib.sha256(ascii(telling).encode()).digest()
