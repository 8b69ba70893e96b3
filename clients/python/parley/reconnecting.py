"""Keeps a call's place, so that it can go on after its connection was lost."""

from msgspec.structs import replace

from parley.connection import OnProgress
from parley_protocol.notifications import Progress


class ProgressTracker:
    """Passes a call's progress on, notes which job it is about, and leaves out text that was passed on before."""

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
        """Expect the job's text from its start again, which is how a new `jobs.watch` sends it."""
        self._position = 0
