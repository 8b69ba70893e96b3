"""Keeps one compiled project for many tests, since its first build takes far longer than any later one."""

import contextlib
import dataclasses

from support.repository import git
from support.toolchain_projects import PROJECTS
from support.toolchains import choose_sandbox, developers_world, run_by_hand
from support.verifying import verify_change


class BuiltProject:
    """A project of the toolchains table, in a developer's world."""

    def __init__(self, world, check):
        self.world = world
        self.check = check
        self._start = git(world.project, "rev-parse", "HEAD").strip()

    def verify(self, base, change, check=None):
        """Take back what the last test has done, commit the files of `base`, and verify those of `change`."""
        git(self.world.project, "reset", "-q", "--hard", self._start)
        git(self.world.project, "clean", "-fdq")
        return verify_change(self.world, base, change, check or self.check)

    def by_hand(self, check=None):
        """Run the check on the change that was verified last, without Parley."""
        return run_by_hand(self.world, check or self.check)


@contextlib.contextmanager
def built_project(name, files):
    """Yield the project of that name, with those files in place of its own, once its check has passed."""
    project = PROJECTS[name]
    with developers_world() as world:
        choose_sandbox(world, "bubblewrap 0.11")
        checked = dataclasses.replace(project, files=project.files | files).set_up(world)
        assert checked.returncode == 0, checked.stdout
        yield BuiltProject(world, project.check)
