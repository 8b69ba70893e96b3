"""A review in words, for people."""

import textwrap
from collections.abc import Iterator

from parley_common.markdown import closed
from parley_protocol.panels import Finding, Review, Reviewer


def summary(review: Review, files: int) -> str:
    verified = sum(finding.verified for finding in review.findings)
    found = f"{_count(len(review.findings), 'finding')} ({verified} verified)" if review.findings else "No findings"
    if review.unreviewed:
        lack = f"No agent gave a readable review of {_count(len(review.unreviewed), 'file')}."
        return f"{lack} Otherwise {found}." if review.findings else lack
    readable = ", ".join(dict.fromkeys(each.agent for each in review.reviewers if each.status == "ok"))
    return f"{found} in {_count(files, 'file')}, reviewed by {readable}."


def markdown(review: Review) -> str:
    blocks = [block for finding in review.findings for block in _finding(finding)]
    blocks += [block for reviewer in review.reviewers for block in _trouble(reviewer)]
    if review.left_out:
        blocks.append("Left out:\n" + "\n".join(f"- `{file}`: {reason}" for file, reason in review.left_out.items()))
    return "\n\n".join(filter(None, (*blocks, review.message))) + "\n"


def _finding(finding: Finding) -> Iterator[str]:
    place = finding.file + (f":{finding.line}" if finding.line else "")
    mark = "" if finding.verified else " **Unverified:** its quote is not in that file."
    yield f"### [{finding.severity}] {finding.title}"
    yield f"`{place or 'no file'}`, from {', '.join(finding.agents)}.{mark}"
    yield _code(finding.excerpt or finding.quote)
    yield from (closed(text) for text in (finding.detail, *finding.also))


def _trouble(reviewer: Reviewer) -> Iterator[str]:
    if reviewer.status == "failed":
        yield f"**{reviewer.agent} failed.** {reviewer.error} {reviewer.suggestion}"
    elif reviewer.status == "unreadable":
        yield f"**The reply of {reviewer.agent} could not be read as findings:**"
        yield _code(reviewer.reply or "")


def _code(text: str) -> str:
    """Indented, not fenced, so that nothing in it can end the block."""
    return textwrap.indent(text, "    ")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
