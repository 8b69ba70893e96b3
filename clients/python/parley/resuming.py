"""Picks a call up again after the daemon has dropped a client that stopped reading, as one does under Ctrl-Z."""

from msgspec.structs import replace

from parley.link import OnProgress
from parley_protocol.agents import Answer
from parley_protocol.errors import Code, ParleyError
from parley_protocol.gemini import Consultation
from parley_protocol.jobs import JobPage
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


def answer_of(job: JobPage) -> Answer:
    """What `agents.run` would have given or raised. `job` has ended, and has all its text."""
    raise_if_failed(job)
    facts = job.agent, job.model, job.usage, job.duration, job.job_id
    return Answer(job.text, *facts, changed_files=job.changed_files, warnings=job.warnings, data=job.data)


def raise_if_failed(job: JobPage) -> None:
    if job.error:
        code = Code.__members__.get(str(job.error_type).upper(), Code.EXECUTION)
        data: dict[str, object] = {"job_id": job.job_id, "partial_text": job.text, "changed_files": job.changed_files}
        data |= {"resets_at": job.resets_at} if job.resets_at else {}
        raise ParleyError.failure(code, job.error, job.suggestion or "", **data)


def consultation_of(job: JobPage) -> Consultation:
    """What `gemini.consult` would have given."""
    result = Consultation(
        "success", job.created_at, job.job_id, job.text, job.duration, job.model, job.context_truncated
    )
    if job.error is None:
        return result
    failure = {"error": job.error, "error_type": job.error_type, "suggestion": job.suggestion}
    return replace(result, status="error", response=None, partial_text=job.text or None, **failure)
