"""The one way in which the daemon finds a program: on PATH, and then where installers put things.

A desktop app starts Parley with a PATH that has none of those places. `env` must come from `child_environment`, which
takes the project's own folders off PATH.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

_SYSTEM_WIDE = "/opt/homebrew/bin:/usr/local/bin:/home/linuxbrew/.linuxbrew/bin"
_IN_HOME = (
    *(".local/bin", ".volta/bin", ".bun/bin", ".npm-global/bin", ".claude/local", ".linuxbrew/bin"),
    *(".local/share/pnpm", "Library/pnpm", ".yarn/bin", ".asdf/shims", ".local/share/mise/shims"),
)
_NVM_HOMES = (".nvm", ".config/nvm")
_NPM_PREFIX = re.compile(r"^\s*prefix\s*=\s*([^;#\n]+)", re.M)
_FNM_HOMES = (".local/share/fnm", ".fnm", "Library/Application Support/fnm")


def find_program(command: str, env: Mapping[str, str]) -> str | None:
    """Return the path of a program that is given by name or by absolute path, or None if there is none.

    A relative path finds nothing, since it would name a file of whichever project is worked on.
    """
    return _on_path(command, env) or (None if "/" in command else _elsewhere(command, env))


def path_with(command: str, env: Mapping[str, str]) -> str:
    """Return PATH, with the folders of `command` and of its interpreter added if they are not on it."""
    path = env.get("PATH", os.defpath)
    found = _on_path(command, env)
    if found is None and "/" not in command and (found := _elsewhere(command, env)):
        path = f"{Path(found).parent}:{path}"  # first, so that it gets the `node` that it was installed with
    if found and (interpreter := _interpreter(found)) and not shutil.which(interpreter, path=path):
        beside = shutil.which(interpreter, path=Path(found).parent) or _elsewhere(interpreter, env)
        path = f"{path}:{Path(beside).parent}" if beside else path
    return path


def lacks_interpreter(executable: str, env: Mapping[str, str]) -> str | None:
    """Return the interpreter that a script's `#!/usr/bin/env` line names, if that is not on PATH."""
    interpreter = _interpreter(executable)
    return interpreter if interpreter and not shutil.which(interpreter, path=env.get("PATH")) else None


def _on_path(command: str, env: Mapping[str, str]) -> str | None:
    command = os.path.expanduser(command)  # noqa: PTH111 - Path would drop a leading "./"
    is_relative = "/" in command and not command.startswith("/")
    return None if is_relative else shutil.which(command, path=env.get("PATH", os.defpath))


def _interpreter(executable: str) -> str | None:
    with contextlib.suppress(OSError), Path(executable).open("rb") as file:
        if line := re.match(rb"#! ?/usr/bin/env +(?:-S +)?([\w.]+)", file.read(100)):
            return line[1].decode()
    return None


def _elsewhere(program: str, env: Mapping[str, str]) -> str | None:
    """Look for a program in the folders where installers put things."""
    return shutil.which(program, path=":".join(str(each) for each in _usual_folders(env) if each.is_absolute()))


def _usual_folders(env: Mapping[str, str]) -> Iterator[Path]:
    home = Path(env.get("HOME") or Path.home())
    prefixes = [env.get(name) for name in ("NPM_CONFIG_PREFIX", "npm_config_prefix", "VOLTA_HOME", "BUN_INSTALL")]
    for prefix in _NPM_PREFIX.findall(_text(home / ".npmrc")):
        prefixes.append(re.sub(r"^(~|\$\{?HOME\}?)", lambda _: str(home), prefix.strip().strip("\"'")))
    yield from (Path(prefix, "bin") for prefix in prefixes if prefix)
    yield from (home / folder for folder in _IN_HOME)
    for folder in filter(None, (env.get("NVM_DIR"), *_NVM_HOMES)):
        default = f"v{_text(home / folder / 'alias/default').strip().removeprefix('v')}."
        versions = _newest_first(home / folder, "versions/node/*/bin")
        yield from sorted(versions, key=lambda each: not f"{each.parent.name}.".startswith(default))
    for folder in filter(None, (env.get("FNM_DIR"), *_FNM_HOMES)):
        yield home / folder / "aliases/default/bin"
        yield from _newest_first(home / folder, "node-versions/*/installation/bin")
    yield from map(Path, env.get("PARLEY_SEARCH_PATH", _SYSTEM_WIDE).split(":"))


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError:
        return ""


def _newest_first(root: Path, pattern: str) -> list[Path]:
    def version(folder: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", str(folder.relative_to(root)))]

    return sorted(root.glob(pattern), key=version, reverse=True)
