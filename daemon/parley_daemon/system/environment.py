"""The environment that a child of the daemon starts with, and where its program is looked for."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from parley_common.home import DEPTH_VARIABLE
from parley_daemon.system.repository import folders_to_root

# What a host sets for its own children. With these, a child would pose as part of the host's session.
_HOSTS_OWN = re.compile(
    r"CLAUDECODE|AI_AGENT|CLAUDE_(PROJECT_DIR|PID|ENV_FILE|EFFORT)"
    r"|CLAUDE_CODE_(\w*SESSION\w*|MESSAGING_\w+|CHILD_\w+|PERSONS_\w+|ENTRYPOINT|EXECPATH|SSE_PORT)"
    r"|CODEX_(THREAD_ID|SESSION_ID|SANDBOX\w*|CI)"
    r"|GEMINI_CLI(_IDE_\w+)?|QWEN_CODE(_IDE_\w+|_SESSION_ID|_PROJECT_DIR|_CLI)?"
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


def find_program(command: str, env: Mapping[str, str]) -> str | None:
    """A name on PATH, or an absolute path. A relative one would name a file of whichever project is worked on."""
    command = os.path.expanduser(command)  # noqa: PTH111 - Path would drop a leading "./"
    is_relative = "/" in command and not command.startswith("/")
    return None if is_relative else shutil.which(command, path=env.get("PATH", os.defpath))
