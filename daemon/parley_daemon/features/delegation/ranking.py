"""Decides which candidates qualify, and ranks those: by the judge, the rivals' tests, the verdict, and then size."""

import contextlib
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from parley_common.delegation_report import patch_to_take
from parley_daemon.features.delegation.conclusion import conclusion
from parley_daemon.jobs.service import JobService
from parley_daemon.steps.evidence.harness import is_test
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.delegation import Candidate, DecidedBy, Delegation
from parley_protocol.errors import ParleyError
from parley_protocol.evidence import VERDICTS, Verdict, is_at_least

_CHECK_ORDER = ("passed", "passed_with_changed_tests", "not_run", "failed")
_SUMMARY_CHARACTERS = 2000


class _Rank(NamedTuple):
    """What candidates are sorted by. Less is better."""

    is_out: bool
    is_empty: bool
    place_with_the_judge: int
    test_sets_passed: int
    """Negated. A patch's own proving tests count as one set, or else writing none would be an advantage."""
    evidence: tuple[int, int, int]
    size: tuple[int, int]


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


def meets_the_bar(candidate: Candidate, at_least: Verdict | None) -> bool:
    """Return whether a candidate's check and evidence are good enough. With `at_least`, the verdict alone decides."""
    evidence = candidate.evidence
    if at_least:
        return evidence is not None and is_at_least(evidence.verdict, at_least)
    has_passed = candidate.check.status.startswith("passed")
    return has_passed and (evidence is None or is_at_least(evidence.verdict, "untested"))


def qualifies(candidate: Candidate, result: Delegation) -> bool:
    """Return whether the candidate may be called the best."""
    has_patch = candidate.status == "completed" and bool(candidate.files) and not candidate.gave_up
    return has_patch and (result.check_command is None or meets_the_bar(candidate, result.at_least))


def qualifying(result: Delegation) -> list[Candidate]:
    """Return the candidates that qualify, in the order that their own evidence and size give them."""
    found = [each for each in result.candidates if qualifies(each, result)]
    return sorted(found, key=lambda each: _rank(each, result)[-2:])


def by_patch(candidates: Sequence[Candidate], patches: PatchStore) -> list[list[Candidate]]:
    """Put the candidates whose patches are identical together. The order stays."""
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        key = candidate.job_id
        with contextlib.suppress(OSError), patches.path(candidate.job_id, "diff").open("rb") as file:
            key = hashlib.file_digest(file, "sha256").hexdigest()
        groups.setdefault(key, []).append(candidate)
    return list(groups.values())


def choose_best(result: Delegation, patches: PatchStore) -> None:
    """Put the candidates in order, name the best, if any, and say what decided."""
    for candidate in result.candidates:
        if candidate.evidence is None:
            candidate.code_lines = sum(file.added + file.removed for file in candidate.files if not is_test(file.path))
    result.candidates = sorted(result.candidates, key=lambda each: _rank(each, result))
    if result.best:  # from before the job was resumed, or checked again
        patches.unmark(result.best, result.job_id)
    is_rejected = result.judgement is not None and result.judgement.ranking == []
    contenders = [] if is_rejected else [each for each in result.candidates if qualifies(each, result)]
    best = contenders[0].job_id if contenders else None
    if best != result.best:  # the review was of another patch
        result.fix = None
    result.best = best
    result.decided_by = _decided_by([group[0] for group in by_patch(contenders, patches)], result)
    result.message = conclusion(result)
    if result.best and not _is_applied(patch_to_take(result) or result.best, patches):
        patches.mark_wanted(result.best, result.job_id)


def _is_applied(job_id: str, patches: PatchStore) -> bool:
    """Return whether the candidate's patch, as it is now, has been applied. That can precede a resume."""
    try:
        return patches.path(job_id, "applied").stat().st_mtime_ns >= patches.path(job_id, "diff").stat().st_mtime_ns
    except FileNotFoundError:
        return False


def _rank(candidate: Candidate, result: Delegation) -> _Rank:
    judged = (result.judgement.ranking if result.judgement else None) or []
    evidence = candidate.evidence
    test_sets = -1  # one that was not cross-examined stays behind those that were
    if candidate.cross and evidence:
        test_sets = len(candidate.cross.passed) + bool(evidence.counts["proving"])
    return _Rank(
        is_out=not qualifies(candidate, result),
        is_empty=not candidate.files,
        place_with_the_judge=judged.index(candidate.job_id) if candidate.job_id in judged else len(judged),
        test_sets_passed=-test_sets,
        evidence=(
            VERDICTS.index(evidence.verdict if evidence else "inconclusive"),
            evidence.counts["still_failing"] if evidence else 0,
            _CHECK_ORDER.index(candidate.check.status),
        ),
        size=(candidate.code_lines, sum(not is_test(file.path) for file in candidate.files)),
    )


def _decided_by(contenders: Sequence[Candidate], result: Delegation) -> DecidedBy | None:
    """Return what has put the first of those different patches ahead of the second."""
    if len(contenders) < 2:
        return "only_one" if contenders else None
    best, second = (_rank(each, result) for each in contenders[:2])
    rivals_passed = [len(each.cross.passed) if each.cross else 0 for each in contenders[:2]]
    if best.place_with_the_judge < second.place_with_the_judge:
        return "judge"
    if best.test_sets_passed < second.test_sets_passed and rivals_passed[0] > rivals_passed[1]:
        return "cross"
    if best.evidence < second.evidence:
        return "evidence"
    return "cross" if best.test_sets_passed < second.test_sets_passed else "size"
