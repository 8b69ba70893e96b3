"""The work of one candidate: its agent edits a copy, Parley weighs the patch, and a bad one goes back to the agent."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from parley_common import evidence_report
from parley_daemon.features.delegation import prompts
from parley_daemon.features.delegation.cross import keep_proving_tests
from parley_daemon.features.delegation.ranking import meets_the_bar
from parley_daemon.jobs.groups.journal import Journal
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.steps.checking import OUTCOMES, CheckRunner
from parley_daemon.steps.editing import Delegate
from parley_daemon.workspaces.commands import CommandRunner
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.edits import Edits
from parley_daemon.workspaces.patches.patch import Edit, lines_changed
from parley_protocol.codec import repair
from parley_protocol.delegation import Candidate, Check
from parley_protocol.evidence import Verdict


class Assignment(Struct, frozen=True, kw_only=True):
    """What all the candidates of one delegation are to do."""

    task: str
    commands: CommandRunner
    check_runner: CheckRunner | None
    at_least: Verdict | None
    retries: int
    earlier_edits: Sequence[Edit]
    """Those of the candidate that this delegation goes on from."""
    journal: Journal


async def try_task(assignment: Assignment, delegate: Delegate, candidate: Candidate, save: Callable[[], None]) -> None:
    """Have the agent try until its patch qualifies or its retries are used up, and keep `candidate` up to date."""

    def on_stored(edits: Edits, has_changed: bool) -> None:
        candidate.files = edits.patch.files
        if has_changed:
            candidate.check = Check()
            candidate.evidence = None
        save()

    delegate.start_from = assignment.earlier_edits
    delegate.on_stored = on_stored
    runner = assignment.check_runner
    feedback = ""
    for retries in range(assignment.retries + 1):
        candidate.retries = retries
        command, baseline = (runner.command, runner.baseline) if runner else (None, None)
        prompt = prompts.first_prompt(assignment.task, assignment.commands, command, baseline)
        await delegate.edit(f"{prompt}\n\n{feedback}".rstrip())
        sent_back = f"{delegate.last_step} sent back"
        if earlier := assignment.journal.result(sent_back, str):  # after a resume, the copy may have a later try
            feedback = earlier
            continue
        candidate.gave_up = prompts.reason_for_giving_up(repair(delegate.answer()))
        if runner and not candidate.gave_up:
            await weigh(candidate, runner, assignment.journal, delegate.workspace, await delegate.tree(), delegate.job)
        save()
        if retries == assignment.retries or not _is_worth_a_retry(candidate, assignment.at_least):
            return
        if not delegate.job.budget.allows_another_turn():
            return
        feedback = prompts.feedback(candidate, assignment.at_least)
        assignment.journal.keep(sent_back, feedback)
        await assignment.journal.job.save_now()


async def weigh(
    candidate: Candidate,
    runner: CheckRunner,
    journal: Journal,
    workspace: Workspace,
    tree: str,
    member: ActiveJob | None = None,
) -> None:
    """Give a candidate its check and its evidence. `tree` has its patch."""
    weighed = await runner.check_patch(workspace, tree, member)
    trees = weighed.split.trees
    candidate.code_lines = await lines_changed(workspace.snapshot.store, trees["base"], trees["old_form"])
    candidate.check = weighed.check
    candidate.evidence = weighed.evidence
    keep_proving_tests(journal, candidate, weighed)
    await journal.job.save_now()


def outcome_of(candidate: Candidate, *, has_check: bool) -> str:
    """Return how a candidate that has completed did, in a few words."""
    if candidate.gave_up:
        return "gave up"
    if not candidate.files:
        return "changed nothing"
    if candidate.evidence and candidate.evidence.verdict not in ("untested", "inconclusive"):
        return f"{OUTCOMES[candidate.check.status]}, {evidence_report.in_brief(candidate.evidence)}"
    return OUTCOMES[candidate.check.status] if has_check else "done"


def _is_worth_a_retry(candidate: Candidate, at_least: Verdict | None) -> bool:
    """Return whether the patch falls short in a way that its agent could mend."""
    if candidate.gave_up or candidate.evidence is None or meets_the_bar(candidate, at_least):
        return False
    return candidate.check.status == "failed" or candidate.evidence.verdict != "inconclusive"
