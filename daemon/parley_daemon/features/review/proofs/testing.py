"""Runs a prover's test, to find out what its claim is worth, where the defect comes from, and what its fix breaks."""

import asyncio
import os
import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.features.review.changes.versions import diff_between
from parley_daemon.features.review.plan import ProofPlan
from parley_daemon.features.review.proofs.claims import Claim
from parley_daemon.features.review.version import Version
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.steps.checking import CheckRunner, TreeTests
from parley_daemon.steps.collecting.results import CaseResult
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.editing import Delegate
from parley_daemon.steps.evidence.harness import is_test
from parley_daemon.steps.evidence.observing import RunRequest, Sighting
from parley_daemon.steps.evidence.weighing import Weighed
from parley_daemon.steps.steps import Steps
from parley_daemon.system.wording import some_of
from parley_daemon.workspaces.copy import Workspace
from parley_daemon.workspaces.patches.patch import differences
from parley_protocol.codec import repair
from parley_protocol.errors import ParleyError
from parley_protocol.evidence import ListName
from parley_protocol.reviews import Origin, Proof

_FIX_CHARACTERS = 8000
_PLACE = re.compile(r"0x[0-9a-f]+|:\d+|\bline \d+")
_HARM: dict[ListName, str] = {"broken": "breaks", "weakened": "weakens", "updated": "changes what is expected by"}


class ProvingTests(Struct, frozen=True, kw_only=True):
    """The tests that reproduce a finding. They fail on the tree `before`, and pass on `tree`, which has the fix."""

    command: str
    cases: list[CaseResult]
    patience: float | None
    before: str
    tree: str
    new_files: list[str]
    """The files of tests that the prover added."""
    fixed_files: list[str]


class Tested(Struct, frozen=True):
    """A proof, with its tests if it has reproduced the finding."""

    proof: Proof
    tests: ProvingTests | None = None


class ProofTester:
    """Runs provers' commands, and the project's check, on the trees of one review."""

    def __init__(self, steps: Steps, copies: Copies, plan: ProofPlan) -> None:
        self._steps = steps
        self._copies = copies
        self._plan = plan
        self._project_runner: CheckRunner | None = None

    async def prepare(self) -> None:
        """Find out how the project's check is run. Call this once, before all else."""
        if self._plan.check:
            source = replace(self._copies.source, commands=self._plan.check_commands)
            self._project_runner = await self._steps.check_runner(
                Copies(source, self._copies.snapshot), self._plan.check
            )

    async def test_claim(self, claim: Claim, prover: Delegate, version: Version) -> Tested:
        """Return what a claim is worth. Only a test that runs and fails without the fix, and passes with it, counts."""
        proof = Proof("unproven", claim.reason or "The prover gave no reason.", verdict=claim.verdict)
        if claim.verdict in ("wrong", "intended"):
            return Tested(replace(proof, status="disputed"))
        if claim.verdict == "untestable":
            return Tested(proof)
        if claim.verdict is None or claim.command is None:
            return Tested(replace(proof, reason=f"The prover gave no verdict with a command. {claim.reason}".strip()))

        workspace = prover.workspace
        tree = await prover.tree()
        changes = await differences(self._copies.snapshot.store, version.tree, tree)
        added = [each.after.path for each in changes if each.change == "added"]
        runner = await self._runner(claim.command, [path for path in claim.tests if path in added])
        proof.command = claim.command
        if not (await runner.split(workspace, version.tree, tree)).tests:
            return Tested(replace(proof, reason=f"The prover calls it real, but wrote no test. {claim.reason}".strip()))

        weighed = await runner.weigh(workspace, version.tree, tree, prover.job, is_thorough=True)
        proof.evidence = weighed.evidence
        proof.test_passes = _passes_with_no_fix(weighed)
        if problem := _why_unproven(weighed):
            return Tested(replace(proof, reason=problem, output=weighed.check.output))

        tests = ProvingTests(
            command=claim.command,
            cases=weighed.tests_in("proving"),
            patience=weighed.patience,
            before=version.tree,
            tree=tree,
            new_files=[each.difference.after.path for each in weighed.split.tests if each.difference.change == "added"],
            fixed_files=[each.difference.after.path for each in weighed.split.code],
        )
        fix = await diff_between(self._copies.snapshot.store, version.tree, weighed.split.trees["old_form"])
        proof.status = "reproduced"
        proof.output = weighed.without_code.output if weighed.without_code else None
        proof.fix = repair(os.fsdecode(fix))[:_FIX_CHARACTERS]
        if version.base:
            proof.origin = _origin(weighed, await self.run(workspace, tests, code=version.base, subject="the base"))
        proof.fix_problem = await self.harm_to_project(workspace, version.tree, tree, prover.job)
        return Tested(proof, tests)

    async def run(
        self, workspace: Workspace, tests: ProvingTests, *, code: str, subject: str, as_in: str = ""
    ) -> dict[str, Sighting]:
        """Run a proof's tests, as the prover wrote them or as the tree `as_in` has them, with the code of a tree."""
        runner = await self._runner(tests.command, tests.new_files)
        return await runner.try_tests(
            workspace, TreeTests(as_in or tests.tree, tests.cases, tests.patience), code, subject
        )

    async def weigh_with_project(
        self, workspace: Workspace, base: str, change: str, member: ActiveJob | None = None
    ) -> Weighed | None:
        """Return what the project's check shows about a change, or None if there is no check."""
        return await self._project_runner.weigh(workspace, base, change, member) if self._project_runner else None

    async def harm_to_project(
        self, workspace: Workspace, base: str, change: str, member: ActiveJob | None = None
    ) -> str | None:
        """Return which of the project's tests a fix breaks or weakens, as a sentence, or None if it harms none."""
        weighed = await self.weigh_with_project(workspace, base, change, member)
        if weighed is None:
            return None
        evidence = weighed.evidence
        if evidence.verdict == "inconclusive":
            (member or self._steps.job).warn(f"The project's check says nothing about a fix. {evidence.reason}")
        for name, verb in _HARM.items():
            if harmed := evidence.tests[name]:
                return f"The fix {verb} {some_of([test.id for test in harmed], 3)}."
        return "The fix breaks the project's check." if evidence.verdict == "broken" else None

    async def passes_now(self, proof: Proof, tree: str) -> bool:
        """Return whether the test of an earlier review's proof passes on a tree. One that cannot be run does not."""
        async with self._copies.new("earlier-proof", proof.command) as workspace:
            try:
                _, edits = await asyncio.to_thread(self._steps.patches.edits, proof.job_id or "")
                command = proof.command or ""
                added = (each for each in edits if each.before is None)
                tests = [each for each in added if is_test(os.fsdecode(each.path)) or os.fsdecode(each.path) in command]
                with_tests = await self._copies.tree_with_edits(workspace, tests, tree)
            except ParleyError:  # its patch has expired, or the user has another file of that name
                return False
            if not tests:
                return False
            runner = await self._runner(command, [])
            report = await runner.report(workspace, RunRequest(tree=with_tests, subject="an earlier proof"))
        has_run_a_test = not report.results.runners or any(t.status == "passed" for t in report.results.tests.values())
        return report.check.status == "passed" and has_run_a_test

    async def _runner(self, command: str, test_files: list[str]) -> CheckRunner:
        runner = await self._steps.check_runner(self._copies, command)
        runner.test_files = test_files
        return runner


def all_pass(sightings: Iterable[Sighting]) -> bool:
    return all(each.outcome == "passed" for each in sightings)


def _passes_with_no_fix(weighed: Weighed) -> bool:
    """Return whether the prover's test has run, and passes on the code under review."""
    evidence = weighed.evidence
    has_passed = weighed.without_code is not None and weighed.without_code.status == "passed"
    is_new_and_run = evidence.counts["inert"] > 0 or not evidence.per_test
    return has_passed and is_new_and_run and not evidence.counts["flaky"]


def _why_unproven(weighed: Weighed) -> str | None:
    """Return why the evidence does not reproduce the finding, or None if it does."""
    evidence = weighed.evidence
    has_fix = any(each.difference.change != "added" for each in weighed.split.code)
    if _passes_with_no_fix(weighed):
        return "Its test passes without the fix."
    if not has_fix:
        return "The prover calls it real, but wrote no fix of the code."
    if evidence.counts["proving"]:
        return None
    if evidence.counts["flaky"]:
        return "Its test passes in some runs and fails in others, on the same code."
    if dependent := evidence.tests["dependent"]:
        cause = dependent[0].message or ""
        return f"Without the fix its test cannot even be loaded, which shows no defect. {cause}".strip()
    if weighed.check.status == "failed":
        return f"Its test does not pass with the fix. {weighed.check.note or ''}".strip()
    return f"No new test runs and fails without the fix. {evidence.reason}"


def _origin(weighed: Weighed, on_base: dict[str, Sighting]) -> Origin | None:
    """Return where a defect comes from. A test that fails on the base in another way says nothing."""
    if any(each.outcome == "passed" for each in on_base.values()):
        return "introduced"
    now = {each.test.id: each.sightings["without_code"] for each in weighed.findings}
    is_alike = all(
        before.outcome == "failed" and _PLACE.sub("", before.message) == _PLACE.sub("", now[test_id].message)
        for test_id, before in on_base.items()
    )
    return "already_there" if is_alike else None
