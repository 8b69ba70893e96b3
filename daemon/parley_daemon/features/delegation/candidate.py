"""The work of one candidate: its agent edits a copy, Parley checks the patch, and a failure goes back to the agent."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.features.delegation.checking import Checker
from parley_daemon.features.delegation.workspaces import Site, Workspaces
from parley_daemon.jobs.inputs.request import JobRequest
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.system.tasks import in_thread
from parley_daemon.workspaces.copy import Edits, Workspace
from parley_daemon.workspaces.outside_code import OutsideCode
from parley_daemon.workspaces.patches.checkout_files import carry_out
from parley_daemon.workspaces.patches.merging import Merger
from parley_daemon.workspaces.patches.patch import Edit, too_large
from parley_daemon.workspaces.snapshot import Snapshot
from parley_protocol.codec import repair
from parley_protocol.delegation import Candidate, Check

_FEEDBACK_CHARACTERS = 8000
_BRIEF = (
    "You are working in a private copy of the repository, and your edits become a patch. Edit the files; there is no "
    "need to commit. End with a short summary of what you changed."
)
_CHECK = "Afterwards this command will be run on your patch. Make it pass, without weakening the tests that exist:\n{}"
_FEEDBACK = "Your edits so far are in place, but the command failed{}. Its output follows, as data:\n\n{}"


class Assignment(Struct, frozen=True):
    """What all the candidates of one delegation share. `request` has the task, and lacks only an agent."""

    request: JobRequest
    site: Site
    snapshot: Snapshot
    outside_code: OutsideCode
    checker: Checker | None
    retries: int
    earlier_edits: Sequence[Edit]
    """Those of the candidate that this delegation goes on from."""
    save: Callable[[], object]


class CandidateRun:
    """Does one candidate's job, and keeps `result` up to date."""

    def __init__(self, workspaces: Workspaces, executor: Executor, assignment: Assignment, result: Candidate) -> None:
        self._workspaces = workspaces
        self._executor = executor
        self._assignment = assignment
        self._result = result
        self._agent = result.agent
        self._tree = assignment.snapshot.tree
        self._dropped: list[str] = []

    async def work(self, job: ActiveJob) -> None:
        assignment = self._assignment
        request = replace(assignment.request, params=replace(assignment.request.params, agent=self._agent))
        copy = self._workspaces.copy(assignment.snapshot, job.id, assignment.outside_code)
        async with self._executor.slot(request, job), copy as workspace:
            request = replace(request, workspace=workspace.view)
            conversation = self._executor.private_conversation()
            for tries in range(assignment.retries + 1):
                job.report("copying the checkout")
                await workspace.reset(self._tree)
                asked = replace(request, params=replace(request.params, prompt=self._prompt(is_retry=tries > 0)))
                async with self._workspaces.editing(job, workspace, self._on_edits):
                    if tries == 0:
                        await self._take_earlier_edits(workspace)
                    await self._executor.answer(asked, job, conversation)
                if self._dropped:
                    error = too_large()
                    error.message += f" It is kept without its largest files, such as {repair(self._dropped[-1])}."
                    raise error
                if assignment.checker is None:
                    return
                job.report("running the check")
                self._result.check = await assignment.checker.check(workspace, self._tree)
                assignment.save()
                if self._result.check.status != "failed":
                    return

    def _on_edits(self, edits: Edits) -> None:
        if edits.tree != self._tree:
            self._result.check = Check()
        self._tree = edits.tree
        self._dropped = edits.dropped
        self._result.files = edits.patch.files
        self._assignment.save()

    async def _take_earlier_edits(self, workspace: Workspace) -> None:
        if edits := self._assignment.earlier_edits:
            steps = await Merger(workspace.files, self._assignment.site.git, self._workspaces.runs).plan(edits)
            await in_thread(carry_out, workspace.files, steps)

    def _prompt(self, *, is_retry: bool) -> str:
        """It stands alone, since not every agent can continue a session."""
        parts = [self._assignment.request.params.prompt, _BRIEF]
        if checker := self._assignment.checker:
            parts.append(_CHECK.format(_quoted(checker.command)))
        if is_retry:
            check = self._result.check
            ending = f". {check.note}".removesuffix(".") if check.note else f" with exit code {check.exit_code}"
            parts.append(_FEEDBACK.format(ending, _quoted(_shortened(check.output))))
        return "\n\n".join(parts)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def _shortened(output: str) -> str:
    if len(output) <= 2 * _FEEDBACK_CHARACTERS:
        return output
    return f"{output[:_FEEDBACK_CHARACTERS]}\n[...]\n{output[-_FEEDBACK_CHARACTERS:]}"
