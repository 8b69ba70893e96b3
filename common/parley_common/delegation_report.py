"""A delegation in words, for people."""

from parley_common import evidence_report, review_report
from parley_protocol.delegation import Candidate, Check, Delegation, Disagreement

HEADINGS = ("Job", "Agent", "Check", "Evidence", "Files", "Lines", "Time")

_CHECKS = {"passed_with_changed_tests": "passed, tests changed", "not_run": "not run"}


def rows(delegation: Delegation) -> list[tuple[str, ...]]:
    """Return one row for each candidate, to go under `HEADINGS`."""
    return [
        (
            candidate.job_id,
            candidate.agent,
            _outcome(candidate) + _retries(candidate) + (", applied" if candidate.applied else ""),
            _evidence(candidate),
            str(len(candidate.files)),
            f"+{sum(file.added for file in candidate.files)} -{sum(file.removed for file in candidate.files)}",
            f"{candidate.duration:.0f} s",
        )
        for candidate in delegation.candidates
    ]


def remarks(delegation: Delegation) -> list[str]:
    """Return sentences on what the table leaves out: the check before any change, errors, disputes and the judge."""
    lines = []
    if baseline := delegation.baseline:
        lines.append(f"Before any change, the check {_baseline(baseline)}")
    for candidate in delegation.candidates:
        if problem := f"{candidate.error} {candidate.suggestion}" if candidate.error else candidate.check.note:
            lines.append(f"{candidate.job_id}: {problem}")
        if candidate.gave_up:
            lines.append(f"{candidate.job_id} gave up: {candidate.gave_up}")
    lines += map(_disagreement, delegation.disagreements)
    if judgement := delegation.judgement:
        verdict = f"could not be heard. {judgement.error}" if judgement.error else f"says: {judgement.reason}"
        lines.append(f"The judge, {judgement.agent}, {verdict}")
    return lines


def patch_to_take(delegation: Delegation) -> str | None:
    """Return the job that has the best patch, with the fixes of its review if there are any."""
    return (delegation.fix.job_id if delegation.best and delegation.fix else None) or delegation.best


def about_review(delegation: Delegation) -> list[str]:
    """Return the paragraphs that say what the review of the best patch found and mended."""
    fix = delegation.fix
    return [review_report.fix_summary(fix), *review_report.fix_blocks(fix)] if fix else []


def markdown(delegation: Delegation) -> str:
    """Return the whole report: the table, the remarks and the closing message."""
    table = [HEADINGS, ("---",) * len(HEADINGS), *rows(delegation)]
    lines = "\n".join(f"| {' | '.join(cell.replace('|', '/') for cell in row)} |" for row in table)
    return "\n\n".join((lines, *remarks(delegation), delegation.message, *about_review(delegation))) + "\n"


def _outcome(candidate: Candidate) -> str:
    """Return what the Check column says of a candidate."""
    if candidate.status != "completed":
        return f"agent failed ({candidate.error_type})" if candidate.status == "failed" else candidate.status
    if candidate.gave_up:
        return "gave up"
    return _CHECKS.get(candidate.check.status, candidate.check.status) if candidate.files else "no change"


def _retries(candidate: Candidate) -> str:
    count = candidate.retries
    return f", {count} {'retry' if count == 1 else 'retries'}" if count else ""


def _evidence(candidate: Candidate) -> str:
    """Return what the Evidence column says of a candidate."""
    if not (candidate.evidence and candidate.files):
        return "none"
    words = evidence_report.in_brief(candidate.evidence)
    failed = len(candidate.cross.failed) if candidate.cross else 0
    rivals = "a rival's" if failed == 1 else f"{failed} rivals'"
    return f"{words}; fails {rivals} tests" if failed else words


def _disagreement(disagreement: Disagreement) -> str:
    one, other = disagreement.candidates
    ones, others = (f"{test.id} ({test.message})" if test.message else test.id for test in disagreement.tests)
    return (
        f"{one} and {other} disagree, and only you can say which is right. "
        f"{other} fails {one}'s {ones}, and {one} fails {other}'s {others}."
    )


def _baseline(check: Check) -> str:
    """Return the end of the sentence "Before any change, the check ..."."""
    if check.status == "passed":
        return "passed already, so only a new test can show that a patch works."
    if check.exit_code in (126, 127):
        return f"could not be run: {check.output.strip()[-200:]}"
    return f"{'failed' if check.status == 'failed' else 'proved nothing'}. {check.note or ''}".rstrip()
