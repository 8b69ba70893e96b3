"""A review in words, for people."""

import textwrap
from collections.abc import Iterator

from parley_common import evidence_report
from parley_common.markdown import closed
from parley_protocol.reviews import Finding, Fix, Proof, Review, Reviewer, Stopped

_LISTED_FILES = 50
_OUTPUT_LINES = 10
_MOST_TESTS = 3
_STATUSES = {"reproduced": "Reproduced", "disputed": "Disputed", "unproven": "Unproven", "not_tried": "Not tried"}
_VERDICTS = {"intended": "Intended", "untestable": "Untestable"}
_ORIGINS = {
    "introduced": "This change brought it in: the test passes on the base.",
    "already_there": "It was already there: the test fails on the base too.",
    None: "The base cannot say whether it is new.",
}
_STOPPED: dict[Stopped | None, str] = {
    "clean": "its last round reproduced nothing to mend",
    "rounds": "it may have no more rounds, so the last round's fixes are tested, but not reviewed",
    "budget": "its budget is spent",
    "stuck": "its last round made no progress",
    None: "it was cut short",
}


def is_reproduced(finding: Finding) -> bool:
    return finding.proof is not None and finding.proof.status == "reproduced"


def was_already_there(finding: Finding) -> bool:
    return finding.proof is not None and finding.proof.origin == "already_there"


def place_of(finding: Finding) -> str:
    return finding.file + (f":{finding.line}" if finding.line else "")


def proof_label(proof: Proof) -> str:
    """Return one or two words for how a proof has ended."""
    return _VERDICTS.get(proof.verdict or "") or _STATUSES[proof.status]


def failures_of(proof: Proof) -> list[str]:
    """Return how each of the first tests that reproduce a finding fails, as a line of plain text."""
    tests = proof.evidence.tests["proving"] if proof.evidence else []
    return [f"{test.id}: {test.message or 'fails'}" for test in tests[:_MOST_TESTS]]


def about_origin(proof: Proof) -> str:
    return _ORIGINS[proof.origin]


def fix_summary(fix: Fix) -> str:
    """Return what the fix loop has mended, and why it stopped."""
    mended = f"The fix loop mended {_count(len(fix.fixed), 'finding')} in {_count(fix.rounds, 'round')}"
    return f"{mended}, and leaves {len(fix.open)} open. It stopped because {_STOPPED[fix.stopped]}."


def fix_blocks(fix: Fix) -> list[str]:
    """Return the paragraphs that list what the fix loop has mended, and what it has not."""
    fixed = [f"`{each.id}` {each.title}" for each in fix.fixed]
    left = [
        f"`{each.id}` [{each.severity}] {each.title}, at `{place_of(each)}`. {_why_open(each)}" for each in fix.open
    ]
    evidence = fix.evidence and f"The project's check, on the whole patch: {evidence_report.headline(fix.evidence)}"
    return list(filter(None, (_list("Mended", fixed), _list("Open", left), evidence or "")))


def summary(review: Review, files: int) -> str:
    """Return a review's closing sentences."""
    return " ".join((_counts(review, files), *([fix_summary(review.fix)] if review.fix else ())))


def _counts(review: Review, files: int) -> str:
    """Return how many findings there are in how many files, who read them, and what is new."""
    findings = [finding for finding in review.findings if not finding.dismissed]
    facts = [f"{sum(finding.verified for finding in findings)} verified"]
    if any(finding.proof for finding in findings):
        facts.append(f"{sum(map(is_reproduced, findings))} reproduced")
    if old := sum(map(was_already_there, findings)):
        facts.append(f"{old} already there")
    found = f"{_count(len(findings), 'finding')} ({', '.join(facts)})" if findings else "No findings"
    readable = ", ".join(dict.fromkeys(each.agent for each in review.reviewers if each.status == "ok"))
    if review.unreviewed:
        lack = "Too few agents, or none, gave" if readable else "No agent gave"
        lack += f" a readable review of {_count(len(review.unreviewed), 'file')}."
        return f"{lack} Otherwise {found}." if findings else lack
    histories = [finding.history for finding in findings]
    since = f"{histories.count('new')} new, {histories.count('still_there')} still there, {len(review.gone)} gone"
    is_repeat = any(histories) or review.gone
    return f"{found} in {_count(files, 'file')}, reviewed by {readable}." + (
        f" Since the last review: {since}." if is_repeat else ""
    )


def markdown(review: Review) -> str:
    """Return the whole report: the findings, the reviewers that failed, what was left out, and the summary."""
    shown = [finding for finding in review.findings if not finding.dismissed]
    blocks = [block for finding in shown for block in _finding(finding, offers_its_fix=review.fix is None)]
    blocks += [block for reviewer in review.reviewers for block in _reviewer_problem(reviewer)]
    dismissed = [each for each in review.findings if each.dismissed]
    blocks.append(_list("Dismissed", [f"`{each.id}` {each.title}. {each.dismissal_reason}" for each in dismissed]))
    blocks.append(_list("Gone since the last review", [f"`{each.id}` {each.title}" for each in review.gone]))
    blocks.append(_list("Left out", [f"`{file}`: {reason}" for file, reason in review.left_out.items()]))
    blocks += fix_blocks(review.fix) if review.fix else []
    blocks += [*review.warnings, review.message]
    if review.fix and review.fix.fixed:
        blocks.append(f"`parley jobs apply {review.fix.job_id}` takes the tests and the fixes.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _list(heading: str, items: list[str]) -> str:
    """Return the first items as a bulleted list under a heading, or an empty text if there are none."""
    more = [f"and {len(items) - _LISTED_FILES:,} more"] if len(items) > _LISTED_FILES else []
    return "\n".join((f"{heading}:", *(f"- {item}" for item in (*items[:_LISTED_FILES], *more)))) if items else ""


def _finding(finding: Finding, *, offers_its_fix: bool) -> Iterator[str]:
    """Yield the paragraphs of one finding."""
    place = place_of(finding)
    marks = {
        "**Unverified:** its quote is not in that file.": not finding.verified,
        "It is outside the diff.": finding.verified and not finding.in_diff,
        "It is about deleted code.": finding.is_about_deleted_code,
        "**New.**": finding.history == "new",
        "Still there.": finding.history == "still_there",
        "No reviewer repeated it, but its code has not changed.": finding.is_carried_over,
        f"Id: `{finding.id}`": bool(finding.id),
    }
    yield f"### [{finding.severity}] {finding.title}"
    yield " ".join(
        (f"`{place or 'no file'}`, from {', '.join(finding.agents) or 'an earlier review'}.", *filter(marks.get, marks))
    )
    yield _code(finding.excerpt or finding.quote)
    yield from (closed(text) for text in (finding.detail, *finding.also))
    if finding.proof:
        yield from _proof(finding.proof, offers_its_fix=offers_its_fix)


def _proof(proof: Proof, *, offers_its_fix: bool) -> Iterator[str]:
    yield closed(f"**{proof_label(proof)}**" + (f" ({proof.agent})" if proof.agent else "") + f": {proof.reason}")
    if proof.status != "reproduced":
        if proof.command and proof.output:
            yield _code("\n".join((f"$ {proof.command}", *proof.output.splitlines()[-_OUTPUT_LINES:])))
        return
    yield _code("\n".join((f"$ {proof.command}", *failures_of(proof))))
    yield about_origin(proof)
    yield _code(proof.fix or "")
    if proof.fix_problem:
        yield f"**Not ready.** {proof.fix_problem} That is often a sign that the behaviour is intended."
    elif offers_its_fix:
        yield f"`parley jobs apply {proof.job_id}` takes the test and the fix."


def _why_open(finding: Finding) -> str:
    proof = finding.proof
    if proof is None:
        return "It was not tried."
    if proof.status != "reproduced":
        return f"{proof_label(proof)}: {' '.join(proof.reason.split())}"
    return proof.fix_problem or about_origin(proof)


def _reviewer_problem(reviewer: Reviewer) -> Iterator[str]:
    """Yield the paragraphs about a reviewer that failed or could not be understood, and none for any other."""
    if reviewer.status == "failed":
        yield f"**{reviewer.agent} failed.** {reviewer.error} {reviewer.suggestion}"
    elif reviewer.status == "unreadable":
        yield f"**The reply of {reviewer.agent} could not be read as findings:**"
        yield _code(reviewer.reply or "")


def _code(text: str) -> str:
    """Return text as a code block. It is indented, not fenced, so that nothing in it can end the block."""
    return textwrap.indent(text, "    ")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
