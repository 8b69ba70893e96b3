"""A delegation's closing message: which patch is the best and on what evidence, or why none is."""

from parley_common import evidence_report
from parley_protocol.delegation import Candidate, DecidedBy, Delegation
from parley_protocol.evidence import is_at_least

_DECIDED: dict[DecidedBy | None, str] = {
    "judge": "The judge put it first.",
    "cross": "It does best with its rivals' tests.",
    "evidence": "It has the strongest evidence.",
    "size": "Only size decided, so there is no evidence that it is better than the next.",
}


def conclusion(result: Delegation) -> str:
    """Return the message for a delegation whose candidates have been ranked."""
    early_end = f"`{result.stopped_by}` ended the delegation early. " if result.stopped_by else ""
    return early_end + (_about_the_best(result) if result.best else _why_none_is_best(result))


def _about_the_best(result: Delegation) -> str:
    best = result.candidates[0]
    decided = _DECIDED.get(result.decided_by, "")
    if result.decided_by == "only_one" and len(result.candidates) > 1:
        decided = "No different patch qualifies."
    return " ".join(filter(None, (f"The best is {best.job_id}, by {best.agent}.", decided, *_evidence_for(best))))


def _evidence_for(best: Candidate) -> list[str]:
    if best.check.status == "not_run" and best.evidence is None:
        return ["No check was run on it, so there is no evidence that it works."]
    sentences = [evidence_report.headline(best.evidence)] if best.evidence else ["It passes the check."]
    if best.evidence and best.evidence.verdict == "untested":
        sentences.append("So there is no evidence that it does what you asked.")
    if best.check.status == "passed_with_changed_tests":
        sentences.append("It passes the check only with its own changes to the tests, so read those first.")
    return sentences


def _why_none_is_best(result: Delegation) -> str:
    finished = [each for each in result.candidates if not each.error]
    patched = [each for each in finished if each.files and not each.gave_up]
    if result.judgement and result.judgement.ranking == []:
        return "The judge rejected every patch."
    if not finished:
        return "No agent finished."
    if all(each.gave_up for each in finished):
        return "Every agent that finished gave up."
    if not any(each.files for each in result.candidates):
        return "No candidate changed anything that a patch can hold."
    if not patched:
        return "No agent that finished has a patch."
    if all(each.check.status == "not_run" and each.check.note for each in patched):
        return f"The check could not run. {patched[0].check.note}"
    return " ".join(filter(None, (_shortfall(result, patched), _way_out(result, patched))))


def _shortfall(result: Delegation, patched: list[Candidate]) -> str:
    if result.at_least:
        return f"No patch is at least {result.at_least}."
    if any(each.check.status.startswith("passed") for each in patched):
        return "No patch that passes the check can be trusted."
    return "No candidate passed the check."


def _way_out(result: Delegation, patched: list[Candidate]) -> str:
    """Return which flag would let the most promising of those patches qualify."""
    candidate = patched[0]
    evidence = candidate.evidence
    again = f"`parley jobs check {result.job_id} --at-least"
    if evidence is None:
        return ""
    if evidence.verdict == "weakened":
        return (
            f"{candidate.job_id} weakens tests. If that is meant, as when a feature is removed, "
            f"{again} weakened` allows it."
        )
    if is_at_least(evidence.verdict, "untested") and not result.at_least:
        return f"{candidate.job_id} fails only tests that failed before. {again} {evidence.verdict}` allows that."
    return f"{candidate.job_id}: {evidence.reason}" if evidence.verdict == "inconclusive" else ""
