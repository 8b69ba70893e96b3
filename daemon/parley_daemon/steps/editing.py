"""The step in which an agent edits a private copy. However it ends, the edits become its job's patch."""

import asyncio
from collections.abc import Callable, Sequence

from parley_daemon.jobs.groups.journal import Journal, Step
from parley_daemon.jobs.inputs.request import JobRequest
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.running.executor import Executor
from parley_daemon.steps.copies import Copies
from parley_daemon.system.tasks import in_thread, uninterrupted
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.edits import Edits
from parley_daemon.workspaces.patches.patch import Edit, too_large
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.codec import repair

_ANSWER_CHARACTERS = 100_000


class Delegate:
    """An agent with a copy of its own, which it may be asked to edit several times. It is a member job."""

    def __init__(
        self,
        journal: Journal,
        executor: Executor,
        patches: PatchStore,
        job: ActiveJob,
        request: JobRequest,
        copies: Copies,
        workspace: Workspace,
    ) -> None:
        self.job = job
        self.workspace = workspace
        self.start_tree = copies.snapshot.tree
        """What the copy has before the agent begins. The job's patch leads from the snapshot all the same."""
        self.start_from: Sequence[Edit] = ()
        """Edits to merge into that tree."""
        self.on_stored: Callable[[Edits, bool], None] = lambda _edits, _has_changed: None
        """Called with each patch that is stored, and with whether it differs from the one before."""
        self._journal = journal
        self._executor = executor
        self._patches = patches
        self._request = request
        self._copies = copies
        self._conversation = executor.private_conversation()
        self._edit_count = 0
        self._tree: str | None = None

    @property
    def last_step(self) -> str:
        """The name of its latest edit. The names of the checks that follow it begin with this."""
        return f"{self.job.id} edit {self._edit_count}"

    async def edit(self, prompt: str) -> None:
        """Have the agent edit the copy, going on from the edits so far. Its answer is then the job's."""
        self._edit_count += 1
        answer_start = self._journal.result(self.last_step, int)
        if answer_start is not None:
            self.job.answer_start = answer_start
            self.job.steering.is_open = False
            return
        request = self._request.with_params(prompt=prompt)
        async with self._executor.slot(request, self.job) as slot:
            with self._journal.step(self.last_step, "edit", agent=request.params.agent, member=self.job.id) as step:
                self.job.report("copying the checkout")
                await self._copies.prepare_for_edits()
                await self.workspace.reset(await self.tree())
                self.workspace.begin_editing()
                try:
                    await self._executor.answer(request, slot, self._conversation)
                    await uninterrupted(self._end(step))
                finally:
                    edits = await uninterrupted(self._store_patch())
                count = len(edits.patch.files)
                step.show(outcome=f"changed {count:,} {'file' if count == 1 else 'files'}")
        if edits.dropped:
            error = too_large()
            error.message += f" It is kept without its largest files, such as {repair(edits.dropped[-1])}."
            raise error

    def answer(self) -> str:
        """Return the agent's answer to its latest edit, also where that ended before the job was resumed."""
        return self._journal.once(
            f"{self.last_step} answer", str, lambda: self.job.answer_so_far()[-_ANSWER_CHARACTERS:]
        )

    async def tree(self) -> str:
        """Return the git tree with the agent's edits so far."""
        if self._tree is None:
            self._tree = await self._first_tree()
        return self._tree

    async def _first_tree(self) -> str:
        """Return the tree of the patch that the job had before it was resumed, or else the one to start from."""
        if self._patches.path(self.job.id, "edits").exists():
            _, edits = await asyncio.to_thread(self._patches.edits, self.job.id)
            return await self._copies.tree_with_edits(self.workspace, edits)
        return await self._copies.tree_with_edits(self.workspace, self.start_from, self.start_tree)

    async def _end(self, step: Step) -> None:
        """Store that the agent has finished. If the daemon dies before the patch is stored, the copy has it."""
        await self.job.save_now()
        step.show(agent=self.job.record.agent)
        await step.end(self.job.answer_start, "finished")

    async def _store_patch(self) -> Edits:
        job = self.job
        edits = await self.workspace.edits()
        await in_thread(self._patches.save, job.id, self.workspace.view.original, edits.patch)
        job.record.changed_files = []
        job.note_changed_files(file.path for file in edits.patch.files)
        if edits.ignored:
            job.warn(f"git ignores these new files, so the patch lacks them: {some_of(edits.ignored)}.")
        for warning in edits.warnings:
            job.warn(warning)
        self.on_stored(edits, edits.tree != self._tree)
        self._tree = edits.tree
        await job.save_now()
        self.workspace.end_editing()
        return edits
