"""Says when to stop waiting for a CLI that is retrying. Left alone, one would retry a dead server for many minutes."""

import time

from msgspec import Struct

from parley_daemon.agents.output.events import Retry
from parley_protocol.errors import Code

_LOGIN_SECONDS = 3.0  # enough to refresh a token
_SECONDS_BEFORE_FALLBACK = 20.0


class Patience(Struct, frozen=True):
    """How long a fault that may pass is left to the CLI."""

    seconds: float = 120
    has_fallback: bool = False


class RetryWatch:
    """Times the retries of one turn. Only a further failure counts: silence may be a model that is thinking."""

    def __init__(self, patience: Patience) -> None:
        self._patience = patience
        self._since: float | None = None

    def clear(self) -> None:
        self._since = None

    def is_lasting(self, retry: Retry) -> bool:
        """Note a retry, and return whether its fault has now gone on for too long to wait for."""
        seconds = self._patience.seconds
        if self._patience.has_fallback:
            seconds = min(seconds, _SECONDS_BEFORE_FALLBACK)
        elif retry.has_other_transport:
            return False
        now = time.monotonic()
        self._since = self._since or now
        if retry.error.code == Code.AUTHENTICATION:
            return now - self._since >= _LOGIN_SECONDS or retry.next_try_in > _SECONDS_BEFORE_FALLBACK
        return now - self._since + retry.next_try_in >= seconds
