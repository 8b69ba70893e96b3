"""Rebuilds a call's result, or its error, from the stored job, for a client that did not get the daemon's reply."""

from msgspec.structs import replace

from parley_protocol.agents import Answer
from parley_protocol.errors import ParleyError
from parley_protocol.gemini import Consultation
from parley_protocol.jobs import JobPage


def answer_of(job: JobPage) -> Answer:
    """Return the answer that `agents.run` gives for an ended job, or raise its error. `job` must have all its text."""
    raise_if_failed(job)
    facts = job.agent, job.model, job.usage, job.duration, job.job_id
    return Answer(job.text, *facts, changed_files=job.changed_files, warnings=job.warnings, data=job.data)


def consultation_of(job: JobPage) -> Consultation:
    """Return the result that `gemini.consult` gives for an ended job. `job` must have all its text."""
    result = Consultation(
        "success", job.created_at, job.job_id, job.text, job.duration, job.model, job.context_truncated
    )
    result.warnings = job.warnings
    if job.error is None:
        return replace(result, agent=job.agent)
    result.resets_at = job.resets_at
    failure = {"error": job.error, "error_type": job.error_type, "suggestion": job.suggestion}
    return replace(result, status="error", response=None, partial_text=job.text or None, **failure)


def raise_if_failed(job: JobPage) -> None:
    """Raise the error that a job ended with, if any, with its partial text, changed files and warnings."""
    if job.error:
        facts = {
            "job_id": job.job_id,
            "partial_text": job.text,
            "changed_files": job.changed_files,
            "warnings": job.warnings,
            "resets_at": job.resets_at,
        }
        data = {name: value for name, value in facts.items() if value}  # as the daemon's own error has them
        raise ParleyError.of_type(job.error_type or "execution", job.error, job.suggestion or "", **data)
