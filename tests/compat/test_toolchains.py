"""A check gives in Parley what it gives by hand: ten toolchains, with a new bubblewrap, an old one, srt and none.

The table in COMPATIBILITY.md must show what the run gave. `--write-matrix` rewrites a row, but only from a run that met
the expectations.
"""

from typing import NamedTuple

import pytest

from support.package_index import package_index
from support.repository import state_of
from support.tables import check_row
from support.toolchain_projects import FAILURE, PROJECTS
from support.toolchains import SANDBOXES, choose_sandbox, developers_world, run_by_hand

pytestmark = [pytest.mark.toolchain, pytest.mark.sandbox]


class Outcome(NamedTuple):
    """How a run of the check ended. `shows_the_bug` tells the test's own failure from that of a tool."""

    status: str
    exit_code: int | None
    shows_the_bug: bool


class Cell(NamedTuple):
    """The outcomes on the untouched checkout, with a comment added, and with the bug fixed."""

    untouched: Outcome
    comment: Outcome
    fix: Outcome

    def __str__(self):
        return f"fix {self.fix.status}, comment {self.comment.status}"


def outcome_by_hand(done):
    print(done.stdout)
    return Outcome("failed" if done.returncode else "passed", done.returncode, FAILURE in done.stdout)


def outcome_in_parley(check):
    print(check.output, check.note or "")
    return Outcome(check.status, check.exit_code, FAILURE in check.output)


def delegate(world, project):
    """Have one agent fix the bug, and another add a comment."""
    task = f"one: {project.fix}\ntwo: {project.comment}\n"
    with world.client() as client:
        return client.delegate(task, cwd=world.project, agents=["one", "two"], check=project.check)


def changed_files(before, after):
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


@pytest.mark.parametrize("name", PROJECTS)
def test_a_check_gives_what_it_gives_by_hand(name, request):
    project = PROJECTS[name]
    cells = {}
    with package_index() as index, developers_world() as world:
        untouched = outcome_by_hand(project.set_up(world, index))
        before = state_of(world.project)
        # The cells share a HOME. So those that can write to its caches come last: "off", and then the control.
        for sandbox in SANDBOXES:
            print(f"=== {sandbox}")
            choose_sandbox(world, sandbox)
            result = delegate(world, project)
            fixer, commenter = sorted(result.candidates, key=lambda candidate: candidate.agent)
            print(*result.warnings, fixer.error, fixer.summary, sep="\n")
            cells[sandbox] = Cell(*map(outcome_in_parley, (result.baseline, commenter.check, fixer.check)))
            assert changed_files(before, state_of(world.project)) == [], sandbox
            assert [file.path for file in fixer.files] == [project.source], sandbox
        print("=== by hand")
        comment = run_by_hand(world, f"{project.comment} && {project.check}")
        fix = run_by_hand(world, f"git checkout -q {project.source} && {project.fix} && {project.check}")
        control = Cell(untouched, outcome_by_hand(comment), outcome_by_hand(fix))

    failed = Outcome("failed", untouched.exit_code, shows_the_bug=True)
    assert control == Cell(untouched=failed, comment=failed, fix=Outcome("passed", 0, shows_the_bug=False))
    assert cells == dict.fromkeys(SANDBOXES, control)
    row = map(str, (control, *cells.values()))
    check_row("COMPATIBILITY.md", "toolchains", name, row, write=request.config.option.write_matrix)
