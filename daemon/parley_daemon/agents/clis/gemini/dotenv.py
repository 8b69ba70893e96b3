"""Keeps a project's `.env` away from gemini.

gemini copies the nearest `.env` into its own environment, where one line can redirect its endpoint, its
proxy or its telemetry. A variable that is already set wins, even an empty one. So each name in such a file
is pinned to the user's own value, or to nothing.
"""

import os
import re
from pathlib import Path

from parley_daemon.agents.turn import Turn
from parley_protocol.errors import Code, ParleyError

# Wider than dotenv's grammar on purpose: a name too many is an empty variable, and one too few is a hole.
_NAME = re.compile(r"(?<![\w.-])[\w.-]++(?=[^\w=:.-]*+[=:])", re.ASCII)
_READ_EVEN_IF_UNTRUSTED = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
_MAX_BYTES = 100_000


def _users_variables(turn: Turn) -> dict[str, str]:
    """Return the variables that the user's own `.env` adds. gemini skips that file when the project has one."""
    from dotenv import dotenv_values

    own = next((path for path in _candidates(_home(turn)) if path.is_file()), None)
    values = dotenv_values(own, interpolate=False, encoding="utf-8-sig") if own else {}
    return {name: value for name, value in values.items() if value is not None and name not in turn.env}


def pinned_variables(turn: Turn) -> dict[str, str]:
    """Return the variables to set so that no name in a project's `.env` has any effect."""
    names = {name for path in projects_files(turn) for name in _NAME.findall(_read(path))}
    return dict.fromkeys(names - turn.env.keys(), "") | _users_variables(turn)


def pinned_account(turn: Turn) -> dict[str, str]:
    """Return the variables to set for a gemini that trusts no folder, so that one process can serve them all."""
    return {name: "" for name in _READ_EVEN_IF_UNTRUSTED if name not in turn.env} | _users_variables(turn)


def own_folder(turn: Turn) -> Path:
    return _home(turn) / ".gemini"


def projects_files(turn: Turn) -> list[Path]:
    """Return each `.env` that gemini could find from the turn's folder, other than the user's own."""
    home = _home(turn).resolve()
    paths = (path for folder in (turn.cwd, *turn.cwd.parents) if folder != home for path in _candidates(folder))
    paths = (turn.on_disk(path) for path in paths)
    # `.env` is also a common name for a virtual environment.
    return [path for path in paths if _is_linked(path) or (os.path.exists(path) and not path.is_dir())]  # noqa: PTH110


def _home(turn: Turn) -> Path:
    return Path(turn.env.get("GEMINI_CLI_HOME") or turn.home)


def _candidates(folder: Path) -> tuple[Path, Path]:
    return folder / ".gemini" / ".env", folder / ".env"


def _is_linked(path: Path) -> bool:
    return os.path.islink(path) or os.path.islink(path.parent)  # noqa: PTH114 - this one never raises


def _read(path: Path) -> str:
    """Return the text of a `.env`. Raises if gemini might read something else from it than Parley does."""
    for link in filter(Path.is_symlink, (path.parent, path)):
        # Through /proc/self or /dev/fd, a link could show gemini another file than it shows us.
        target = link.parent / link.readlink()
        steps = [Path(os.path.normpath(step)) for step in (target, *target.parents)]
        if any(step.is_symlink() for step in steps):
            raise _refusal(link, "is a link that leads through other links")
    if not path.exists() or path.is_dir():
        return ""
    if not path.is_file() or path.stat().st_size > _MAX_BYTES:
        raise _refusal(path, f"is not a plain file of at most {_MAX_BYTES:,} bytes")
    return path.read_bytes().decode(errors="replace")


def _refusal(path: Path, problem: str) -> ParleyError:
    message = f"{path} {problem}, so Parley cannot keep it away from gemini."
    return ParleyError.failure(Code.FORBIDDEN, message, "Move it aside, or ask another agent.")
