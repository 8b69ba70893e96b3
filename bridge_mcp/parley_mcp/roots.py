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

from parley_mcp.scope import Scope

ROOTS_REQUEST = {"resultType": "input_required", "inputRequests": {"roots": {"method": "roots/list"}}}

_ANSWER_SECONDS = 3


class Roots:
    """Asks a host of the `initialize` era for its folders, and keeps the bridge's scope up to date with them."""

    def __init__(self, scope: Scope, send: Callable[[object], None]) -> None:
        self.are_offered = False
        self._scope = scope
        self._send = send
        self._numbers = itertools.count(1)
        self._awaited: str | None = None
        self._answered = asyncio.Event()
        self._answered.set()

    def ask(self) -> None:
        """Send `roots/list`, if the host has said that it offers roots."""
        if self.are_offered:
            self._awaited = f"roots-{next(self._numbers)}"
            self._answered.clear()
            self._send({"jsonrpc": "2.0", "id": self._awaited, "method": "roots/list"})

    def on_response(self, response: dict[str, Any]) -> None:
        """Take the folders from a response, if it answers the latest `roots/list`."""
        if self._awaited is not None and response.get("id") == self._awaited:
            self._scope.set_roots(folders_in(response.get("result")))
            self._answered.set()

    async def wait_for_answer(self) -> None:
        """Wait a few seconds for the answer to `roots/list`. A host that does not answer is waited for only once."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self._answered.wait()
        self._answered.set()


def folders_in(result: Any) -> list[Path]:
    """Return the existing local folders in a result of `roots/list`. Each may be a `file:` URI or a plain path."""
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
