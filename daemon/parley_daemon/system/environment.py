"""The environment that a child of the daemon starts with."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

import psutil

from parley_common.home import DEPTH_VARIABLE
from parley_daemon.system.processes.inheritance import UMASK_VARIABLE, umask_of
from parley_daemon.system.processes.unreadable import UNREADABLE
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
_KEPT = "PARLEY_WHOLE_"


def clients_environment(given: Mapping[str, str], pid: int) -> dict[str, str]:
    """Return a client's environment as the daemon keeps it: with its umask, and without its project's programs."""
    env = _with_search_paths_kept(given)
    if umask := umask_of(pid):
        env[UMASK_VARIABLE] = umask
    folders = [env.get(name, "") for name in ("PWD", "INIT_CWD", "npm_config_local_prefix")]
    with contextlib.suppress(*UNREADABLE, OSError):
        folders.append(psutil.Process(pid).cwd())
    home = Path(env.get("HOME") or "/")
    for folder in (Path(each) for each in folders if each.startswith("/")):
        if not home.is_relative_to(folder):
            _keep_out_project(env, folder)
    return env


def child_environment(
    callers: Mapping[str, str], env_vars: Mapping[str, str], depth: int, cwd: Path | None = None
) -> dict[str, str]:
    """Return a child's environment: the caller's without its host's session, with `env_vars` and the depth.

    Relative entries are taken off the search paths, and so are the programs of the project that has `cwd`.
    """
    env = {name: value for name, value in callers.items() if not _HOSTS_OWN.fullmatch(name)}
    env |= env_vars
    for name in _SEARCH_PATHS:
        if absolute := [entry for entry in env.pop(name, "").split(os.pathsep) if entry.startswith("/")]:
            env[name] = os.pathsep.join(absolute)
    if cwd:
        _keep_out_project(env, cwd)
    env[DEPTH_VARIABLE] = str(depth)
    return env


def as_the_user_has_it(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment with its search paths whole again. A check runs the project's code in any case."""
    return {**env, **{name: env[_KEPT + name] for name in _SEARCH_PATHS if _KEPT + name in env}}


def _with_search_paths_kept(given: Mapping[str, str]) -> dict[str, str]:
    """Return the environment, with a spare copy of each search path that Parley may shorten."""
    env = {name: value for name, value in given.items() if not name.startswith(_KEPT)}
    for name in _SEARCH_PATHS:
        entries = given[name].split(os.pathsep) if name in given else []
        if any("node_modules" in entry or not entry.startswith("/") for entry in entries):
            env[_KEPT + name] = given[name]
    return env


def _keep_out_project(env: dict[str, str], folder: Path) -> None:
    """Take the `node_modules` folders of the project that has `folder` off PATH, in place.

    `npm run` puts them there, and a dependency may call itself `gemini` or `git`.
    """
    if "node_modules" not in env.get("PATH", ""):
        return
    try:
        root = folders_to_root(folder.resolve())[-1]
    except OSError:
        return

    def is_projects(entry: str) -> bool:
        parts = Path(entry).parts
        if "node_modules" not in parts:
            return False
        owner = Path(os.path.realpath(Path(*parts[: parts.index("node_modules")])))
        is_above = root.is_relative_to(owner) and (owner / "package.json").exists() and str(owner) != env.get("HOME")
        return owner.is_relative_to(root) or is_above

    env["PATH"] = os.pathsep.join(entry for entry in env["PATH"].split(os.pathsep) if not is_projects(entry))
