"""Picks a call up again after the daemon has dropped a client that stopped reading, as one does under Ctrl-Z."""

from msgspec.structs import replace

from parley.connection import OnProgress
from parley_protocol.notifications import Progress


class JobTracker:
    """Passes a call's progress on, and notes which job it is about and how much text has been passed on."""

    def __init__(self, on_progress: OnProgress | None) -> None:
        self.job_id: str | None = None
        self._on_progress = on_progress
        self._passed_on = 0
        self._position = 0

    def __call__(self, progress: Progress) -> None:
        self.job_id = progress.job_id
        new_text = progress.text[self._passed_on - self._position :]
        self._position += len(progress.text)
        self._passed_on += len(new_text)
        if self._on_progress and (new_text or not progress.text):
            self._on_progress(replace(progress, text=new_text))

    def rewind(self) -> None:
        """A new `jobs.watch` sends the text from its start."""
        self._position = 0
