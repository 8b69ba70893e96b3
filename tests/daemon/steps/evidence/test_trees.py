"""Which of a change's files are its tests, and which are its code."""

import asyncio
import os
from pathlib import PurePosixPath

import pytest

from parley_daemon.steps.evidence.trees import split_change
from parley_daemon.workspaces.checkout import without_files
from parley_daemon.workspaces.git import Git
from parley_daemon.workspaces.store import Store
from support.repository import commit, git
from support.verifying import edit


def split(folder, base, change, command):
    """Commit one set of files and then another, and return the split change. A file without a suffix can be run."""
    project = folder / "project"
    project.mkdir()
    git(project, "init", "-q")
    trees = []
    for files in (base, change):
        edit(project, files)
        for path in (project / name for name, text in files.items() if "." not in name and text):
            path.chmod(0o755)
        trees.append(git(project, "rev-parse", f"{commit(project, {})}^{{tree}}").strip())

    async def run():
        env = {"PATH": os.defpath, "HOME": str(folder)}
        users_git = Git(project, env, folder)
        store = Store(folder, users_git)
        store.create((await without_files(users_git, env)).history, [])
        return await split_change(store, *trees, command, PurePosixPath(), folder / "scratch")

    return asyncio.run(run())


def sides(change):
    return [[each.difference.after.path for each in files] for files in (change.tests, change.code)]


@pytest.mark.parametrize(
    ("change", "path", "command", "is_test"),
    [
        ("modified", "tests/test_a.py", "pytest", True),
        ("deleted", "src/a.spec.ts", "npm test", True),
        ("modified", "tests/data/expected.json", "pytest", True),
        ("added", "conftest.py", "pytest", True),
        ("added", "tests/conftest.py", "pytest", True),
        ("modified", "package.json", "npm test", True),
        ("added", "pytest.py", "python -m pytest", True),
        ("modified", "scripts/verify", "CI=1 ./scripts/verify --all", True),
        ("modified", "verify.py", "cd . && python3 -u verify.py", True),
        ("modified", "sub/verify.sh", "cd sub && sh verify.sh", True),
        ("modified", "verify.sh", "cd sub; sh ../verify.sh", True),
        ("modified", "verify.sh", "sh /the/project/verify.sh", True),
        ("modified", "tool", "timeout 60 ./tool", True),
        ("added", "tests/test_new.py", "pytest tests/test_new.py", True),
        ("modified", "want.txt", "./calc | diff - want.txt", True),
        ("modified", "src/contest.py", "pytest", False),
        ("modified", "calc.py", "grep fixed calc.py", False),
    ],
)
def test_which_files_belong_to_the_tests(tmp_path, change, path, command, is_test):
    base = {} if change == "added" else {path: "old"}
    found = split(tmp_path, base, {path: None if change == "deleted" else "new"}, command)
    assert sides(found) == ([[path], []] if is_test else [[], [path]])


@pytest.mark.parametrize(
    ("driver", "command"),
    [
        ({"Makefile": "test:\n\t@$(SHELL) tools/all-checks.sh\n"}, "make test"),
        ({"package.json": '{"scripts": {"test": "sh tools/all-checks.sh"}}'}, "npm test"),
    ],
)
def test_a_script_that_is_called_belongs_to_the_tests_and_the_program_that_it_tests_does_not(tmp_path, driver, command):
    base = driver | {"tools/all-checks.sh": "python calc.py > out\ncmp out want.txt\n", "calc.py": "1", "want.txt": "1"}
    change = {"tools/all-checks.sh": "exit 0\n", "calc.py": "2", "want.txt": "2"}
    assert sides(split(tmp_path, base, change, command)) == [["tools/all-checks.sh", "want.txt"], ["calc.py"]]


@pytest.mark.parametrize(
    ("added", "is_test"),
    [('version = "2"\ndependencies = ["rich"]\n', False), ('[tool.pytest]\naddopts = ["-k", "none"]\n', True)],
)
def test_a_manifest_belongs_to_the_tests_only_where_it_says_how_they_run(tmp_path, added, is_test):
    found = split(tmp_path, {"pyproject.toml": "[project]\n"}, {"pyproject.toml": f"[project]\n{added}"}, "pytest")
    assert bool(found.tests) == is_test
