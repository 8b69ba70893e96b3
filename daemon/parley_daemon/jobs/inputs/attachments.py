"""Reads the files and data that a request attaches.

They are read once, on arrival, so that a queued job gets them as they were when the user asked.
"""

import asyncio
import base64
import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from parley_common.documents import read_any_text, unreadable
from parley_daemon.agents.attached import Attached, image_type_of
from parley_daemon.config.caller import Caller
from parley_daemon.jobs.inputs.matching import matching, split_glob
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.git import Git
from parley_protocol.agents import Attachment
from parley_protocol.codec import repair
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import LIMITS, MIB

PASTED_BYTES = 256 * 1024
"""How much attached text, in all, is pasted into the prompt. The rest is handed over as files."""


class Attachments(Struct):
    """What a request attaches.

    `pasted` is text for the prompt, and `apart` is the images and the texts too long for it.
    """

    pasted: list[str] = []
    apart: list[Attached] = []
    warnings: list[str] = []

    def after(self, text: str) -> str:
        """Return `text`, followed by the pasted attachments."""
        return "\n\n".join(filter(None, (text, *self.pasted)))


class AttachmentReader:
    """Reads the attachments of one request.

    `room` is how many bytes may be pasted into the prompt. A session that has limited its folders gets only files
    inside them.
    """

    def __init__(self, caller: Caller, cwd: str | None, runs: Path, room: int = PASTED_BYTES) -> None:
        self._caller = caller
        self._cwd = None if cwd is None else caller.folder(cwd)
        self._runs = runs
        self._room = room
        self._size = 0
        self._seen: set[Path] = set()
        self._found = Attachments()

    async def read(self, files: Sequence[str], given: Sequence[Attachment]) -> Attachments:
        """Read `files`, which are paths, folders or globs, and `given`, which came with their contents."""
        for name in files:
            path = self._path_of(name)
            if os.path.isdir(path):  # noqa: PTH112 - never raises
                await self._add_matches(name, f"{name.rstrip('/')}/", "**")
            elif not os.path.lexists(path) and (parts := split_glob(name, self._cwd or Path("/")))[1]:
                await self._add_matches(name, *parts)
            elif problem := await asyncio.to_thread(self._add_file, name, path, with_images=True):
                raise unreadable(
                    repair(name[:200]), problem, "Give text or an image, by its path from the working folder."
                )
        for attachment in given:
            if problem := await asyncio.to_thread(self._add, attachment.name, _data_of(attachment), with_images=True):
                raise unreadable(repair(attachment.name[:200]), problem, "Only text and images can be sent.")
        return self._found

    def _path_of(self, name: str) -> Path:
        """Return the real path that a name stands for. Raise if the caller may not read it."""
        name = re.sub("^~(?=/|$)", lambda _: self._caller.env.get("HOME", "~"), name)
        if self._cwd is None and not name.startswith("/"):
            raise ParleyError.failure(Code.FORBIDDEN, f"{name[:200]} is outside `cwd`.", "Give a `cwd`.")
        path = Path(os.path.realpath((self._cwd or Path("/")) / name))
        if not self._caller.may_read(path):
            cure = "Attach only files inside the project; the user can add folders to `allowed_roots` in config.toml."
            raise ParleyError.failure(Code.FORBIDDEN, f"{name[:200]} is outside this session's folders.", cure)
        return path

    async def _add_matches(self, name: str, prefix: str, pattern: str) -> None:
        """Attach the files in the folder `prefix` that match `pattern`, and warn of those that are skipped.

        `name` is the folder or the glob as the request has it.
        """
        folder = self._path_of(prefix or ".")
        if not folder.is_dir():
            raise unreadable(repair(name[:200]), "it matches no file", "Check the pattern.")
        files, ignored = await matching(Git(folder, self._caller.env, self._runs), pattern, self._runs)
        if len(files) > LIMITS.matched_files:
            message = f"{name[:200]} has {len(files):,} files, and at most {LIMITS.matched_files} can be attached."
            raise ParleyError.failure(
                Code.TOO_LARGE, message, "Name fewer, or let the agent read them.", limit="matched_files"
            )
        prefix = prefix.removeprefix("./")
        skipped = [f"{prefix}{path.removeprefix('./')} (ignored by git)" for path in ignored]

        def add_all() -> None:
            for path in files:
                is_plain = (folder / path).resolve() == folder / path
                with_images = pattern != "**"
                problem = (
                    self._add_file(prefix + path, folder / path, with_images=with_images) if is_plain else "a link"
                )
                skipped.extend([f"{prefix}{path} ({problem})"] if problem else [])

        await asyncio.to_thread(add_all)
        if len(skipped) == len(files) + len(ignored):
            cause = f"all of its files are skipped: {some_of(skipped)}" if skipped else "it matches no file"
            raise unreadable(repair(name[:200]), cause, "Name each file that is to be sent.")
        if skipped:
            self._found.warnings.append(f"Not attached from {repair(name)}: {some_of(skipped, 20)}.")

    def _add_file(self, name: str, path: Path, *, with_images: bool) -> str | None:
        """Attach a file, unless it is attached already. Return the reason if it cannot be sent, and else None."""
        if path in self._seen:
            return None
        try:
            if not path.is_file():
                return "there is no such file"
            with path.open("rb") as file:
                data = file.read(LIMITS.attached_bytes + 1)
        except OSError as error:
            return error.strerror or "it cannot be read"
        problem = self._add(name, data, with_images=with_images)
        self._seen |= set() if problem else {path}
        return problem

    def _add(self, name: str, data: bytes, *, with_images: bool) -> str | None:
        """Attach data as text or as an image. Return the reason if it cannot be sent, and raise if it is too large."""
        name = repair(name)
        if image_type := image_type_of(data):
            if not with_images:
                return "an image, which is sent only when named"
            if len(data) > LIMITS.image_bytes:
                message = f"The image {name} is larger than {LIMITS.image_bytes // MIB} MiB."
                raise ParleyError.failure(Code.TOO_LARGE, message, "Scale it down.", limit="image_bytes")
            attached = Attached(name, data, image_type)
        elif (text := read_any_text(data)) is not None:
            attached = Attached(name, text.encode())
        else:
            return "it is neither text nor a PNG, JPEG, GIF or WebP image"
        self._size += len(data)
        if self._size > LIMITS.attached_bytes:
            message = f"With {name}, the attachments come to more than {LIMITS.attached_bytes // MIB} MiB."
            raise ParleyError.failure(Code.TOO_LARGE, message, "Attach less.", limit="attached_bytes")
        if image_type or len(attached.data) > self._room:
            self._found.apart.append(attached)
        else:
            self._room -= len(attached.data)
            self._found.pasted.append(attached.pasted())
        return None


def _data_of(attachment: Attachment) -> bytes:
    if attachment.text is not None and attachment.base64 is None:
        return repair(attachment.text).encode()
    try:
        if attachment.base64 is not None and attachment.text is None:
            return base64.b64decode(attachment.base64, validate=True)
    except ValueError:
        pass
    raise ParleyError.invalid_params(f"the attachment {attachment.name[:200]!r} needs either `text` or valid `base64`.")
