"""A review in words, for people."""

import textwrap
from collections.abc import Iterator

from parley_common.markdown import closed
from parley_protocol.reviews import Finding, Proof, Review, Reviewer

_LISTED_FILES = 50
_OUTPUT_LINES = 20
_PROOFS = {"reproduced": "Reproduced", "disputed": "Disputed", "unproven": "Unproven", "not_tried": "Not tried"}


def summary(review: Review, files: int) -> str:
    """Return a review's closing sentences: how many findings in how many files, who read them, and what is new."""
    findings = [finding for finding in review.findings if not finding.dismissed]
    facts = [f"{sum(finding.verified for finding in findings)} verified"]
    if any(finding.proof for finding in findings):
        facts.append(f"{sum(bool(each.proof and each.proof.status == 'reproduced') for each in findings)} reproduced")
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
    blocks = [block for finding in review.findings if not finding.dismissed for block in _finding(finding)]
    blocks += [block for reviewer in review.reviewers for block in _reviewer_problem(reviewer)]
    dismissed = [each for each in review.findings if each.dismissed]
    blocks.append(_list("Dismissed", [f"`{each.id}` {each.title}. {each.dismissal_reason}" for each in dismissed]))
    blocks.append(_list("Gone since the last review", [f"`{each.id}` {each.title}" for each in review.gone]))
    blocks.append(_list("Left out", [f"`{file}`: {reason}" for file, reason in review.left_out.items()]))
    return "\n\n".join(filter(None, (*blocks, *review.warnings, review.message))) + "\n"


def _list(heading: str, items: list[str]) -> str:
    """Return the first items as a bulleted list under a heading, or an empty text if there are none."""
    more = [f"and {len(items) - _LISTED_FILES:,} more"] if len(items) > _LISTED_FILES else []
    return "\n".join((f"{heading}:", *(f"- {item}" for item in (*items[:_LISTED_FILES], *more)))) if items else ""


def _finding(finding: Finding) -> Iterator[str]:
    """Yield the paragraphs of one finding."""
    place = finding.file + (f":{finding.line}" if finding.line else "")
    marks = {
        "**Unverified:** its quote is not in that file.": not finding.verified,
        "It is outside the diff.": finding.verified and not finding.in_diff,
        "It is about deleted code.": finding.is_about_deleted_code,
        "**New.**": finding.history == "new",
        "Still there.": finding.history == "still_there",
        f"Id: `{finding.id}`": bool(finding.id),
    }
    yield f"### [{finding.severity}] {finding.title}"
    yield " ".join((f"`{place or 'no file'}`, from {', '.join(finding.agents)}.", *filter(marks.get, marks)))
    yield _code(finding.excerpt or finding.quote)
    yield from (closed(text) for text in (finding.detail, *finding.also))
    if finding.proof:
        yield from _proof(finding.proof)


def _proof(proof: Proof) -> Iterator[str]:
    yield closed(f"**{_PROOFS[proof.status]}**" + (f" ({proof.agent})" if proof.agent else "") + f": {proof.reason}")
    if proof.command and proof.output is not None:
        yield _code("\n".join((f"$ {proof.command}", *proof.output.splitlines()[-_OUTPUT_LINES:])))
    if proof.status == "reproduced":
        yield f"`parley jobs apply {proof.job_id}` takes the test and the fix."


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
