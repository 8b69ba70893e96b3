"""Who is asking, and what they have allowed themselves."""

import errno
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from parley_common.home import DEPTH_VARIABLE, OWNER_VARIABLE
from parley_daemon.system.disk.spelling import real_path
from parley_protocol.errors import Code, ParleyError
from parley_protocol.handshake import Access


class RequestKey(NamedTuple):
    """A request's idempotency key, and a digest of its method and parameters."""

    text: str
    digest: bytes


class Caller(Struct, frozen=True):
    """One client's session: its environment, and the limits that it set on itself in its Hello."""

    id: str
    env: Mapping[str, str]
    max_access: Access = "write"
    roots: tuple[Path, ...] | None = None
    client: str = ""
    """The name in its Hello."""
    own_jobs_only: bool = False
    labels: Mapping[str, str] = {}
    """Those of the request that is being served."""
    key: RequestKey | None = None
    """That of the request that is being served, if it starts a job."""

    @property
    def depth(self) -> int:
        """How many of Parley's agents stand between a person and this caller."""
        value = self.env.get(DEPTH_VARIABLE, "")
        return int(value[:9]) if value.isascii() and value.isdigit() else 0

    @property
    def job_id(self) -> str | None:
        """The job whose process this caller is, if any."""
        name = self.env.get(OWNER_VARIABLE, "").rpartition("/")[2]
        return name if name.startswith("job_") else None

    def check_access(self, access: Access) -> None:
        """Raise if this session may not ask for that access."""
        if access == "write" and self.max_access == "read":
            cure = 'The user can allow it with `max_access = "write"` in config.toml.'
            raise ParleyError.failure(Code.FORBIDDEN, "This session may not ask for write access.", cure)

    def check_unlimited(self, tool: str, extra_tools: Sequence[str]) -> None:
        """Raise if this session has limits, unless the user has allowed `tool` in `extra_tools`.

        It guards what can run any program, and so would undo those limits.
        """
        if (self.roots is not None or self.max_access == "read") and tool not in extra_tools:
            cure = f'The user can allow it with "{tool}" in `extra_tools` in config.toml.'
            raise ParleyError.failure(Code.FORBIDDEN, f"This session may not use {tool}.", cure)

    def may_read(self, path: Path) -> bool:
        """Return whether `path`, whose links must be resolved, lies in this session's folders."""
        return self.roots is None or any(map(path.is_relative_to, self.roots))

    def folder(self, cwd: str) -> Path:
        """Return `cwd` with its links resolved, or raise if this caller may not work there."""
        _raise_if_denied(cwd)
        if not os.path.isabs(cwd) or not os.path.isdir(cwd):  # noqa: PTH112, PTH117 - these never raise
            raise ParleyError.invalid_params(f"`cwd` must be the absolute path of a folder, and {cwd[:500]!r} is not.")
        folder = real_path(cwd)
        if not self.may_read(folder):
            cure = "Work in the project's folder; the user can add others to `allowed_roots` in config.toml."
            raise ParleyError.failure(Code.FORBIDDEN, f"{folder} is outside this session's folders.", cure)
        return folder


def _raise_if_denied(folder: str) -> None:
    """Raise if the system keeps the daemon out of a folder whose permissions would let it in."""
    try:
        os.scandir(folder).close()
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) == errno.EPERM:
            message = f"The system does not let Parley's daemon read {folder}."
            cure = (
                "macOS guards Documents, Desktop and Downloads in this way. Move the project out of those, or run "
                "`parley daemon stop` and keep `parleyd` running in a terminal that can read it."
            )
            raise ParleyError.failure(Code.FORBIDDEN, message, cure) from None
