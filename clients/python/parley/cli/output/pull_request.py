"""A review as Markdown for a pull request's comment.

What agents wrote stays text there: it can mention nobody, load no image, and hide nothing that follows it.
"""

import re

from parley.cli.output.findings import heading_of, problems_of
from parley_common import review_report
from parley_protocol.reviews import Finding, Review

_MARKER = "<!-- parley review -->"  # by which a workflow finds its earlier comment
_MOST_CHARACTERS = 60_000  # GitHub takes 65,536
_MOST_PROBLEMS = 20
_INLINE_CODE = re.compile(r"((?<!`)`[^`\n]+`(?!`))")
_SYNTAX = re.compile(r"[\\`*_\[\]<>#|~&$]|^[-+=/]", re.M)  # on GitLab, a line that begins with / is a command
_LINKED = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)")


def to_comment(review: Review) -> str:
    """Return the whole comment: the outcome first, and then as many findings as fit."""
    notes = [f"- **The gate fails.** {_text(each)}" for each in review.gate_failures[:_MOST_PROBLEMS]]
    notes += [f"- {_text(' '.join(each.split())[:500])}" for each in problems_of(review)[:_MOST_PROBLEMS]]
    blocks = [_MARKER, "## Parley's review", _text(review.message), "\n".join(notes)]
    findings = [each for each in review.findings if not each.dismissed]
    room = _MOST_CHARACTERS - sum(map(len, blocks))
    for number, finding in enumerate(findings):
        source = f"{_text(review_report.place_of(finding))}, from {_text(', '.join(finding.agents))}. Id: {finding.id}"
        block = "\n\n".join(("---", finding_comment(finding), source, _code(finding.excerpt or finding.quote)))
        room -= len(block)
        if room < 0:
            blocks.append(f"There is no room here for {len(findings) - number} more.")
            break
        blocks.append(block)
    return "\n\n".join(filter(None, blocks)) + "\n"


def finding_comment(finding: Finding) -> str:
    """Return what is said of one finding, with its proof."""
    blocks = [
        f"**\\[{finding.severity}\\] {_text(heading_of(finding))}**",
        *map(_text, (finding.detail, *finding.also)),
    ]
    if proof := finding.proof:
        blocks.append(f"{review_report.proof_label(proof)}: {_text(proof.reason)}")
        if proof.status == "reproduced":
            blocks.append(_code("\n".join((f"$ {proof.command}", *review_report.failures_of(proof)))))
            blocks.append(review_report.about_origin(proof))
            summary = "A fix that is not ready" if proof.fix_problem else "The fix"
            fix = _code(proof.fix or "", "diff")
            blocks.append(_text(proof.fix_problem or ""))
            blocks.append(f"<details><summary>{summary}</summary>\n\n{fix}\n\n</details>")
    return "\n\n".join(filter(None, blocks))


def _text(text: str) -> str:
    """Return Markdown that shows `text` as it is. Only its short pieces of code keep their meaning."""
    pieces = _INLINE_CODE.split("\n".join(line.strip() for line in text.splitlines()))
    pieces[::2] = [_SYNTAX.sub(r"\\\g<0>", _LINKED.sub("\u200b", piece)) for piece in pieces[::2]]
    return "".join(pieces)


def _code(text: str, language: str = "") -> str:
    """Return a code block whose fence is longer than any in the text."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}" if text.strip() else ""
