"""Runs some of one change's tests on another change's code."""

from collections.abc import Sequence

from parley_daemon.steps.collecting.results import CaseResult
from parley_daemon.steps.evidence.edits import Edits
from parley_daemon.steps.evidence.observing import WHOLE_CHECK, Observation, RunCheck, RunRequest, Sighting
from parley_daemon.steps.evidence.trees import SplitChange


async def outcomes_on_other_code(
    run_check: RunCheck, split: SplitChange, tests: Sequence[CaseResult], subject: str, patience: float | None
) -> dict[str, Sighting]:
    """Return each test's outcome, by its id. `split` leads from the tree with the code to the one with the tests.

    A failure is confirmed by a second run. A test that wavers is `unknown`.
    """
    edits = Edits(split, tests)

    async def run(chosen: Sequence[CaseResult], repeat: int) -> dict[str, Sighting]:
        only = None if chosen[0].runner == WHOLE_CHECK else chosen
        tree = split.trees["without_code"]
        request = RunRequest(
            tree=tree, subject=subject, only=only, repeat=repeat, scripts=split.scripts, patience=patience
        )
        observation = Observation(run_check, request, renames={})
        await observation.begin()
        await observation.reach(chosen)
        return {test.id: observation.sighting(test) for test in chosen}

    outcomes = await run(tests, repeat=0)
    for test_id, sighting in outcomes.items():
        if sighting.outcome == "failed" and edits.lacks_new_code(sighting.message):
            outcomes[test_id] = sighting._replace(outcome="unloadable")
    if failing := [test for test in tests if outcomes[test.id].outcome == "failed"]:
        again = await run(failing, repeat=1)
        outcomes |= {test_id: Sighting("unknown") for test_id, each in again.items() if each.outcome != "failed"}
    return outcomes
