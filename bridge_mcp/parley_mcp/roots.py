"""The folders that the host has open.

Before 2026-07-28 the bridge sends a request for them, and again when it is told of a change. From then on a server
sends no requests, so each call is answered with a question, and comes again with the folders.
"""

import asyncio
import contextlib
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from parley_mcp.scope import Workspace

QUESTION = {"resultType": "input_required", "inputRequests": {"roots": {"method": "roots/list"}}}

_ANSWER_SECONDS = 3


class Roots:
    """Asks a host of the `initialize` era, and keeps the workspace up to date."""

    def __init__(self, workspace: Workspace, send: Callable[[object], None]) -> None:
        self.are_offered = False
        self._workspace = workspace
        self._send = send
        self._numbers = itertools.count(1)
        self._awaited: str | None = None
        self._settled = asyncio.Event()
        self._settled.set()

    def ask(self) -> None:
        if self.are_offered:
            self._awaited = f"roots-{next(self._numbers)}"
            self._settled.clear()
            self._send({"jsonrpc": "2.0", "id": self._awaited, "method": "roots/list"})

    def on_response(self, response: dict[str, Any]) -> None:
        if self._awaited is not None and response.get("id") == self._awaited:
            self._workspace.set_roots(folders_in(response.get("result")))
            self._settled.set()

    async def settled(self) -> None:
        """A host that does not answer is waited for only once."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self._settled.wait()
        self._settled.set()


def folders_in(result: Any) -> list[Path]:
    """Of the result of `roots/list`. A plain path is taken too."""
    roots = result.get("roots") if isinstance(result, dict) else None
    folders = []
    for root in roots if isinstance(roots, list) else ():
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            path = uri = root["uri"]
            if (parts := urlsplit(uri)).scheme == "file" and parts.netloc in ("", "localhost"):
                path = os.fsdecode(unquote_to_bytes(parts.path))
            if path.startswith("/") and os.path.isdir(path):  # noqa: PTH112 - never raises
                folders.append(Path(path).resolve())
    return folders
