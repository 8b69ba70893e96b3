"""Cross-examination: runs the tests that prove each patch on its rivals' code, so that a partial fix shows.

It only breaks ties. A test that an agent wrote may be wrong, so failing one disqualifies nobody.
"""

import itertools
from collections.abc import Mapping, Sequence

from parley_daemon.features.delegation import ranking
from parley_daemon.jobs.groups.journal import Journal
from parley_daemon.steps.checking import CheckRunner, TreeTests
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.evidence.weighing import Weighed
from parley_daemon.steps.steps import Steps
from parley_daemon.system.tasks import together
from parley_protocol.codec import repair
from parley_protocol.delegation import Candidate, Cross, Delegation, Disagreement
from parley_protocol.evidence import ListedTest

_MOST_PATCHES = 4

Failures = Mapping[tuple[str, str], list[ListedTest]]
"""The tests that fail, by the job id of the candidate that wrote them and that of the one whose code they ran on."""


def keep_proving_tests(journal: Journal, candidate: Candidate, weighed: Weighed) -> None:
    tests = TreeTests(weighed.split.trees["change"], weighed.tests_in("proving"), weighed.patience)
    journal.keep(_name(candidate), tests)


async def cross_examine(steps: Steps, copies: Copies, runner: CheckRunner, result: Delegation) -> Failures:
    """Fill in `cross` for the best few patches that qualify, and the result's `disagreements`."""
    groups = ranking.by_patch(ranking.qualifying(result), steps.patches)[:_MOST_PATCHES]
    proofs = {first.job_id: tests for first, *_ in groups if (tests := steps.journal.result(_name(first), TreeTests))}
    authors = [job_id for job_id, tests in proofs.items() if tests.tests]
    if len(proofs) < 2 or not authors:
        return {}
    steps.set_stage("running each candidate's tests on the others")
    failures: dict[tuple[str, str], list[ListedTest]] = {}

    async def examine(job_id: str) -> Cross:
        cross = Cross()
        async with copies.new(f"cross-{job_id}", runner.command) as workspace:
            for rival in (each for each in authors if each != job_id):
                outcomes = await runner.try_tests(
                    workspace, proofs[rival], proofs[job_id].tree, f"the code of {job_id}"
                )
                failed = {test_id: each.message for test_id, each in outcomes.items() if each.outcome == "failed"}
                if failed:
                    cross.failed.append(rival)
                    failures[rival, job_id] = [ListedTest(repair(each), None, repair(failed[each])) for each in failed]
                elif any(each.outcome == "passed" for each in outcomes.values()):
                    cross.passed.append(rival)
        return cross

    crosses = dict(zip(proofs, await together(*map(examine, proofs)), strict=True))
    for group in groups:
        for candidate in group:
            candidate.cross = crosses.get(group[0].job_id)
    result.disagreements = _disagreements(authors, failures)
    steps.set_stage("")
    return failures


def _disagreements(job_ids: Sequence[str], failures: Failures) -> list[Disagreement]:
    return [
        Disagreement([one, other], [failures[one, other][0], failures[other, one][0]])
        for one, other in itertools.combinations(job_ids, 2)
        if (one, other) in failures and (other, one) in failures
    ]


def _name(candidate: Candidate) -> str:
    return f"{candidate.job_id} proving tests"
