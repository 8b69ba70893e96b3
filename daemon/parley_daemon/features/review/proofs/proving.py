"""Has provers try the findings of one round, and brings those up to date with what was shown."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from parley_daemon.features.review.findings.merging import as_one, merge
from parley_daemon.features.review.findings.quotes import LocatedFinding
from parley_daemon.features.review.plan import ProofPlan
from parley_daemon.features.review.proofs import claims
from parley_daemon.features.review.proofs.testing import ProofTester, ProvingTests, Tested, all_pass
from parley_daemon.features.review.reviewers import Reviewing
from parley_daemon.features.review.version import Version
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.editing import Delegate
from parley_daemon.steps.steps import Steps
from parley_daemon.system.tasks import together
from parley_daemon.workspaces.copy import Workspace
from parley_protocol.reviews import Finding, Proof


class Reproduced(NamedTuple):
    """A finding, its proof, and the tests that the proof rests on."""

    located: LocatedFinding
    proof: Proof
    tests: ProvingTests


class _Outcome(Struct, frozen=True):
    """What one prover's work came to. `covers` are the places of the wordings that it is about."""

    tested: Tested
    covers: list[int]


class Proving:
    """The proofs of one round."""

    def __init__(
        self, steps: Steps, copies: Copies, plan: ProofPlan, tester: ProofTester, version: Version, reviewing: Reviewing
    ) -> None:
        self._steps = steps
        self._copies = copies
        self._plan = plan
        self._tester = tester
        self._version = version
        self._reviewing = reviewing
        self._reproduced: dict[str, Reproduced] = {}

    async def run(self) -> list[Reproduced]:
        """Try the findings, the most severe first, and return the reproduced ones in the order of their rank."""
        budget = self._plan.most_proofs
        while waiting := [
            each for each in self._reviewing.findings if not (each.finding.dismissed or each.finding.proof)
        ]:
            reason = f"It is beyond the budget of {self._plan.most_proofs} proofs."
            if budget and not self._steps.job.budget.allows_another_turn():
                budget = 0
                reason = f"`{self._steps.job.budget.stopped_by}` was reached first."
            for located in waiting[budget:]:
                located.finding.proof = Proof("not_tried", reason)
            chosen = waiting[:budget]
            budget -= len(chosen)
            passed_over = await together(*map(self._prove, chosen))
            self._reviewing.add([each for reports in passed_over for each in merge(reports)])
        ranked = (self._reproduced.get(each.finding.id) for each in self._reviewing.findings)
        return await self._joined_by_fix([each for each in ranked if each])

    async def _prove(self, located: LocatedFinding) -> list[LocatedFinding]:
        """Give a finding its proof. Return those of its reports that the proof is not about, which are split off."""
        located.finding.proof = Proof("not_tried", "Its proof has not ended.")
        wordings = claims.wordings_of(located)
        outcome = await self._ask_prover(located)
        covered = [report for place in outcome.covers for report in wordings[place]]
        proven = self._replace([located], covered, outcome.tested.proof)
        if outcome.tested.tests:
            self._reproduced[proven.finding.id] = Reproduced(proven, outcome.tested.proof, outcome.tested.tests)
        return [report for place, reports in enumerate(wordings) if place not in outcome.covers for report in reports]

    async def _ask_prover(self, located: LocatedFinding) -> _Outcome:
        """Have an agent try to prove a finding. Its job is a candidate, so that its test and fix can be applied."""
        steps = self._steps
        version = self._version
        finding = located.finding
        key = claims.key_of(located, version.round)
        name = f"proof {key}"
        task = claims.prover_prompt(located, key, version.changes, self._plan)
        count = len(claims.wordings_of(located))

        async def work(prover: Delegate) -> None:
            prover.start_tree = version.tree
            await prover.edit(task)
            view = prover.workspace.view
            claim = claims.read_claim(prover.answer(), (view.original, view.copy), count)
            steps.journal.keep(name, _Outcome(await self._tester.test_claim(claim, prover, version), claim.covers))
            await steps.job.save_now()

        def outcome() -> _Outcome:
            if found := None if member.error else steps.journal.result(name, _Outcome):
                return found
            failure = Proof("unproven", f"The prover failed: {member.error}", error_type=member.error_type)
            return _Outcome(Tested(failure), list(range(count)))

        agent = self._prover_of(finding)
        member = steps.start_delegate(
            name,
            agent,
            self._copies,
            work,
            task=task,
            summary=f"Prove: {finding.title}",
            command=self._plan.check or "",
            may_repeat_an_agent=True,
        )
        await steps.follow(f"{agent} on {finding.id}", member, lambda: outcome().tested.proof.status)
        for warning in member.warnings:
            steps.job.warn(warning)
        ended = outcome()
        ended.tested.proof.job_id = member.job_id
        ended.tested.proof.agent = member.agent
        return ended

    def _prover_of(self, finding: Finding) -> str:
        """Return who is to prove a finding: if possible, an agent of another vendor than those who reported it."""
        provers = self._plan.provers
        vendors = {self._plan.vendors.get(agent) for agent in finding.agents}
        return min(provers, key=lambda agent: (agent in finding.agents, provers[agent] in vendors))

    async def _joined_by_fix(self, reproduced: list[Reproduced]) -> list[Reproduced]:
        """Return the findings, with those as one that a single fix mends."""
        kept: list[Reproduced] = []
        async with self._copies.new("joining", self._plan.check or "") as workspace:
            for new in reproduced:
                for place, old in enumerate(kept):
                    if mender := await self._mender_of_both(workspace, old, new):
                        reports = [*old.located.reports, *new.located.reports]
                        located = self._replace([old.located, new.located], reports, mender.proof)
                        kept[place] = mender._replace(located=located)
                        break
                else:
                    kept.append(new)
        return kept

    async def _mender_of_both(self, workspace: Workspace, one: Reproduced, other: Reproduced) -> Reproduced | None:
        """Return that of two findings whose fix makes the other's tests pass too, if either does."""
        if (one.proof.origin == "already_there") != (other.proof.origin == "already_there"):
            return None
        for mender, mended in ((one, other), (other, one)):
            is_near = not set(mender.tests.fixed_files).isdisjoint(
                (mended.located.finding.file, *mended.tests.fixed_files)
            )
            if is_near and not mender.proof.fix_problem:
                subject = f"the fix of {mender.located.finding.id}"
                sightings = await self._tester.run(workspace, mended.tests, code=mender.tests.tree, subject=subject)
                if all_pass(sightings.values()):
                    return mender
        return None

    def _replace(self, old: list[LocatedFinding], reports: list[LocatedFinding], proof: Proof) -> LocatedFinding:
        """Put one finding, made of those reports, in place of the old ones. It has the id of the first."""
        first = old[0].finding
        new = as_one(reports)
        new = replace(new, finding=replace(new.finding, id=first.id, history=first.history, proof=proof))
        old_ids = {each.finding.id for each in old}
        self._reviewing.show([new, *(each for each in self._reviewing.findings if each.finding.id not in old_ids)])
        return new
