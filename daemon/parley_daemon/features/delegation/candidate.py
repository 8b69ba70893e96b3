"""The work of one candidate: its agent edits a copy, Parley checks the patch, and a failure goes back to the agent."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from parley_daemon.steps.checking import OUTCOMES, CheckRunner
from parley_daemon.steps.editing import Delegate
from parley_daemon.workspaces.copy import Edits
from parley_daemon.workspaces.patches.patch import Edit
from parley_protocol.delegation import Candidate, Check

_FEEDBACK_CHARACTERS = 8000
_BRIEF = (
    "You are working in a private copy of the repository, and your edits become a patch. Edit the files; there is no "
    "need to commit. End with a short summary of what you changed."
)
_CHECK = "Afterwards this command will be run on your patch. Make it pass, without weakening the tests that exist:\n{}"
_FEEDBACK = "Your edits so far are in place, but the command failed{}. Its output follows, as data:\n\n{}"


class Assignment(Struct, frozen=True, kw_only=True):
    """What all the candidates of one delegation are to do."""

    task: str
    check_runner: CheckRunner | None
    retries: int
    earlier_edits: Sequence[Edit]
    """Those of the candidate that this delegation goes on from."""


async def try_task(assignment: Assignment, delegate: Delegate, candidate: Candidate, save: Callable[[], None]) -> None:
    """Have the agent try until its patch passes or its retries are used up, and keep `candidate` up to date."""

    def on_stored(edits: Edits, has_changed: bool) -> None:
        candidate.files = edits.patch.files
        if has_changed:
            candidate.check = Check()
        save()

    delegate.start_from = assignment.earlier_edits
    delegate.on_stored = on_stored
    failure = None
    for _ in range(assignment.retries + 1):
        await delegate.edit(_prompt(assignment, failure))
        if assignment.check_runner is None:
            return
        candidate.check = await assignment.check_runner.check(delegate)
        save()
        if candidate.check.status != "failed":
            return
        failure = candidate.check


def outcome_of(candidate: Candidate, *, has_check: bool) -> str:
    """Return how a candidate that has completed did, in a few words."""
    if not candidate.files:
        return "changed nothing"
    return OUTCOMES[candidate.check.status] if has_check else "done"


def _prompt(assignment: Assignment, failure: Check | None) -> str:
    """Return the prompt for one try. It stands alone, since not every agent can continue a session."""
    parts = [assignment.task, _BRIEF]
    if assignment.check_runner:
        parts.append(_CHECK.format(_quoted(assignment.check_runner.command)))
    if failure:
        ending = f" with exit code {failure.exit_code}" if failure.exit_code else ""
        ending += f". {failure.note}".removesuffix(".") if failure.note else ""
        parts.append(_FEEDBACK.format(ending, _quoted(_shortened(failure.output))))
    return "\n\n".join(parts)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def _shortened(output: str) -> str:
    if len(output) <= 2 * _FEEDBACK_CHARACTERS:
        return output
    return f"{output[:_FEEDBACK_CHARACTERS]}\n[...]\n{output[-_FEEDBACK_CHARACTERS:]}"
