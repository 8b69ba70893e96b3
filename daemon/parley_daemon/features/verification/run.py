"""The work of a verification: a snapshot, the two ends of the change, and the evidence."""

from parley_common import evidence_report
from parley_daemon.steps.blind_spots import withheld_variables_warnings
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.ends import Ends, ends_of_candidate, ends_of_patch, ends_of_subject, fixed_ends
from parley_daemon.steps.sources import CopySource
from parley_daemon.steps.steps import Steps
from parley_daemon.steps.workflow import Workflow, WorkflowRequest
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.patches.given import GivenPatch
from parley_daemon.workspaces.subject import Subject
from parley_protocol.verification import Verification


class VerificationRequest(WorkflowRequest, frozen=True, kw_only=True):
    """A request to weigh a change. It is the `candidate`'s patch, or the diff in `patch`, or else the `subject`."""

    check: str
    check_timeout: float
    subject: Subject
    patch: bytes | None
    candidate: str | None


class VerificationRun(Workflow[VerificationRequest, Verification]):
    """Finds out what the tests show about a change. The job completes whatever the verdict is."""

    kind = "verification"
    request_type = VerificationRequest
    result_type = Verification

    def __init__(self, request: VerificationRequest, result: Verification, source: CopySource) -> None:
        super().__init__(request, result)
        self._source = source

    async def run(self, steps: Steps) -> None:
        result = self.result
        command = self.request.check
        steps.set_stage("taking a snapshot")
        async with steps.snapshot(self._source) as copies, copies.new("check", command) as workspace:
            ends = await fixed_ends(steps, copies, lambda: self._ends(steps, copies, workspace))
            runner = await steps.check_runner(copies, command, keeps_runs=True)
            runner.on_run = lambda subject: steps.set_stage(f"checking {subject}")
            steps.job.mark_begun()
            weighed = await runner.weigh(workspace, ends.base, ends.change)
            withheld = await withheld_variables_warnings(copies.snapshot, self._source.commands)
        result.evidence = weighed.evidence
        result.check = weighed.check
        result.message = evidence_report.headline(weighed.evidence)
        result.warnings = list(dict.fromkeys((*result.warnings, *ends.warnings, *weighed.warnings, *withheld)))
        steps.say(evidence_report.text(weighed.evidence))

    async def _ends(self, steps: Steps, copies: Copies, workspace: Workspace) -> Ends:
        request = self.request
        if request.candidate:
            return await ends_of_candidate(steps, copies, workspace, request.candidate)
        if request.patch is not None:
            return await ends_of_patch(copies, GivenPatch(request.patch, self._source.checkout.root))
        return await ends_of_subject(copies, request.subject)
