"""Prints the result of each kind of job, as text or with `--json` as JSON.

Each `report_` function returns the exit code that goes with the result.
"""

import sys
import textwrap

from parley import Client
from parley.cli.output import terminal
from parley.cli.output.delegation import show_delegation
from parley.cli.output.findings import problems_of
from parley.cli.output.pull_request import to_comment
from parley.cli.output.rdjson import to_rdjson
from parley.cli.output.sarif import to_sarif
from parley_common import evidence_report, review_report
from parley_protocol.agents import Answer
from parley_protocol.delegation import Delegation
from parley_protocol.errors import Code, ParleyError
from parley_protocol.evidence import Verdict, is_at_least
from parley_protocol.gemini import Consultation
from parley_protocol.jobs import Job, JobPage
from parley_protocol.panels import Meeting, PanelAnswers
from parley_protocol.reviews import Review
from parley_protocol.verification import Verification

LEAST_VERDICT: Verdict = "untested"
_OUTPUT_LINES = 20


def report_answer(answer: Answer, *, has_schema: bool) -> int:
    """Print one agent's answer. With a schema, that is the JSON value which the answer holds."""
    if terminal.wants_json():
        terminal.show_json(answer)
        return 0
    if has_schema:
        terminal.show_json(answer.data)
    else:
        terminal.show_answer(answer.text)
    terminal.show_changes(answer.changed_files, answer.warnings)
    if sys.stderr.isatty():
        terminal.show_run_summary(answer)
    return 0


def report_consultation(result: Consultation) -> int:
    """Print Gemini's second opinion. Without `--json`, a failure is raised."""
    if terminal.wants_json():
        terminal.show_json(result)
        return 0 if result.status == "success" else 1
    terminal.show_warnings(result.warnings)
    if result.context_truncated:
        terminal.note("The context was cut to `max_context_length`.")
    if result.status == "disabled":
        raise ParleyError.failure(
            Code.FORBIDDEN, "Gemini consultations are switched off.", "Add --force to ask anyway."
        )
    if result.response is None:
        details = {"suggestion": result.suggestion or "", "partial_text": result.partial_text or ""}
        raise ParleyError(Code.EXECUTION, result.error or "", details)
    terminal.show_answer(result.response)
    return 0


def report_panel(panel: PanelAnswers) -> int:
    """Print each agent's answer or failure. The exit code is 1 if none answered."""
    if terminal.wants_json():
        terminal.show_json(panel)
    else:
        for agent, answer in panel.responses.items():
            heading = terminal.run_summary(answer.agent or agent, answer.model, answer.duration, answer.usage)
            terminal.show_answer(f"## {heading}")
            terminal.show_warnings(answer.warnings)
            if text := answer.response or answer.partial_text:
                terminal.show_answer(text)
            if answer.next_offset:
                terminal.note(f"The rest: parley jobs show {answer.job_id}")
            if answer.error:
                terminal.write(f"Failed: {answer.error}\n{answer.suggestion}\n")
            terminal.write("\n")
        terminal.show_warnings(panel.warnings)
    return 0 if any(answer.success for answer in panel.responses.values()) else 1


def report_meeting(client: Client, meeting: Meeting) -> int:
    """Print a meeting's minutes. The exit code is 1 if it ended in an error; a lack of consensus is none."""
    if terminal.wants_json():
        terminal.show_json(meeting)
    else:
        show_text(client, client.job(meeting.meeting_id))
        terminal.show_warnings(meeting.warnings)
    if meeting.error_message:
        terminal.note(f"parley: {meeting.error_message}")
    return 1 if meeting.error_message else 0


def report_review(review: Review, output_format: str | None = None) -> int:
    """Print a review. The exit code is 1 if it fails its gate, or if too few agents have read some file."""
    if output_format == "markdown":
        terminal.write(to_comment(review))
    elif output_format:
        terminal.show_json(to_sarif(review) if output_format == "sarif" else to_rdjson(review))
        terminal.show_warnings(problems_of(review))
    elif terminal.wants_json():
        terminal.show_json(review)
    else:
        terminal.show_answer(review_report.markdown(review))
        _suggest_next_steps(review)
    for failure in review.gate_failures:
        terminal.note(f"parley: the review does not pass. {failure}")
    return 1 if review.gate_failures or review.unreviewed else 0


def report_delegation(delegation: Delegation) -> int:
    """Print a delegation's candidates. The exit code is 1 if none of them is good enough to be the best."""
    if terminal.wants_json():
        terminal.show_json(delegation)
    else:
        show_delegation(delegation)
    return 0 if delegation.best else 1


def report_verification(result: Verification, least: Verdict = LEAST_VERDICT) -> int:
    """Print a verdict, and what it rests on. The exit code is 1 if it is worse than `least`."""
    if terminal.wants_json():
        terminal.show_json(result)
    else:
        show_verification(result)
        terminal.show_warnings(result.warnings)
    return 0 if result.evidence and is_at_least(result.evidence.verdict, least) else 1


def show_verification(result: Verification) -> None:
    """Print the verdict and its tests, then the end of the check's output if those do not tell enough."""
    if result.evidence:
        terminal.write(evidence_report.text(result.evidence))
    if output := evidence_report.telling_output(result):
        lines = "\n".join(output.split("\n")[-_OUTPUT_LINES:])
        terminal.write(f"\nThe check's output ends with:\n{textwrap.indent(lines, '  ')}\n")


def show_started(job: Job) -> None:
    """Print the id of a job that goes on in the background."""
    if terminal.wants_json():
        terminal.show_json(job)
        return
    terminal.write(f"{job.job_id}\n")
    terminal.show_warnings(job.warnings)
    if sys.stderr.isatty():
        terminal.note(f"Follow it with `parley jobs watch {job.job_id}`.")


def show_text(client: Client, page: JobPage) -> None:
    """Print all of a job's text, from `page` on. Only a text that fits in one page is rendered as Markdown."""
    if page.next_offset is None:
        if page.text:
            terminal.show_answer(page.text)
        return
    terminal.write(page.text)
    while page.next_offset is not None:
        page = client.job(page.job_id, offset=page.next_offset)
        terminal.write(page.text)


def _suggest_next_steps(result: Review) -> None:
    finding = next((each for each in result.findings if not each.dismissed), None)
    asked = [each for each in result.reviewers if finding and each.conversation and each.agent in finding.agents]
    if finding and asked and sys.stderr.isatty():
        terminal.note(f"To ask about it:  parley ask -a {asked[0].agent} --conversation {asked[0].conversation} ...")
        terminal.note(f"To dismiss one:   parley review --dismiss {finding.id} --reason ...")


def with_all_text(client: Client, page: JobPage) -> JobPage:
    """Add the remaining pages of a job's text to `page`, and return it."""
    while page.next_offset is not None:
        more = client.job(page.job_id, offset=page.next_offset)
        page.text += more.text
        page.next_offset = more.next_offset
    return page
