"""A project's GEMINI.md. gemini leaves it out in a folder that it does not trust, so Parley hands it over."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from parley_common.documents import read_json, read_text
from parley_daemon.system.repository import folders_to_root
from parley_protocol.errors import ParleyError
from parley_protocol.limits import MIB


def project_notes(cwd: Path, users_settings: Path) -> Iterator[str]:
    folders = folders_to_root(cwd)
    names = _file_names(users_settings)
    for path in (folder / name for folder in reversed(folders) for name in names):
        # A link could otherwise send any file of the user's to the provider.
        real = Path(os.path.realpath(path))
        with contextlib.suppress(OSError, ParleyError):
            if real.is_relative_to(folders[-1]) and real.is_file() and real.stat().st_size <= MIB:
                text = read_text(real.read_bytes(), str(path))
                yield f"The project's notes for you, from {path}:\n\n{text}\n\n(End of the notes.)\n\n"


def _file_names(users_settings: Path) -> list[str]:
    with contextlib.suppress(OSError, ParleyError, LookupError, TypeError):
        chosen = read_json(users_settings.read_bytes(), "")["context"]["fileName"]
        return [chosen] if isinstance(chosen, str) else [name for name in chosen if isinstance(name, str)]
    return ["GEMINI.md"]
