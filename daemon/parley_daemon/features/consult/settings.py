"""The consultation settings in force: config.toml, then the project's gemini-config.json, then the environment."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from parley_common.config import GEMINI_VARIABLES
from parley_common.config_reading import read_values
from parley_common.documents import read_json, read_text, unreadable
from parley_daemon.config.safe_side import SAFE_SIDE, still_in_force
from parley_daemon.system.repository import folders_to_root
from parley_protocol.errors import ParleyError
from parley_protocol.gemini import GeminiConfig
from parley_protocol.limits import MIB

# A cloned repository is not trusted. For these keys, the stricter of the user's value and the project's holds.
_STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "enabled": min,
    "auto_consult": min,
    "log_consultations": min,
    "debug_mode": min,
    "sandbox_mode": max,
    "rate_limit_delay": max,
    "cli_command": lambda users, _projects: users,
}


def resolve(
    config: GeminiConfig,
    folder: Path | None,
    env: Mapping[str, str],
    toggle: bool | None,
    last_read: dict[Path, dict[str, Any]],
) -> tuple[GeminiConfig, list[str]]:
    """Return the settings that hold in `folder`, and warnings about those that could not be used.

    `toggle` replaces config.toml's `auto_consult`, and when it is off nothing overrides it. `last_read` keeps each
    project file's values between calls, so that a broken edit does not undo what the file had tightened.
    """
    warnings: list[str] = []
    if toggle is not None:
        config = replace(config, auto_consult=toggle)
    if folder and (path := _find_projects_file(folder)):
        config = _with_projects_file(config, path, warnings, last_read)
    for variable, key in GEMINI_VARIABLES.items():
        if value := env.get(variable, "").strip():
            read = read_values(GeminiConfig, {key: value}, variable)
            config = replace(config, **read.good)
            warnings += read.warnings
    if toggle is False:
        config = replace(config, auto_consult=False)
    return config, warnings


def _find_projects_file(folder: Path) -> Path | None:
    return next(filter(Path.exists, (each / "gemini-config.json" for each in folders_to_root(folder))), None)


def _with_projects_file(
    config: GeminiConfig, path: Path, warnings: list[str], last_read: dict[Path, dict[str, Any]]
) -> GeminiConfig:
    """Return `config` with a project's gemini-config.json applied, and add to `warnings`.

    For the keys in `_STRICTER`, the project can only tighten the user's value.
    """
    before = last_read.get(path, {})
    text = ""
    try:
        text = _read(path)
        read = read_values(GeminiConfig, _as_object(text, path), str(path))
        values = read.good | still_in_force(read.broken, before, text)
        warnings += read.warnings
    except ParleyError as error:
        warnings.append(f"{error.message} The file is ignored, except for what it tightens.")
        values = {key: before[key] for key in before if key in _STRICTER} | still_in_force(SAFE_SIDE, before, text)
    last_read[path] = dict(values)
    for key in [key for key in values if key in _STRICTER]:
        stricter = _STRICTER[key](getattr(config, key), values[key])
        if stricter != values[key]:
            warnings.append(f"{path}: `{key}` is ignored, since a project may only tighten the user's settings.")
        values[key] = stricter
    return replace(config, **values)


def _read(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > MIB:
            raise unreadable(str(path), "not a plain file of at most 1 MiB")
        return read_text(path.read_bytes(), str(path))
    except OSError as error:
        raise unreadable(str(path), error.strerror or "cannot be read") from None


def _as_object(text: str, path: Path) -> dict[str, Any]:
    if not isinstance(document := read_json(text.encode(), str(path)), dict):
        raise unreadable(str(path), "expected a JSON object")
    return document
