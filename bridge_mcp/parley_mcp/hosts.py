"""How long a host waits for a tool, and keeping it informed meanwhile."""

import asyncio
import os
from collections.abc import Callable
from typing import NamedTuple

from parley_protocol.notifications import Progress

_BETWEEN_REPORTS = 0.25


class WaitLimits(NamedTuple):
    """How many seconds a call may wait. A host that gives up cancels the call, so `longest` is below its time-out."""

    default: float
    longest: float

    def allow(self, asked: float | None) -> float:
        """Return how long to wait when the model has asked for `asked` seconds, or with None has not said."""
        return min(self.default if asked is None else asked, self.longest)


def wait_limits_of(host_name: str) -> WaitLimits:
    """Return how long calls may wait under a host.

    Most hosts give up at 60 s. Codex waits 300 s, and Claude Code longer unless MCP_TOOL_TIMEOUT says otherwise.
    """
    wait_limits = WaitLimits(240, 280) if host_name in ("claude-code", "codex-mcp-client") else WaitLimits(50, 55)
    milliseconds = os.environ.get("MCP_TOOL_TIMEOUT", "")
    if host_name == "claude-code" and milliseconds.isdecimal():
        return wait_limits._replace(longest=min(wait_limits.longest, int(milliseconds) / 1000 * 0.8))
    return wait_limits


class ProgressReporter:
    """Passes on what the agent is doing, a few times a second at longest, until the call has its result."""

    def __init__(self, token: object, send: Callable[[object], None]) -> None:
        self._token = token
        self._send = send
        self._count = 0
        self._unsent: str | None = None
        self._pause: asyncio.TimerHandle | None = None

    def report(self, progress: Progress) -> None:
        self._unsent = progress.activity
        if self._pause is None:
            self._flush()

    def close(self) -> None:
        self._token = None

    def _flush(self) -> None:
        self._pause = None
        if self._token is not None and self._unsent:
            self._count += 1
            params = {"progressToken": self._token, "progress": self._count, "message": self._unsent}
            self._send({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
            self._unsent = None
            self._pause = asyncio.get_running_loop().call_later(_BETWEEN_REPORTS, self._flush)
