"""What goes along with a prompt without being a part of it: images, and texts that are too long to paste."""

import base64
import re
from pathlib import Path

from msgspec import Struct

_IMAGE_TYPES = {
    "png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "jpeg": re.compile(rb"\xff\xd8\xff"),
    "gif": re.compile(rb"GIF8[79]a"),
    "webp": re.compile(rb"RIFF....WEBP", re.S),
}

STDIN = "stdin"


class Attached(Struct, frozen=True):
    """An image, or else text in UTF-8."""

    name: str
    data: bytes
    image_type: str | None = None

    @property
    def media_type(self) -> str:
        return f"image/{self.image_type}"

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    def pasted(self) -> str:
        """Return the text as it goes into the prompt of an agent that reads no files."""
        return self.data.decode() if self.name == STDIN else f"File: {self.name}\n{self.data.decode()}"

    def path_in(self, folder: Path, number: int) -> Path:
        """Return where this goes in a run's private folder. The name ends in its type, which the CLIs go by."""
        stem = re.sub(r"[^A-Za-z0-9]+", "-", Path(self.name).name)[-60:]
        return attachments_folder(folder) / f"{number}-{stem}.{self.image_type or 'txt'}"


def attachments_folder(folder: Path) -> Path:
    """Return the folder for attached files, inside the private folder of a run."""
    return folder / "attached"


def image_type_of(data: bytes) -> str | None:
    return next((name for name, signature in _IMAGE_TYPES.items() if signature.match(data)), None)
