"""What the formats for other programs have in common: a finding's words, place and weight."""

from parley_common import review_report
from parley_protocol.reviews import Finding, Review


def counts_against_the_change(finding: Finding) -> bool:
    """Return whether a finding is more than a note: it rests on real code, and is not known to be older."""
    return (finding.verified or review_report.is_reproduced(finding)) and not review_report.was_already_there(finding)


def heading_of(finding: Finding) -> str:
    """Return a finding's title, after a word on how sure it is."""
    if review_report.was_already_there(finding):
        return f"Already there: {finding.title}"
    if review_report.is_reproduced(finding):
        return f"Reproduced: {finding.title}"
    return finding.title if finding.verified else f"Unverified: {finding.title}"


def plain_text(finding: Finding) -> str:
    paragraphs = [heading_of(finding), finding.detail, *finding.also]
    if proof := finding.proof:
        paragraphs.append(f"Proof: {review_report.proof_label(proof).lower()}. {proof.reason}")
        if proof.status == "reproduced":
            paragraphs.append("\n".join((f"$ {proof.command}", *review_report.failures_of(proof))))
            paragraphs.append(proof.fix_problem or proof.fix or "")
    return "\n\n".join(filter(None, paragraphs))


def reviewed_place(finding: Finding, review: Review) -> tuple[str, int]:
    """Return a finding's file and line, or the start of the first reviewed file if its own is unknown."""
    reviewed = [file for reviewer in review.reviewers for file in reviewer.files]
    return (finding.file, finding.line or 1) if finding.verified or finding.file in reviewed else (reviewed[0], 1)


def problems_of(review: Review) -> list[str]:
    """Return a sentence for each reviewer that failed, each file that was left out, and each warning."""
    failed = [each for each in review.reviewers if each.status != "ok"]
    problems = [f"{each.agent}: {each.error or 'its reply could not be read'}" for each in failed]
    problems += [f"{file} was left out: {reason}" for file, reason in review.left_out.items()]
    return problems + review.warnings
