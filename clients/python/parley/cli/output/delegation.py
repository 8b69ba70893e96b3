"""Prints a delegation's report, and one of its candidates."""

import textwrap

from parley.cli.output import terminal
from parley_common import delegation_report, evidence_report
from parley_protocol.delegation import Candidate, Delegation

_OUTPUT_LINES = 15
_SUMMARY_CHARACTERS = 600
_LISTED_FILES = 15


def show_delegation(result: Delegation) -> None:
    """Print the table of candidates, the details of the first that changed a file, and how to take the best patch."""
    terminal.show_table(delegation_report.HEADINGS, delegation_report.rows(result))
    paragraphs = ["\n".join(delegation_report.remarks(result)), result.message]
    shown = next((each for each in result.candidates if each.files), None)
    terminal.write("".join(f"\n{paragraph}\n" for paragraph in paragraphs if paragraph))
    if shown and result.status != "running":
        show_candidate(shown)
    terminal.write("".join(f"\n{paragraph}\n" for paragraph in delegation_report.about_review(result)))
    if (patch := delegation_report.patch_to_take(result)) and not result.candidates[0].applied:
        terminal.write(f"\n  parley jobs diff {patch}\n  parley jobs apply {patch}\n")
    terminal.show_warnings(result.warnings)


def show_candidate(candidate: Candidate) -> None:
    """Print a candidate's files and evidence, then its check's output if that has more to say, or else its summary."""
    lines = [f"{file.change:<8} {file.path}  +{file.added} -{file.removed}" for file in candidate.files]
    if len(lines) > _LISTED_FILES:
        lines[_LISTED_FILES:] = [f"and {len(lines) - _LISTED_FILES:,} more"]
    evidence = candidate.evidence
    has_rows = evidence is not None and evidence.per_test and bool(evidence_report.rows(evidence))
    if evidence and has_rows:
        lines += ["", *evidence_report.text(evidence).splitlines()]
    is_explained = evidence is not None and has_rows and bool(evidence.counts["broken"] + evidence.counts["weakened"])
    if candidate.check.status in ("failed", "passed_with_changed_tests") and not is_explained:
        lines += ["", f"The check of {candidate.job_id}:", *candidate.check.output.splitlines()[-_OUTPUT_LINES:]]
    elif candidate.summary:
        lines += ["", f"{candidate.agent} says: {textwrap.shorten(candidate.summary, _SUMMARY_CHARACTERS)}"]
    terminal.write(textwrap.indent("\n".join(lines), "  ") + "\n")
