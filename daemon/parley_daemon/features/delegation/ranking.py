"""Ranks candidates: by the check, then by the judge, then by the smaller patch."""

from collections.abc import Sequence

from parley_daemon.jobs.service import JobService
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.delegation import Candidate, Delegation
from parley_protocol.errors import ParleyError

_CHECK_ORDER = ("passed", "passed_with_changed_tests", "not_run", "failed")
_SUMMARY_CHARACTERS = 2000
_EVIDENCE = {
    "passed": "It passes the check.",
    "passed_with_changed_tests": "It passes the check only with its own changes to the tests, so read those first.",
}


def update_from_jobs(result: Delegation, jobs: JobService) -> None:
    """Copy the state of each candidate's job into the result. A candidate whose job has expired stays as it is."""
    for candidate in result.candidates:
        try:
            job = jobs.describe(candidate.job_id)
        except ParleyError:
            continue
        candidate.agent = job.agent
        candidate.status = job.status
        candidate.usage = job.usage
        candidate.duration = round(job.duration, 3)
        candidate.error = job.error
        candidate.error_type = job.error_type
        candidate.suggestion = job.suggestion
        candidate.summary = jobs.start_of_answer(job.job_id, _SUMMARY_CHARACTERS) if job.ended else ""


def tied_for_first(result: Delegation) -> list[Candidate]:
    """Return the candidates that may be called the best, and that the check cannot tell apart."""
    eligible = [each for each in _ranked(result) if _is_eligible(each, result)]
    return [each for each in eligible if each.check.status == eligible[0].check.status]


def choose_best(result: Delegation, patches: PatchStore, preferred: Sequence[str] = ()) -> None:
    """Put the candidates in order, and name the best, if any. `preferred` are job ids in the judge's order."""
    result.candidates = _ranked(result, preferred)
    if result.best:  # from before the job was resumed
        patches.unmark(result.best, result.job_id)
    result.best = result.candidates[0].job_id if tied_for_first(result) else None
    result.message = _conclusion(result)
    if result.best and not _is_applied(result.best, patches):
        patches.mark_wanted(result.best, result.job_id)


def _is_applied(job_id: str, patches: PatchStore) -> bool:
    """Return whether the candidate's patch, as it is now, has been applied. That can precede a resume."""
    try:
        return patches.path(job_id, "applied").stat().st_mtime_ns >= patches.path(job_id, "diff").stat().st_mtime_ns
    except FileNotFoundError:
        return False


def _is_eligible(candidate: Candidate, result: Delegation) -> bool:
    """Return whether the candidate may be called the best."""
    has_passed = candidate.check.status.startswith("passed") or result.check_command is None
    return candidate.status == "completed" and bool(candidate.files) and has_passed


def _ranked(result: Delegation, preferred: Sequence[str] = ()) -> list[Candidate]:
    def rank(candidate: Candidate) -> tuple[object, ...]:
        return (
            not _is_eligible(candidate, result),
            not candidate.files,
            _CHECK_ORDER.index(candidate.check.status),
            preferred.index(candidate.job_id) if candidate.job_id in preferred else len(preferred),
            sum(file.added + file.removed for file in candidate.files),
            len(candidate.files),
        )

    return sorted(result.candidates, key=rank)


def _conclusion(result: Delegation) -> str:
    if result.best:
        best = result.candidates[0]
        return (
            f"The best is {best.job_id}, by {best.agent}. {_EVIDENCE.get(best.check.status, 'No check was run on it.')}"
        )
    if all(candidate.error for candidate in result.candidates):
        return "No agent finished."
    if not any(candidate.files for candidate in result.candidates):
        return "No candidate changed anything that a patch can hold."
    if result.check_command is None:
        return "No agent that finished changed anything."
    checks = [candidate.check for candidate in result.candidates if candidate.files and not candidate.error]
    if checks and all(check.status == "not_run" and check.note for check in checks):
        return f"The check could not run. {checks[0].note}"
    return "No candidate passed the check."
