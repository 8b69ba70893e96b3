"""The settings that keep git from starting a program which a repository's own config names."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

SAFE_CONFIG = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,  # refreshing the index runs a hook
    "core.quotePath": "false",
    "diff.autoRefreshIndex": "false",
}
# In a partial clone even a diff may fetch, by a command of the repository's choosing.
SAFE_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
LIST_FILTERS = ("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
"""The arguments that make git list the keys of every filter."""
_SAFE_DIRECTORY = re.compile(r"'safe\.directory(?:'='|=)([^']*)'", re.I)


def users_config(env: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the git settings that are given by variables, as `safe.directory` often is in a container."""
    config = [("safe.directory", folder) for folder in _SAFE_DIRECTORY.findall(env.get("GIT_CONFIG_PARAMETERS", ""))]
    count = env.get("GIT_CONFIG_COUNT", "")
    for number in range(min(int(count), 1000) if count.isdecimal() else 0):
        if key := env.get(f"GIT_CONFIG_KEY_{number}"):
            config.append((key, env.get(f"GIT_CONFIG_VALUE_{number}", "")))
    return config


def filters_turned_off(keys: Iterable[str]) -> dict[str, str]:
    """Return the config that turns off the filters with those keys. No flag does, so each is emptied by name."""
    values = {"clean": "", "smudge": "", "process": "", "required": "false"}
    return {f"{key.rpartition('.')[0]}.{step}": value for key in keys for step, value in values.items()}


def pass_config(config: Sequence[tuple[str, str]]) -> tuple[str, Mapping[str, str]]:
    """Return the flag and the variables that give git that config, which must include `SAFE_CONFIG`.

    `-c` would split a filter's name at a "=". A git too old to read the variables refuses the flag, and runs nothing.
    """
    variables = {"GIT_CONFIG_COUNT": str(len(config))}
    for number, (key, value) in enumerate(config):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    no_monitor = config.index(("core.fsmonitor", ""))
    return f"--config-env=core.fsmonitor=GIT_CONFIG_VALUE_{no_monitor}", variables
