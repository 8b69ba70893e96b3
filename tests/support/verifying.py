"""Sets up a change in a world's project, verifies it, and reads the evidence."""

import sys

from support.repository import commit, state_of
from support.world import write

PYTEST = f"{sys.executable} -m pytest -q -p no:xdist -p no:hypothesispytest -p no:timeout -p no:anyio"


def edit(folder, files):
    """Write the files, and remove each whose text is None."""
    for name, text in files.items():
        if text is None:
            (folder / name).unlink()
        else:
            write(folder / name, text)


def verify_change(world, base, change, check=PYTEST, **options):
    """Commit the files of `base`, write those of `change`, and verify that. The checkout must stay as it is."""
    commit(world.project, base)
    edit(world.project, change)
    before = state_of(world.project)
    result = world.client().verify(cwd=world.project, check=check, **options)
    print(result.message, result.evidence.tests, result.warnings, result.check.output, sep="\n")
    assert state_of(world.project) == before
    return result


class AnyOrder(list):
    """Equals a list with the same items in any order, since parallel tests end in any order."""

    __hash__ = None

    def __eq__(self, other):
        return isinstance(other, list) and sorted(self) == sorted(other)


def lists_of(result):
    """Return the ids in each list of a result's evidence that is not empty."""
    return {name: AnyOrder(test.id for test in tests) for name, tests in result.evidence.tests.items() if tests}


def findings_of(result):
    """Return a result's verdict, and its lists."""
    return result.evidence.verdict, lists_of(result)


def runs_of(world, result):
    """Return how each run of the check that a job made has ended."""
    return [event.outcome for event in world.client().events(result.job_id).events if event.step == "check"]
