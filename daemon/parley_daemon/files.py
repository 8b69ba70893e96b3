"""Writing a file that belongs to the user."""

import os
import secrets
from pathlib import Path


def replace_file(path: Path, data: bytes, *, mode: int) -> None:
    """All at once or not at all. A file that exists keeps its mode."""
    draft = path.with_name(f".parley-{secrets.token_hex(4)}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
