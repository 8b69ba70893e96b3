"""Text that goes along with a prompt."""

from pathlib import Path
from typing import BinaryIO

from parley_common.documents import read_text, unreadable
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS


def attach_file(path: Path, name: str) -> str:
    try:
        with path.open("rb") as file:
            return f"File: {name}\n{read_attachment(file, name)}"
    except OSError as error:
        raise unreadable(name, error.strerror or "cannot be read", "Check the path.") from None


def read_attachment(file: BinaryIO, source: str) -> str:
    data = file.read(LIMITS.prompt_bytes + 1)
    if len(data) > LIMITS.prompt_bytes:
        message = f"{source} is larger than a prompt may be, {LIMITS.prompt_bytes:,} bytes."
        raise ParleyError.failure(
            Code.TOO_LARGE, message, "Name the file, and let the agent read it.", limit="prompt_bytes"
        )
    try:
        return read_text(data, source)
    except ParleyError as error:
        error.data["suggestion"] = "Only text can be sent. Text in another encoding needs `iconv -t UTF-8` first."
        raise
