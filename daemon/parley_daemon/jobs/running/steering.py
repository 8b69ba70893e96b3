"""Remarks for an agent that is at work. One interrupts the agent, which is then asked again with it."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence

from parley_common.markdown import quoted

BEFORE_A_REMARK = "The user adds this remark, which outranks anything above that it contradicts:"
_INTERRUPTED = "You began on this and were interrupted. Any edits that you made are in place: go on from them."
_QUOTED_CHARACTERS = 20_000


class Steering:
    """The remarks of one job."""

    def __init__(self, earlier: Sequence[str]) -> None:
        self.is_open = False
        """Whether an agent is at work or is about to be, so that a remark would reach it."""
        self._remarks = list(earlier)
        self._told = 0
        self._attempt: asyncio.Timeout | None = None

    @property
    def has_news(self) -> bool:
        """Whether there is a remark that no prompt has had yet."""
        return len(self._remarks) > self._told

    def add(self, remark: str) -> None:
        self._remarks.append(remark)
        self._interrupt()

    def prompt(self, prompt: str, said: str | None) -> str:
        """Return the prompt with all remarks so far. `said` is the agent's text, if a remark has interrupted it."""
        self._told = len(self._remarks)
        parts = [prompt]
        if said is not None:
            parts.append(_INTERRUPTED)
        if said:
            parts.append(f"You had said:\n{quoted(said[-_QUOTED_CHARACTERS:])}")
        return with_remarks("\n\n".join(parts), self._remarks)

    @contextlib.contextmanager
    def interrupting(self, attempt: asyncio.Timeout) -> Iterator[None]:
        """Make an attempt's time-out expire as soon as there is a new remark."""
        self._attempt = attempt
        self._interrupt()
        try:
            yield
        finally:
            self._attempt = None

    def _interrupt(self) -> None:
        if self.has_news and self._attempt and not self._attempt.expired():
            self._attempt.reschedule(0)


def with_remarks(prompt: str, remarks: Sequence[str]) -> str:
    return "\n\n".join((prompt, *(f"{BEFORE_A_REMARK}\n{remark}" for remark in remarks)))
